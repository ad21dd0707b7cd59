import { getLineNumber, parseYaml } from '../../core/yaml.ts';

export interface Frontmatter {
  /** Undefined where the text has none. */
  data?: Record<string, unknown>;
  body: string;
  error?: { line: number; message: string };
}

/** Claude Code gives invalid YAML a second try, with tabs as spaces and with quotes around such values. */
function repairYaml(source: string): string {
  return source
    .replace(/^\t+/gm, (tabs) => '  '.repeat(tabs.length))
    .replace(/^([\w-]+): +(\S.*)$/gm, (line, key, value: string) => {
      const needsQuotes = /[{}[\]*&#!|>%@`]|: /.test(value) && !/^(["']).*\1\s*$|^[|>][+-]?\s*$/.test(value);
      return needsQuotes ? `${key}: ${JSON.stringify(value.trim())}` : line;
    });
}

function parseMapping(source: string): Pick<Frontmatter, 'data' | 'error'> {
  const { value, error } = parseYaml(source, { allowDuplicateKeys: true });
  if (error) {
    const line = getLineNumber(source, error.offset);
    const hasNoBreakSpace = /^ *(-|[\w-]+:)?\u00a0/.test(source.split('\n')[line - 1] ?? '');
    return { error: { line, message: hasNoBreakSpace ? 'This line has a no-break space' : error.message } };
  }
  const data = value ?? {};
  if (typeof data === 'object' && !Array.isArray(data)) return { data: data as Record<string, unknown> };
  return { error: { line: 1, message: 'It is not a list of "key: value" lines' } };
}

/** Splits a Markdown file at its frontmatter, accepting what Claude Code accepts. */
export function readFrontmatter(text: string): Frontmatter {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0];
  if (!opening) return { body: text };
  const rest = text.slice(opening.length);
  const closing = /^---[ \t]*$/m.exec(rest);
  if (!closing) return { body: text, error: { line: 1, message: 'It has no closing "---" line' } };
  // Blank lines stand in for the opening, so that line numbers stay those of the file.
  const source = opening.replace(/[^\n]/g, '') + rest.slice(0, closing.index);
  const strict = parseMapping(source);
  const { data, error } = strict.error ? parseMapping(repairYaml(source)) : strict;
  return { data, error, body: rest.slice(closing.index + closing[0].length) };
}
