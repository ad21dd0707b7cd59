import { type Change, runGit } from '../../catalog/git/git.ts';
import type { Section } from './sections.ts';

type LineRange = [firstLine: number, lastLine: number];

/** The changed ranges of a file that differs from `base`. A deletion counts as a change of the line before it. */
async function readChangedRanges(root: string, base: string, file: string): Promise<LineRange[]> {
  const diffOptions = ['--no-ext-diff', '--no-textconv', '--no-color', '--unified=0', '--inter-hunk-context=0'];
  const diff = await runGit(root, ['--literal-pathspecs', 'diff', ...diffOptions, base, '--', file]);
  const ranges = [...diff.matchAll(/^@@ -\S+ \+(\d+)(?:,(\d+))? @@/gm)].map(([, start, count = '1']): LineRange => {
    const firstLine = Math.max(1, Number(start));
    return [firstLine, firstLine + Math.max(1, Number(count)) - 1];
  });
  // An untracked or binary file has no hunks.
  return ranges.length > 0 ? ranges : [[1, Infinity]];
}

/** The sections that `change` edits, each with its changed ranges. */
export async function findChangedSections(root: string, change: Change, sections: Section[]) {
  const changedSections = new Map<Section, LineRange[]>();
  for (const [file, fileSections] of Map.groupBy(sections, ({ source }) => source.file)) {
    if (!change.files.includes(file)) continue;
    const fileRanges = await readChangedRanges(root, change.base, file);
    for (const section of fileSections) {
      const ranges = fileRanges
        .map(([first, last]): LineRange => [Math.max(first, section.line), Math.min(last, section.endLine)])
        .filter(([first, last]) => first <= last);
      if (ranges.length > 0) changedSections.set(section, ranges);
    }
  }
  return changedSections;
}
