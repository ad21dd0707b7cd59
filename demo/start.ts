import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execaNode } from 'execa';
import { createExampleScript } from './example-script.ts';
import { copyExamples, PROJECT_ROOT } from './examples.ts';
import { startScriptedModel } from './scripted-model.ts';
import { startWeatherService, WEATHER_KEY } from './weather-service.ts';

const hasPython = spawnSync('python3', ['--version']).status === 0;
const names = readdirSync(join(PROJECT_ROOT, 'skills')).filter((name) => hasPython || !name.endsWith('-python'));
if (!hasPython) console.log('There is no python3 here, so the Python example is left out.');

// The copy uses a service on an ephemeral port, so that it cannot conflict with another process.
const weather = await startWeatherService();
const repositoryDirectory = copyExamples(names, weather.url);

const scriptedModel = process.env.ANTHROPIC_API_KEY ? undefined : await startScriptedModel(createExampleScript);
console.log(
  scriptedModel
    ? 'ANTHROPIC_API_KEY is not set, so Claude Code talks to the bundled scripted model. That costs nothing.\n'
    : 'ANTHROPIC_API_KEY is set, so Claude Code talks to the real model, in the sandbox, at your cost.\n',
);

// The script runs only the commands in demo/example-script.ts, so it needs no sandbox.
const sandboxFlags = scriptedModel ? ['--no-sandbox'] : ['--allow-host', new URL(weather.url).host];
const flags = ['--secret', 'WEATHER_API_KEY', '--no-cache', ...sandboxFlags];
const outputFlags = ['--out', join(PROJECT_ROOT, '.skillgate/examples')];
const run = execaNode(join(PROJECT_ROOT, 'dist/cli.js'), ['run', ...flags, ...outputFlags, ...process.argv.slice(2)], {
  cwd: repositoryDirectory,
  env: {
    WEATHER_API_KEY: WEATHER_KEY,
    ...(scriptedModel && { ...scriptedModel.env, CLAUDE_CODE_OAUTH_TOKEN: undefined, ANTHROPIC_AUTH_TOKEN: undefined }),
  },
  nodeOptions: [],
  ipc: false,
  stdio: 'inherit',
  reject: false,
  forceKillAfterDelay: false,
});
// Signals are forwarded, so that the run can write its record and this process can remove the copy.
for (const signal of ['SIGINT', 'SIGTERM'] as const) process.on(signal, () => run.kill(signal));
process.exitCode = (await run).exitCode ?? 3;

scriptedModel?.close();
weather.close();
rmSync(repositoryDirectory, { recursive: true, force: true });
