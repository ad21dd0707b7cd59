import { posix } from 'node:path';
import { getAncestorDirectories } from '../../core/paths.ts';
import { SETTINGS_FILES } from '../../settings/load.ts';
import { EVAL_FILE_MEGABYTES, isEvalDirectory, isEvalSuiteDirectory, isNamedLikeEvals } from '../evals/discover.ts';
import type { Change } from '../git/git.ts';
import { getInstalledFiles } from '../installed-files.ts';
import type { Catalog } from '../load.ts';
import { isManifestFile } from '../plugin.ts';
import type { RepositoryScan } from '../scan.ts';
import type { Skill } from '../skill.ts';
import { createSkillRepository } from '../skill-repository.ts';
import { findEnclosingSkill } from '../skills/discover.ts';
import { findAffectedSkills } from './affected.ts';
import { ChangedPaths } from './dependency-changes.ts';

/** A path that goes upwards, a glob at the start of a path, or an escape: each can reach a file without naming it. */
const INDIRECT_PATH = /(?<!\.)\.\.(?!\.)|\*\*?[./]|[?}\]]\.(?:ya?ml|json)|\\[uxU/]/;
/** The name of a file that an eval file can include, and that can refer to further files. */
const INCLUDABLE_NAME = /\.(?:ya?ml|json[lc]?)$/i;

/** Whether a change to `path` can alter which skills exist or how their evals are read. */
function altersCatalog({ tree, layout, mayHoldEvals }: RepositoryScan, path: string): boolean {
  const isPlainFile = tree.has(path) ? !tree.links.has(path) && !tree.isDirectory(path) : posix.extname(path) !== '';
  return (
    !isPlainFile ||
    /skill\.md$/i.test(path) ||
    SETTINGS_FILES.includes(posix.basename(path)) ||
    isManifestFile(path) ||
    mayHoldEvals(path) ||
    isNamedLikeEvals(path) ||
    findEnclosingSkill(path, layout) !== undefined ||
    getAncestorDirectories(path).some((directory) => isEvalDirectory(directory) || isEvalSuiteDirectory(directory))
  );
}

/**
 * Whether an eval file could refer to one of `paths`: it lies above one, or its text or that of a file that it may
 * include has a segment of one.
 */
function mayEvalsReach({ tree, mayHoldEvals }: RepositoryScan, paths: string[]): boolean {
  const directories = new Set(paths.flatMap(getAncestorDirectories));
  const segments = [...new Set(paths.flatMap((path) => path.split('/')))];
  const segmentPattern = new RegExp(segments.map(RegExp.escape).join('|') || '(?!)');
  // The iterator also visits the files that are added during the loop.
  const files = new Set(tree.files.filter(mayHoldEvals));
  const includableFiles = new Map<string, string[]>();
  for (const file of files) {
    const [text, directory] = [tree.read(file, EVAL_FILE_MEGABYTES), posix.dirname(file)];
    if (typeof text !== 'string' || directories.has(directory)) return true;
    if (INDIRECT_PATH.test(text) || segmentPattern.test(text)) return true;
    const candidates =
      includableFiles.get(directory) ??
      tree.listFilesUnder(directory).filter((path) => INCLUDABLE_NAME.test(path) && !files.has(path));
    includableFiles.set(directory, candidates);
    for (const candidate of candidates) if (text.includes(posix.basename(candidate))) files.add(candidate);
  }
  return false;
}

/** The skills as their paths alone describe them. A case can name an excluded skill as its sibling, so those count too. */
function createOutlineCatalog(scan: RepositoryScan): Catalog {
  const skills = [...scan.layout.skills].map((path): Skill => {
    let installedFiles: Skill['files'] | undefined;
    return {
      name: posix.basename(path),
      path,
      description: '',
      frontmatter: {},
      problems: [],
      evalFiles: [],
      evalPaths: [],
      cases: [],
      get files() {
        installedFiles ??= getInstalledFiles(repository, path);
        return installedFiles;
      },
      getRepository: () => repository,
    };
  });
  const repository = createSkillRepository(scan, skills, () => new Set());
  return { skills, problems: [] };
}

/**
 * False only if `change` is certain to affect no skill. Most changes in a product's repository affect none, and this
 * shows it without parsing a skill or an eval file, which is most of the time that reading a catalog takes.
 */
export async function mayAffectSkills(scan: RepositoryScan, change: Change): Promise<boolean> {
  const { tree, settings } = scan;
  const paths = new ChangedPaths(tree, change.files).listFiles();
  if (settings.readable.length > 0 || paths.some((path) => altersCatalog(scan, path)) || mayEvalsReach(scan, paths))
    return true;
  // The outline does not know the skills' names, by which `per-skill` may refer to them.
  const shared = [settings, ...Object.values(settings['per-skill'])].flatMap(({ shared = [] }) => shared);
  const affected = await findAffectedSkills(
    { ...scan, settings: { ...settings, shared } },
    createOutlineCatalog(scan),
    change,
  );
  return affected.length > 0;
}
