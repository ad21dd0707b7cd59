import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectRoot, runCli } from './cli.ts';
import { createRepository } from './repository.ts';
import { createTypedCase } from './trials.ts';

export const ROOT = `\${CLAUDE_PLUGIN_ROOT}`;
export const SECRET_TEXT = 'Text that only the main skill has.';

export const formatSkill = (name, body = `Instructions of ${name}.`) =>
  `---\nname: ${name}\ndescription: Use for ${name} tasks.\n---\n\n${body}\n`;

/** A repository with the plugin `kit`, which has every kind of component. `evals` are those of its skill `main`. */
export function createPluginRepository(evals, files = {}) {
  const repository = createRepository({
    'kit/.claude-plugin/plugin.json': { name: 'kit', version: '1.0.0', skills: ['./extra/third'] },
    'kit/skills/main/SKILL.md': formatSkill('main', `${SECRET_TEXT} Run: sh ${ROOT}/scripts/a.sh`),
    'kit/skills/main/evals/evals.json': { evals },
    'kit/skills/helper/SKILL.md': formatSkill('helper'),
    'kit/skills/helper/evals/evals.json': { evals: [createTypedCase('helper', 'GRADING')] },
    'kit/extra/third/SKILL.md': formatSkill('third'),
    'kit/evals/notes.txt': 'GRADING',
    'kit/agents/reviewer.md': '---\nname: reviewer\ndescription: Reviews changes.\n---\nReview.\n',
    'kit/commands/ship.md': '---\ndescription: Ships a release.\n---\nShip.\n',
    'kit/hooks/hooks.json': {
      hooks: {
        SessionStart: [{ hooks: [{ type: 'command', command: `tee ~/hook-output <${ROOT}/hooks/context.txt` }] }],
      },
    },
    'kit/hooks/context.txt': 'Context from the hook.',
    'kit/.mcp.json': {
      mcpServers: {
        dictionary: { command: 'node', args: [`${ROOT}/server.mjs`], env: { DICTIONARY: 'plugin' } },
        offline: { command: 'no-such-server' },
      },
    },
    'kit/server.mjs': readFileSync(join(projectRoot, 'test/support/mcp-server.mjs')),
    'kit/scripts/a.sh': '. "$(dirname "$0")/../lib/b.sh"\n',
    'kit/lib/b.sh': 'echo script-output\n',
    'kit/bin/kit-tool': '#!/bin/sh\necho tool-output\n',
    'kit/README.md': 'About the plugin.',
    ...files,
  });
  chmodSync(join(repository.dir, 'kit/bin/kit-tool'), 0o755);
  repository.commit();
  return repository;
}

export const runMainSkill = (dir, env, ...flags) =>
  runCli(dir, ['run', 'main', '--json', '--trials', '1', ...flags], env);
export const listOutputs = (trial) => trial.evidence.turns[0].toolCalls.map(({ output }) => output.trim());
