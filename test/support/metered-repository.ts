import { readFileSync } from 'node:fs';
import { anthropic } from '../../src/execution/providers/anthropic.ts';
import { computeCharge } from '../../src/execution/relay/budget.ts';
import { startTestGitHub } from './github.ts';
import { startModel } from './model.ts';
import { createRepository } from './repository.ts';

/** The cost of one call of `command-agent.mjs` to the scripted model. */
const CALL_USD = computeCharge(anthropic, 'claude-sonnet-5-6', { input: 1000, output: 100 });

const AGENT_SOURCE = readFileSync(new URL('command-agent.mjs', import.meta.url), 'utf8');

/** A repository whose agent makes one metered model call per prompt, with a budget of `callCount` calls. */
export async function createMeteredRepository(files, callCount) {
  // Each skill brings the agent, because a trial can read nothing else of the repository.
  const agentFiles = Object.keys(files)
    .filter((path) => path.endsWith('/SKILL.md'))
    .map((path) => [path.replace('SKILL.md', 'agent.mjs'), AGENT_SOURCE]);
  const settings = {
    'agent-command': 'node "$SKILLGATE_SKILL_DIR/agent.mjs"',
    baseline: 'none',
    trials: 1,
    concurrency: 1,
    'max-cost': Number((callCount * CALL_USD).toPrecision(6)),
  };
  return {
    repo: createRepository({ 'skillgate.yaml': settings, ...files, ...Object.fromEntries(agentFiles) }),
    github: await startTestGitHub(),
    model: await startModel({ agent: ({ text }) => ({ text: text.includes('Say Hello') ? 'Hello.' : 'Goodbye.' }) }),
  };
}
