import { basename, posix } from 'node:path';
import { getAncestorDirectories } from '../core/paths.ts';
import { createDiagnostic, removeIgnoredWarnings } from '../core/rules.ts';
import type { Diagnostic } from '../record/schema.ts';
import type { Settings } from '../settings/schema.ts';
import { assignSuites } from './assign-cases.ts';
import { getTestFiles } from './evals/case.ts';
import { isEvalDirectory, isEvalSuiteDirectory, isNamedLikeEvals } from './evals/discover.ts';
import { excludeInputFiles, readSuites, type Suite } from './evals/suites.ts';
import { getInstalledFiles } from './installed-files.ts';
import { findStrayFiles, findUnreadEvals } from './lint.ts';
import { type RepositoryScan, scanRepository } from './scan.ts';
import type { Skill } from './skill.ts';
import { createSkillRepository } from './skill-repository.ts';
import { findEnclosingSkill } from './skills/discover.ts';
import { readSkillFile } from './skills/skill-file.ts';

export interface Catalog {
  skills: Skill[];
  /** The diagnostics that belong to no skill. */
  problems: Diagnostic[];
}

/** Every file and directory that tells how a skill is graded. */
function findGradingPaths(
  { tree, layout }: RepositoryScan,
  files: string[],
  suites: Suite[],
  skills: Skill[],
): Set<string> {
  const namedFiles = [...suites.map(({ file }) => file), ...files.filter(isNamedLikeEvals)];
  const evalFiles = namedFiles.flatMap((file) => [file, tree.resolvePath(file) ?? file]);
  const holdsOnlyEvals = (directory: string) =>
    isEvalDirectory(directory) || isEvalSuiteDirectory(directory) || /(^|\/)tests?$/.test(directory);
  const testFiles = skills.flatMap(({ cases }) => cases).flatMap(getTestFiles);
  return new Set([
    ...evalFiles,
    ...evalFiles
      .flatMap(getAncestorDirectories)
      .filter((directory) => holdsOnlyEvals(directory) && !layout.skills.has(directory)),
    ...[...layout.skills].flatMap((directory) => ['evals', 'evaluations'].map((name) => posix.join(directory, name))),
    ...suites.flatMap(({ parts }) => parts),
    // A seed's reference tests may double as a case's, and the skill needs them.
    ...testFiles.flatMap((file) => ('from' in file && !/(^|\/)assets(\/|$)/.test(file.from) ? file.from : [])),
  ]);
}

/** The files that may hold evals. One that a skill's directory links to is listed at the link's path only. */
function listEvalCandidates({ tree, layout, mayHoldEvals }: RepositoryScan): string[] {
  const linkedFiles = new Map<string, string>();
  for (const link of tree.links) {
    const target = tree.resolvePath(link);
    if (!target || (tree.isDirectory(target) && !isEvalDirectory(link)) || !findEnclosingSkill(link, layout)) continue;
    for (const file of tree.isDirectory(target) ? tree.listFilesUnder(target) : [target]) {
      const path = link + file.slice(target.length);
      if (mayHoldEvals(path) && !tree.links.has(file)) linkedFiles.set(path, file);
    }
  }
  const linkTargets = new Set(
    [...linkedFiles]
      .filter(([path, file]) =>
        [undefined, findEnclosingSkill(path, layout)].includes(findEnclosingSkill(file, layout)),
      )
      .map(([, file]) => file),
  );
  return [
    ...new Set([...tree.files.filter((file) => mayHoldEvals(file) && !linkTargets.has(file)), ...linkedFiles.keys()]),
  ];
}

export function readCatalog(scan: RepositoryScan): Catalog {
  const { root, tree, layout, isExcluded, getDeclaredPaths } = scan;
  const allSkills = [...layout.skills].map((directory): Skill => {
    let installedFiles: Skill['files'] | undefined;
    return {
      ...readSkillFile(tree, directory, basename(root)),
      get files() {
        installedFiles ??= getInstalledFiles(repository, directory);
        return installedFiles;
      },
      getRepository: () => repository,
      evalFiles: [],
      evalPaths: [],
      cases: [],
    };
  });
  const files = listEvalCandidates(scan);
  const allSuites = readSuites(tree, files, new Set(files.filter((file) => getDeclaredPaths(file).length > 0)));
  const repository = createSkillRepository(scan, allSkills, () => findGradingPaths(scan, files, allSuites, allSkills));
  const suites = excludeInputFiles(allSuites).filter(({ file }) => !isExcluded(file));

  const problems = assignSuites(scan, allSkills, suites);
  const skillsByPath = new Map(allSkills.map((skill) => [skill.path, skill]));
  for (const problem of findUnreadEvals(
    scan,
    allSuites.map(({ file }) => file),
  )) {
    (skillsByPath.get(findEnclosingSkill(problem.file, layout) ?? '')?.problems ?? problems).push(problem);
  }
  for (const skill of allSkills) {
    const file = repository.findPlugin(skill)?.invalidFile;
    const message =
      'The manifest is not a JSON object, so the agent loads no skill of this plugin. Correct its syntax.';
    if (file) skill.problems.push(createDiagnostic('unloadable-skill', { file }, message));
  }
  const ignoredRules = scan.settings['ignore-rules'];
  for (const skill of allSkills) skill.problems = removeIgnoredWarnings(skill.problems, ignoredRules);
  return {
    skills: allSkills.filter(({ path }) => !isExcluded(posix.join(path, 'SKILL.md'))),
    problems: removeIgnoredWarnings([...problems, ...findStrayFiles(scan, allSkills)], ignoredRules),
  };
}

/** The repository's skills, with their cases and what the static checks found. */
export async function loadCatalog(root: string, settings: Settings): Promise<Catalog> {
  return readCatalog(await scanRepository(root, settings));
}

/** Every finding of the static checks, each once: what `check` prints and the Action annotates. */
export function getAllDiagnostics({ skills, problems }: Catalog): Diagnostic[] {
  return [...new Set([...skills.flatMap((skill) => skill.problems), ...problems])];
}
