import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { readFrontmatter } from '../../catalog/skills/frontmatter.ts';
import { FaultError } from '../../core/errors.ts';
import { removeTree } from '../../core/temporary-directory.ts';
import { copyFilesToWorkspace } from '../sandbox/workspace/copy.ts';
import { walkDirectory } from '../sandbox/workspace/walk.ts';
import { runCommand } from '../test-runners/run-tests.ts';
import type { TrialContext } from './trial.ts';

async function runSetup({ runtime, spec, sandbox, env }: TrialContext, command: string): Promise<void> {
  const { result, output } = await runtime.enqueueCommand(
    (signal) => runCommand(sandbox, { command, env, signal }),
    spec.settings,
  );
  if (result === 'passed') return;
  throw new FaultError({
    kind: 'setup',
    cause: `The set-up command of "${spec.case.id}" ${result.replace('-', ' ')}: ${runtime.redact(output).trim().slice(-600)}`,
    remedy: `Correct it in ${spec.case.source.file}.`,
  });
}

/** Deletes the copies of the skill under test that the case's inputs or set-up command created. */
async function removeSkillCopies({ spec, sandbox }: TrialContext): Promise<void> {
  const { name } = spec.installation.subject;
  const { workspace } = sandbox.host;
  const entries = await Array.fromAsync(walkDirectory(workspace));
  for (const { path, kind } of entries) {
    const file = join(workspace, path);
    if (kind !== 'file' || posix.basename(path) !== 'SKILL.md' || !existsSync(file)) continue;
    const directory = posix.dirname(path);
    if (posix.basename(directory) === name) await removeTree(join(workspace, directory));
    else if (readFrontmatter(readFileSync(file, 'utf8')).data?.name === name) await removeTree(file);
  }
}

/** Copies the case's inputs into the workspace, and runs its set-up command. */
export async function prepareWorkspace(context: TrialContext): Promise<void> {
  const { spec, sandbox } = context;
  await copyFilesToWorkspace(sandbox, spec.root, spec.case.files);
  if (spec.case.setup) await runSetup(context, spec.case.setup);
  if (!spec.installed) await removeSkillCopies(context);
}
