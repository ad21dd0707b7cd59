import { expect, test } from 'vitest';
import { claude, codex, createPlainCase, gemini, runOnce } from '../../support/agents.ts';
import { createSkillFiles } from '../../support/repository.ts';

test.each([
  { agent: claude, instructionFile: 'CLAUDE.md', flags: ['--no-sandbox'] },
  { agent: codex, instructionFile: 'AGENTS.md', flags: [] },
  { agent: gemini, instructionFile: 'GEMINI.md', flags: [] },
])(
  '$agent.name $flags reads $instructionFile and can commit in a checkout',
  async ({ agent, instructionFile, flags }) => {
    const command = 'echo edited > app.txt && git commit -qam Edit && git log --format=%s > log.txt';
    const api = await agent.model({ agent: ({ step }) => (step === 0 ? agent.shell(command) : { text: 'Done.' }) });
    const assertions = [{ type: 'file_contains', path: 'log.txt', value: 'Edit\nInitial commit' }];
    const { json, all, trial } = await runOnce(
      {
        ...createSkillFiles('demo', [createPlainCase('a', { workspace: 'repository', assertions })]),
        [instructionFile]: 'PROJECT-INSTRUCTIONS',
        'app.txt': 'original',
        // An agent that read its file would not start.
        '.codex/config.toml': 'invalid [',
        '.gemini/settings.json': 'invalid {',
      },
      [...agent.flags, ...flags],
      api.env,
    );
    expect(json.status, all).toBe('passed');
    expect(JSON.stringify(api.calls('agent')[0].body)).toContain('PROJECT-INSTRUCTIONS');
    const writtenFiles = trial('demo', 'a').evidence.files.filter(({ written }) => written);
    expect(writtenFiles.map(({ path }) => path)).toEqual(['app.txt', 'log.txt']);
  },
);
