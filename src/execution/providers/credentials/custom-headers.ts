import type { IncomingHttpHeaders } from 'node:http';
import type { Fault } from '../../../core/errors.ts';

export const CUSTOM_HEADERS_VARIABLE = 'ANTHROPIC_CUSTOM_HEADERS';

/** The headers that describe one connection or one encoding of the body. The relay's HTTP client sets them. */
export const TRANSPORT_HEADERS =
  /^(host|connection|keep-alive|content-length|transfer-encoding|accept-encoding|expect|upgrade|te|proxy-.*)$/;

const HEADER_LINE = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:([\t -~]*)$/;
const SECRET_HEADER_NAME = /key|token|secret|auth|passw|cookie|credential/;
/** A shorter value of another header, such as a team's name, may be an ordinary word of a transcript. */
const MIN_SECRET_VALUE_LENGTH = 16;

/** Parses `Name: value` lines. `fault` describes the first invalid line without quoting it. */
export function parseCustomHeaders(env: NodeJS.ProcessEnv): { headers: Record<string, string>; fault?: Fault } {
  const headers = new Map<string, string>();
  let fault: Fault | undefined;
  for (const [index, line] of (env[CUSTOM_HEADERS_VARIABLE] ?? '').split(/\r\n?|\n/).entries()) {
    if (!line.trim()) continue;
    const [, name, value = ''] = HEADER_LINE.exec(line.trim()) ?? [];
    if (name && !TRANSPORT_HEADERS.test(name.toLowerCase())) {
      headers.set(name.toLowerCase(), value.trim());
      continue;
    }
    fault ??= {
      kind: 'key',
      cause: `Line ${index + 1} of ${CUSTOM_HEADERS_VARIABLE} ${name ? `sets ${name}, which the HTTP client controls` : 'is not a valid HTTP header'}.`,
      remedy: name ? 'Remove that line.' : 'Write one "Name: value" per line, in ASCII.',
    };
  }
  return { headers: Object.fromEntries(headers), fault };
}

/** Returns the secret values in `headers`, without an authentication scheme, by header name. */
export function findHeaderSecrets(headers: IncomingHttpHeaders): Record<string, string> {
  const entries = Object.entries(headers)
    .map(([name, value]) => [name, String(value).replace(/^(Bearer|Basic) +/i, '')] as const)
    .filter(([name, value]) => SECRET_HEADER_NAME.test(name) || value.length >= MIN_SECRET_VALUE_LENGTH)
    .filter(([name]) => name !== 'anthropic-beta');
  return Object.fromEntries(entries);
}

/** Returns `headers` with `additions`, which replace headers of the same name but extend the list of betas. */
export function mergeHeaders(headers: IncomingHttpHeaders, additions: Record<string, string>): IncomingHttpHeaders {
  const betas = [headers['anthropic-beta'] ?? [], additions['anthropic-beta'] ?? []].flat().join(',');
  return { ...headers, ...additions, ...(betas && { 'anthropic-beta': betas }) };
}
