import { posix } from 'node:path';
import { findSkills } from '../../catalog/changes/select.ts';
import { findIgnoredEvals } from '../../catalog/ignored-evals.ts';
import type { Skill } from '../../catalog/skill.ts';
import { UsageError } from '../../core/errors.ts';
import { formatCount } from '../../core/text.ts';
import { createFile, isPathInUse } from '../../pipelines/init/files.ts';
import { describeFailOnChoice, listRemainingSteps } from '../../pipelines/init/instructions.ts';
import { createSeedFiles } from '../../pipelines/init/seed/index.ts';
import { draftStarterEvals, TEMPLATE } from '../../pipelines/init/starter-evals.ts';
import { findExistingWorkflow, renderWorkflow } from '../../pipelines/init/workflow.ts';
import { formatDiagnosticLine } from '../../report/escape.ts';
import { formatCost } from '../../report/format.ts';
import type { Invocation } from '../invocation.ts';
import { printLines } from '../output.ts';

const WORKFLOW_PATHS = ['.github/workflows/skills.yml', '.github/workflows/skillgate.yml'];

function writeNewFile(root: string, path: string, text: string, messageSuffix = ''): void {
  createFile(root, path, text);
  printLines([`Wrote ${path}${messageSuffix}`]);
}

/** The directory that contains the most skills. */
function findSkillsDirectory(skills: Skill[]): string {
  const nestedSkills = skills.filter(({ path }) => path !== '.');
  const skillsByDirectory = [...Map.groupBy(nestedSkills, ({ path }) => posix.dirname(path))];
  return skillsByDirectory.sort((a, b) => b[1].length - a[1].length)[0]?.[0] ?? 'skills';
}

function planSeed({ root, flags, args }: Invocation, skills: Skill[]) {
  if (typeof flags.seed !== 'string') {
    if (flags.language) throw new UsageError('--language is the language of a new seed skill. Add --seed NAME.');
    return undefined;
  }
  if (args.length > 0) throw new UsageError('--seed writes one new skill. Remove the other skill names.');
  const files = createSeedFiles(flags.seed, String(flags.language ?? 'typescript'));
  const directory =
    skills.find(({ name }) => name === flags.seed)?.path ?? posix.join(findSkillsDirectory(skills), flags.seed);
  if (isPathInUse(root, directory))
    throw new UsageError(`${directory} exists, and init overwrites nothing. Choose another name.`);
  return { name: flags.seed, directory, files };
}

/** Writes the workflow unless one already uses skillgate. Returns its path, and whether it is new. */
async function ensureWorkflow({ root, settings, given }: Invocation): Promise<{ path: string; isNew: boolean }> {
  const existingPath = findExistingWorkflow(root);
  const failOn = given['fail-on'] === undefined ? undefined : settings['fail-on'];
  if (existingPath) {
    if (failOn)
      throw new UsageError(`${existingPath} already uses skillgate, and init overwrites nothing. Set fail-on there.`);
    printLines([`Kept ${existingPath}, which already uses skillgate.`]);
    return { path: existingPath, isNew: false };
  }
  const path = WORKFLOW_PATHS.find((candidate) => !isPathInUse(root, candidate));
  if (!path) throw new UsageError(`${WORKFLOW_PATHS.join(' and ')} exist, and neither uses skillgate. Rename one.`);
  writeNewFile(root, path, await renderWorkflow(root, failOn));
  return { path, isNew: true };
}

const getEvalPath = (skill: Skill, extension = 'yaml') => posix.join(skill.path, `evals/evals.${extension}`);

/** Writes drafted evals, or else the template, for each of `skills`. Returns the number of drafted files. */
async function writeEvalFiles({ root, env, settings, signal }: Invocation, skills: Skill[]): Promise<number> {
  const { DraftSession } = await import('../../pipelines/init/draft-session.ts');
  await using session = new DraftSession({ root, env, settings, secrets: {}, signal });
  const writeEvalFile = async (skill: Skill) => {
    const { text, error } = await draftStarterEvals(session, skill);
    const explanation = error ? `, because evals could not be drafted. ${error}` : '.';
    if (text) writeNewFile(root, getEvalPath(skill), text, ', drafted by the model.');
    // After Ctrl-C, a template would keep the next init from drafting the file.
    else if (!signal.aborted) writeNewFile(root, getEvalPath(skill), TEMPLATE, `, a template${explanation}`);
    return text !== undefined;
  };
  const draftedCount = (await Promise.all(skills.map(writeEvalFile))).filter(Boolean).length;
  const { calls, usd } = session.spent;
  if (calls > 0) printLines([`Drafting took ${formatCount(calls, 'model call')}, at a cost of ${formatCost(usd)}.`]);
  return draftedCount;
}

/** Writes an eval file for each skill that has none. Returns the steps that remain for the user. */
async function writeStarterEvals(invocation: Invocation, skills: Skill[]): Promise<string[]> {
  if (skills.length === 0) return ['Add a skill: there is none yet. "skillgate init --seed NAME" writes one.'];
  const skillsWithoutEvals = skills.filter(({ evalFiles }) => evalFiles.length === 0);
  const skillsWithoutFile = skillsWithoutEvals.filter((skill) =>
    ['yaml', 'yml', 'json'].every((extension) => !isPathInUse(invocation.root, getEvalPath(skill, extension))),
  );
  const draftedCount = skillsWithoutFile.length > 0 ? await writeEvalFiles(invocation, skillsWithoutFile) : 0;
  const hasTemplates =
    draftedCount < skillsWithoutFile.length || skillsWithoutEvals.some(({ evalPaths }) => evalPaths.length > 0);
  return [
    draftedCount > 0 &&
      'Read the drafted evals, and try them with "skillgate run". They block no merge until you delete "draft: true".',
    hasTemplates &&
      'Fill in each TODO of the templates; until then a skill counts as no-evals. Or delete them, and run init with a working ANTHROPIC_API_KEY to have them drafted.',
  ].flatMap((step) => step || []);
}

export async function runInitCommand(invocation: Invocation): Promise<number> {
  const { root, settings, args: names, flags, given, signal } = invocation;
  if (flags.uncovered && (flags.seed ?? flags.language ?? given['fail-on']) !== undefined)
    throw new UsageError('--uncovered only drafts cases. Remove --seed, --language and --fail-on.');
  const { skills } = await findSkills({ root, settings, names });
  if (flags.uncovered) return (await import('./init-uncovered.ts')).writeUncoveredDrafts(invocation, skills);

  const seed = planSeed(invocation, skills);
  const workflow = await ensureWorkflow(invocation);
  if (seed) {
    for (const [path, text] of Object.entries(seed.files)) writeNewFile(root, posix.join(seed.directory, path), text);
  }
  const evalSteps = seed
    ? [`Point ${seed.directory} at your own service, and keep this passing: skillgate verify ${seed.name}`]
    : await writeStarterEvals(invocation, skills);
  if (signal.aborted) return 3;

  const skillsWithSeed = seed ? (await findSkills({ root, settings, names })).skills : skills;
  const ignoredEvals = await findIgnoredEvals(root, settings, skillsWithSeed);
  printLines([
    ...ignoredEvals.map(formatDiagnosticLine),
    ...(workflow.isNew ? ['', ...describeFailOnChoice(workflow.path, settings, 'fail-on' in given)] : []),
    '',
    'What remains:',
    ...listRemainingSteps(workflow.path, skills, evalSteps),
  ]);
  return 0;
}
