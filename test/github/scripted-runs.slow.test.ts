import { once } from 'node:events';
import { request as createRequest, createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { createGreeterSkill, followSkill } from '../action/skills.ts';
import { createPullRequestEvent, createScheduleEvent, runAction } from '../support/action.ts';
import { startTestGitHub } from '../support/github.ts';
import { startModel } from '../support/model.ts';
import { createRepository } from '../support/repository.ts';

/** A proxy for `scriptedModel` that removes its `x-skillgate-scripted` header, so that a run counts as real. */
async function startUnmarkedProxy(scriptedModel) {
  const server = createServer((incoming, outgoing) => {
    const { url, method, headers } = incoming;
    const upstream = createRequest(scriptedModel.env.ANTHROPIC_BASE_URL + url, { method, headers }, (response) => {
      const { 'x-skillgate-scripted': _, ...unmarkedHeaders } = response.headers;
      response.pipe(outgoing.writeHead(response.statusCode, unmarkedHeaders));
    });
    incoming.pipe(upstream.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { env: { ...scriptedModel.env, ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` } };
}

test("scripted and real runs are never compared, and never open or close each other's issues", async () => {
  const [repo, github, scripted] = [
    createRepository(createGreeterSkill('a')),
    await startTestGitHub(),
    await startModel(followSkill),
  ];
  const real = await startUnmarkedProxy(scripted);
  const [passing, failing] = [createGreeterSkill('a'), createGreeterSkill('a', 'Be rude.')];
  async function getPastScores(api, event) {
    const { record } = await runAction(repo, event, { github, model: api, inputs: { trials: 1, baseline: 'none' } });
    expect(record.scripted).toBe(api === scripted);
    return record.skills[0].trend?.scores ?? [];
  }
  async function runWeek(api, files) {
    repo.commit(files);
    return {
      pastScores: await getPastScores(api, createScheduleEvent(repo)),
      issueStates: github.issues.map(({ state }) => state),
    };
  }

  expect(await runWeek(scripted, failing)).toEqual({ pastScores: [], issueStates: ['open'] });
  expect(await runWeek(real, passing)).toEqual({ pastScores: [], issueStates: ['open'] });
  expect(await runWeek(real, failing)).toEqual({ pastScores: [1], issueStates: ['open', 'open'] });
  expect(await runWeek(scripted, passing)).toEqual({ pastScores: [], issueStates: ['closed', 'open'] });

  const event = createPullRequestEvent(repo, createGreeterSkill('a', 'Say Hello twice.'));
  expect(await getPastScores(scripted, event)).toEqual([]);
  expect(await getPastScores(real, event)).toEqual([1, 0]);
});
