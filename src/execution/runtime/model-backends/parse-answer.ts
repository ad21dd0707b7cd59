import { parseJson } from '../../../core/json.ts';

/**
 * Parses a model's JSON answer, which may be in a code fence or between sentences if the API did not enforce the schema.
 * Returns undefined if there are several candidates, because one of them could be a forgery quoted from the agent's work.
 */
export function parseAnswer(text: string): unknown {
  const outermostObject = parseJson(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1));
  if (outermostObject !== undefined) return outermostObject;
  const candidates = text
    .split(/^[ \t]*```\w*[ \t\r]*$/m)
    .map(parseJson)
    .filter((value) => typeof value === 'object');
  return candidates.length === 1 ? candidates[0] : undefined;
}
