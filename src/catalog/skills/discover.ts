import { posix } from 'node:path';
import { getAncestorDirectories } from '../../core/paths.ts';
import type { FileTree } from '../git/file-tree.ts';

const FIXTURE_DIRECTORY =
  /^_*(fixtures?|test[-_]?(data|fixtures|skills)|(mock|fake)[-_]skills|mocks|snapshots|templates?)_*$/i;
const TEST_DIRECTORY = /^(_*tests?_*|e2e|evals?|evaluations?)$/i;
const RESOURCE_DIRECTORY = /^(assets|references?|resources|examples?|scripts)$/;
const TEMPLATE = /^[._]?(skill[-_])?template([-_]skill)?$|^skill-snapshot$|\{\{/i;

/** Where the skills are, from paths alone. */
export interface SkillDirectories {
  skills: Set<string>;
  /** Directories with a SKILL.md that is only a fixture or a template. */
  decoys: Set<string>;
}

function isFixtureSkill(directory: string, directories: Set<string>, names: Set<string>): boolean {
  const isInsideSkill = (path: string) => directories.has(posix.dirname(path));
  return (
    TEMPLATE.test(posix.basename(directory)) ||
    getAncestorDirectories(directory).some((ancestor) => {
      const name = posix.basename(ancestor);
      if (directories.has(ancestor)) return false;
      // In skills/testing/ and the like, the name is only a category.
      const isCategory = posix.basename(posix.dirname(ancestor)) === 'skills';
      return (
        FIXTURE_DIRECTORY.test(name) ||
        (TEST_DIRECTORY.test(name) && !isCategory) ||
        (RESOURCE_DIRECTORY.test(name) && isInsideSkill(ancestor)) ||
        /^(iteration-\d+|skill[-_]snapshots?)$/.test(name)
      );
    }) ||
    isSnapshot(directory, names)
  );
}

/** skill-creator keeps earlier versions of a skill in `<skill>-workspace/`, and some authors in `<skill>-evals/`. */
function isSnapshot(directory: string, names: Set<string>): boolean {
  const [, name = '', rest = ''] = /([^/]+)-(?:workspace|evals)\/(.+)/.exec(directory) ?? [];
  return names.has(name) && !/(^|\/)skills\//.test(rest);
}

/** `declared` are paths that the settings name: those are skills wherever they lie. */
export function findSkillDirectories(tree: FileTree, declared: string[]): SkillDirectories {
  const isCopy = (file: string) => tree.links.has(file) && /(^|\/)SKILL\.md$/.test(tree.readLinkTarget(file));
  const files = tree.files.filter((file) => (file === 'SKILL.md' || file.endsWith('/SKILL.md')) && !isCopy(file));
  const directories = new Set(files.map((file) => posix.dirname(file)));
  const names = new Set([...directories].map((directory) => posix.basename(directory)));
  const layout: SkillDirectories = { skills: new Set(), decoys: new Set() };
  for (const directory of [...directories].sort()) {
    layout[declared.includes(directory) || !isFixtureSkill(directory, directories, names) ? 'skills' : 'decoys'].add(
      directory,
    );
  }
  return layout;
}

/** Whether `path` is test data, or a resource of a skill. */
export function isFixturePath(path: string, layout: SkillDirectories): boolean {
  const isTestData = (name: string) => FIXTURE_DIRECTORY.test(name) || TEST_DIRECTORY.test(name);
  return (findEnclosingSkill(path, layout) ?? '.') !== '.' || posix.dirname(path).split('/').some(isTestData);
}

/** The nearest skill whose directory holds `path`. */
export function findEnclosingSkill(path: string, { skills }: SkillDirectories): string | undefined {
  return getAncestorDirectories(path).find((directory) => skills.has(directory));
}
