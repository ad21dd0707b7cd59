import { createHash } from 'node:crypto';
import type { CoverageRecord, SectionCoverage, SkillCoverage } from '../../record/coverage.ts';
import { escapeXml } from '../escape.ts';
import { describeSection, formatSectionCounts, getCoverageNotes } from './content.ts';

const STYLE = `
:root { color-scheme: light dark; --border: light-dark(#d1d9e0, #3d444d); --muted: light-dark(#59636e, #9198a1); }
body { max-width: 68rem; margin: 0 auto; padding: 1rem; font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere;
  color: light-dark(#1f2328, #f0f6fc); background: light-dark(#fff, #0d1117); }
a { color: light-dark(#0969da, #4493f8); }
h1 { font-size: 1.5rem; } h2 { margin: 2rem 0 0; font-size: 1.25rem; }
h3 { margin: 1rem 0 0; padding: .4rem .75rem; font: 600 13px ui-monospace, monospace; border: 1px solid var(--border);
  border-radius: 6px 6px 0 0; }
.block { border: solid var(--border); border-width: 0 1px 1px 4px; padding: .4rem .5rem; color: var(--muted); }
.block p { margin: 0 0 .25rem; font-size: 13px; }
.block b { color: var(--status); text-transform: capitalize; }
.covered { --status: light-dark(#116329, #56d364); }
.uncovered { --status: light-dark(#a40e26, #ff9492); }
.inconclusive { --status: light-dark(#7d4e00, #e3b341); }
.covered, .uncovered, .inconclusive { color: inherit; border-left-color: var(--status);
  background: color-mix(in srgb, var(--status) 9%, transparent); }
pre { margin: 0; font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap; }
pre span { display: block; min-height: 1.5em; padding-left: 6ch; }
pre span::before { content: attr(data-line); display: inline-block; width: 4ch; margin: 0 2ch 0 -6ch; text-align: right;
  color: var(--muted); }
`;

const renderText = (text: string) => escapeXml(text).replace(/`([^`]+)`/g, '<code>$1</code>');

function renderLines(lines: string[], firstLine: number): string {
  const rows = lines.map((text, index) => `<span data-line="${firstLine + index}">${escapeXml(text)}</span>`);
  return `<pre>${rows.join('')}</pre>`;
}

function renderSection(section: SectionCoverage, lines: string[]): string {
  const { status, line, endLine } = section;
  const description = describeSection(section) ?? 'Either an eval for it is missing, or its text does nothing.';
  return `<div class="block ${status}"><p><b>${status}.</b> ${renderText(description)}</p>${renderLines(lines.slice(line - 1, endLine), line)}</div>`;
}

/** The file's text, with each section shaded. Text in no section, such as the frontmatter, is dimmed. */
function renderFile({ file, text }: SkillCoverage['files'][number], sections: SectionCoverage[]): string {
  const lines = text.trimEnd().split('\n');
  const renderGap = (startIndex: number, endIndex: number) => {
    const gapLines = lines.slice(startIndex, endIndex);
    return gapLines.some((line) => line.trim())
      ? `<div class="block">${renderLines(gapLines, startIndex + 1)}</div>`
      : '';
  };
  const blocks = sections.map(
    (section, index) => renderGap(sections[index - 1]?.endLine ?? 0, section.line - 1) + renderSection(section, lines),
  );
  return `<h3>${escapeXml(file)}</h3>${blocks.join('\n')}${renderGap(sections.at(-1)?.endLine ?? 0, lines.length)}`;
}

const getAnchor = ({ path }: SkillCoverage) => encodeURIComponent(path);

function renderSkill(skill: SkillCoverage): string {
  const sectionsByFile = Map.groupBy(skill.sections, ({ file }) => file);
  return [
    `<h2 id="${getAnchor(skill)}">${escapeXml(skill.name)}</h2>`,
    ...[`${formatSectionCounts(skill.sections)}.`, ...skill.notes].map((note) => `<p>${renderText(note)}</p>`),
    ...skill.files.map((file) => renderFile(file, sectionsByFile.get(file.file) ?? [])),
  ].join('\n');
}

/** One file with no script. Its policy allows no request. */
export function renderCoverageHtml(record: CoverageRecord): string {
  const policy = `default-src 'none'; style-src 'sha256-${createHash('sha256').update(STYLE).digest('base64')}'`;
  const links = record.skills.map(
    (skill) =>
      `<li><a href="#${getAnchor(skill)}">${escapeXml(skill.name)}</a>, ${formatSectionCounts(skill.sections)}</li>`,
  );
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>skillgate coverage</title>
<style>${STYLE}</style>
</head>
<body>
<main>
<h1>skillgate coverage</h1>
${getCoverageNotes(record)
  .map((note) => `<p>${renderText(note)}</p>`)
  .join('\n')}
${links.length > 1 ? `<ul>${links.join('')}</ul>` : ''}
${record.skills.map(renderSkill).join('\n')}
</main>
</body>
</html>
`;
}
