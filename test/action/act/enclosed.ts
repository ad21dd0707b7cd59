// Runs in a network namespace that has only loopback, because act probes an outside address when it starts. So the
// fake GitHub and the scripted model live here too, and the test talks to them by messages.
import { networkInterfaces } from 'node:os';
import { execa, getEachMessage, sendMessage } from 'execa';
import { startScriptedModel } from '../../../demo/scripted-model.ts';
import { startGitHub } from '../../support/github.ts';

if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('This needs a network with only loopback.');

const github = await startGitHub();
const model = await startScriptedModel(({ text }) => ({ text: text.includes('Say Hello') ? 'Hello.' : 'Goodbye.' }));

for await (const { args, cwd, pull, keyless } of getEachMessage()) {
  if (pull) github.addPull(pull);
  // A fork's token may only read.
  const restore = keyless ? github.readOnly() : undefined;
  const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } = model.env;
  const wiring = [
    ...[
      '--secret',
      `GITHUB_TOKEN=${github.token}`,
      '--secret',
      `ANTHROPIC_API_KEY=${keyless ? '' : ANTHROPIC_API_KEY}`,
    ],
    ...['--env', `GITHUB_API_URL=${github.url}`, '--env', `ANTHROPIC_BASE_URL=${ANTHROPIC_BASE_URL}`],
  ];
  const before = model.requests.length;
  const { exitCode, all } = await execa('act', [...args, ...wiring], {
    cwd,
    reject: false,
    all: true,
    stdin: 'ignore',
  });
  restore?.();
  const { comments, issues, invalid } = github;
  await sendMessage({
    exitCode,
    log: all,
    modelCalls: model.requests.length - before,
    comments,
    issues,
    invalid,
    results: github.files(),
  });
}
github.close();
model.close();
