import { Script } from 'node:vm';
import { FaultError } from '../../core/errors.ts';

const MATCH_LIMIT_MS = 2000;

/** Compiles a user's regular expression, which may open with flags as other languages write them: `(?i)`. */
export function compilePattern(pattern: string): RegExp {
  const [opening = ''] = /^(?:\(\?[imsu]+\))+/.exec(pattern) ?? [];
  const flags = new Set(opening.match(/\w/g));
  const source = pattern.slice(opening.length).replace(/\\[\s\S]|\(\?P</g, (token) => FOREIGN_SYNTAX[token] ?? token);
  if (/\\[pP]\{/.test(source)) flags.add('u');
  return new RegExp(source, [...flags].join(''));
}

/** JavaScript would read these as plain letters, or not at all. */
const FOREIGN_SYNTAX: Record<string, string> = {
  '\\A': '(?<![^])',
  '\\Z': '(?![^])',
  '\\z': '(?![^])',
  '(?P<': '(?<',
};

/** Returns a pattern that matches `text` literally. */
export const escapeRegExp = (text: string) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** The index of the first of `texts` that matches, or -1. It runs as a script, whose timeout can interrupt backtracking. */
export function findFirstMatch(pattern: string, texts: string[]): number {
  const context = { regex: compilePattern(pattern), texts };
  try {
    return new Script('texts.findIndex((text) => regex.test(text))').runInNewContext(context, {
      timeout: MATCH_LIMIT_MS,
    });
  } catch {
    throw new FaultError({
      kind: 'evals',
      cause: `The pattern ${pattern} was still matching after ${MATCH_LIMIT_MS / 1000} s.`,
      remedy: 'Rewrite it without a repetition inside a repetition, such as (a+)+.',
    });
  }
}
