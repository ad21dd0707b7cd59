import { expect, test } from 'vitest';
import { createDispatchEvent, createPullRequestEvent, runAction } from '../../support/action.ts';
import { hasSandbox } from '../../support/cli.ts';
import {
  startAnthropicFederation,
  startBedrock,
  startFoundry,
  startOidcProvider,
  startVertex,
} from '../../support/cloud-providers.ts';
import { createBashCall, startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';
import { createJudgedCase, createProject, getArmTrials, RECITER } from '../../support/trials.ts';
import { readJobOutput, readWrittenFiles } from '../../support/written.ts';

const GATEWAY_KEY = 'made-up-gateway-key';
const CUSTOM_HEADERS = `X-Gateway-Key: ${GATEWAY_KEY}\nanthropic-workspace-id: wrkspc_1`;
const CASE = { ...createJudgedCase('a'), user: { brief: 'BRIEF-busy' } };

/** The agent prints its environment and credential files, and asks a question. `onFirstCall` runs during its first call. */
function startInspectingModel(onFirstCall) {
  return startModel({
    agent({ step, text }) {
      if (text.includes('USER-reply')) return { text: 'Done.' };
      if (step > 0) return { text: 'Shall I continue?' };
      const credentialPath = onFirstCall();
      return createBashCall(`env; cat gha-creds-* ${(hasSandbox && credentialPath) || ''}; true`);
    },
    judge: ({ text }) =>
      text.includes('BRIEF-busy') ? { text: JSON.stringify({ needs_reply: true, reply: 'USER-reply' }) } : undefined,
  });
}

/** Asserts that the agent, the simulated user and the judge were served and metered, and that no secret is visible. */
function expectPassingRun({ record, output, model, service, oidc }) {
  const [skill] = record.skills;
  expect(skill, output).toMatchObject({ status: 'passed', score: 1 });
  expect(getArmTrials(skill)).toMatchObject([{ evidence: { turns: [{}, { reply: 'Done.' }] } }]);
  // Three calls to Sonnet for $0.003 each, and two to Haiku for $0.00015 each.
  expect(skill.spent).toMatchObject({ calls: 5, usd: expect.closeTo(0.0093, 6) });

  const modelCalls = service.requests.filter(({ body }) => body.includes('"messages"'));
  for (const { headers } of modelCalls)
    expect(headers).toMatchObject({ 'x-gateway-key': GATEWAY_KEY, 'anthropic-workspace-id': 'wrkspc_1' });
  // The model receives the output of the trial's command before any redaction.
  const trialOutput = model.calls('agent').at(-1).text;
  expect(trialOutput).toContain('ANTHROPIC_API_KEY=sk-ant-skillgate-');
  expect(trialOutput).not.toMatch(/wrkspc_1|external_account|AWS_SECRET|ACTIONS_ID_TOKEN/);
  const secrets = [GATEWAY_KEY, ...oidc.secrets, ...service.tokens.secrets, ...(service.secrets ?? [])];
  expect(secrets.filter((secret) => `${trialOutput}${output}`.includes(secret))).toEqual([]);
}

test.for([
  ['Anthropic', startAnthropicFederation],
  ['Bedrock', startBedrock],
])(
  'the Action reaches %s with the OIDC token alone, and replaces a token that expires in mid-run',
  async ([, startService]) => {
    const oidc = await startOidcProvider();
    const model = await startInspectingModel(() => service.tokens.expireTokens());
    const service = await startService(model, oidc);
    const repo = createRepository(createSkillFiles('demo', [CASE]));

    const job = await runAction(repo, createDispatchEvent(repo), {
      inputs: { trials: 1, baseline: 'none', 'anthropic-custom-headers': CUSTOM_HEADERS, ...service.inputs },
      env: { ...oidc.env, ...service.env },
    });

    expectPassingRun({ record: job.record, output: readJobOutput(job), model, service, oidc });
    expect(service.tokens.secrets).toHaveLength(2);
    expect(job.commands).toContainEqual({ command: 'add-mask', message: GATEWAY_KEY });
  },
);

test.for([
  ['bedrock', startBedrock, { CLAUDE_CODE_USE_MANTLE: '1' }, [], 1],
  ['vertex', startVertex, { CLOUD_ML_REGION: 'europe-west1' }, ['--provider', 'vertex'], 2],
  ['foundry', startFoundry, { CLAUDE_CODE_USE_FOUNDRY: '1' }, ['--model', 'team-model'], 2],
])(
  'the CLI uses the credentials that the login action for %s has set up',
  async ([, startService, variables, flags, tokenCount]) => {
    const oidc = await startOidcProvider();
    const model = await startInspectingModel(() => {
      // The session of AWS's action cannot be renewed.
      if (tokenCount > 1) service.tokens.expireTokens();
      return env.GOOGLE_APPLICATION_CREDENTIALS;
    });
    const service = await startService(model, oidc);
    const env = { ...oidc.env, ...service.env, ...variables, ANTHROPIC_CUSTOM_HEADERS: CUSTOM_HEADERS };
    const project = createProject([{ ...CASE, workspace: 'repository' }], { env, flags });
    Object.assign(env, service.logIn(project.dir));
    const outputDirectory = createTemporaryDirectory();
    const grants = [
      '--readable',
      project.dir,
      '--secret',
      env.AWS_SESSION_TOKEN ? 'AWS_SESSION_TOKEN' : 'ANTHROPIC_CUSTOM_HEADERS',
    ];

    const { json, all } = await project.run('--trials', '1', '--baseline', 'none', '--out', outputDirectory, ...grants);

    const output = all + readWrittenFiles(outputDirectory, project.HOME);
    expectPassingRun({ record: json, output, model, service, oidc });
    expect(service.tokens.secrets).toHaveLength(tokenCount);
  },
);

test('on Bedrock, Claude Code can use an inference profile, and a budget stops it', async () => {
  const model = await startModel({ agent: () => createBashCall('true') });
  const bedrock = await startBedrock(model);
  const env = { ...bedrock.env, AWS_REGION: 'eu-west-1', AWS_BEARER_TOKEN_BEDROCK: bedrock.apiKey };
  const flags = ['--provider', 'bedrock', '--model', 'eu.anthropic.claude-opus-5-6', '--max-trial-cost', '0.01'];

  const { result } = await createProject([CASE], { env, flags }).run('--trials', '1', '--baseline', 'none');

  expect(result).toMatchObject({ status: 'not-measured', fault: { kind: 'budget' } });
  expect(model.requests.map(({ body }) => body.model)).toEqual(['claude-opus-5-6', 'claude-opus-5-6']);
});

test('the plan job needs no OIDC token, a job that does is told so, and a fork never uses the identity of the runner', async () => {
  const oidc = await startOidcProvider();
  const bedrock = await startBedrock(await startModel(), oidc);
  const files = createSkillFiles('demo', [createJudgedCase('a')]);
  const repo = createRepository(files);
  const forkEvent = createPullRequestEvent(repo, createSkillFiles('other', [createJudgedCase('a')]), { fork: true });
  const runWith = (event, inputs, env) => runAction(repo, event, { inputs, env: { ...bedrock.env, ...env } });

  const plan = await runWith(createDispatchEvent(repo), { mode: 'plan', ...bedrock.inputs });
  const unprivileged = await runWith(createDispatchEvent(repo), bedrock.inputs);
  const fork = await runWith(forkEvent, { provider: 'bedrock', 'agent-command': RECITER }, bedrock.logIn());

  expect(plan.outputs).toMatchObject({ shards: '["1/1"]', oidc: 'true' });
  expect(unprivileged.record.skills[0].reason).toMatch(/aws-role-arn is set.*Add "id-token: write"/);
  expect(fork.record.skills[0].reason).toContain('GitHub gives no keys to a pull request from a fork');
  expect(bedrock.requests).toEqual([]);
});
