import { spawnSync } from 'node:child_process';
import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { parseEnv } from 'node:util';
import { UsageError } from '../../core/errors.ts';
import { findTraversedLinks, isWithin } from '../../core/paths.ts';
import type { Settings } from '../../settings/schema.ts';

const NAME = /^[A-Za-z_]\w*$/;

const ASSIGNMENT = /^(export\s+)?[\w.-]+\s*=/;

/** Hides a character from `parseEnv`, as NUL and its hexadecimal code. No environment variable can contain NUL. */
const maskCharacter = (character: string) => `\0${Buffer.from(character).toString('hex')}`;
const unmaskCharacters = (text: string) => text.replace(/\0(..)/g, (_, hex) => Buffer.from(hex, 'hex').toString());

/** `parseEnv` takes the next line as the value if only whitespace follows the `=`. */
const trimEmptyValue = (line: string) => line.replace(/^([^=]*=)\s+$/, '$1');

/** Masks the characters of `line` at which `parseEnv` would silently truncate a value. */
function maskLine(line: string): string {
  // As in a shell, only a # that begins a word starts a comment.
  const masked = line.replace(/(?<=\S)#|(?<=\\)"(?!\s*$)/g, maskCharacter);
  const [, prefix, quote, value] = /^(\s*(?:export\s+)?[\w.-]+\s*=\s*)(['"`])(.*)$/.exec(masked) ?? [];
  if (!quote || !value?.includes(quote)) return masked;
  const maskQuotes = (text: string) => text.replaceAll(quote, maskCharacter);
  const quotedValue = new RegExp(`^(.*?)${quote}\\s*(#.*)?$`).exec(value)?.[1];
  if (quotedValue === undefined) return prefix + maskQuotes(quote + value);
  const expandedValue = quote === '"' ? quotedValue.replaceAll('\\r', maskCharacter('\r')) : quotedValue;
  return prefix + quote + maskQuotes(expandedValue) + quote;
}

/** NAME=value lines, as in a .env file. An empty value grants nothing: that is how GitHub passes a missing secret. */
export function parseSecrets(source: string, origin: string): Record<string, string> {
  const lines = source.split(/\r\n?|\n/).map((line) => maskLine(trimEmptyValue(line)));
  const entries = Object.entries(parseEnv(lines.join('\n')) as Record<string, string>);
  const isContinuation = (line: string) => {
    const content = line.replace(/['"`]\s*(#.*)?$/, '');
    return entries.some(([, value]) => value.includes(`\n${content}`));
  };
  const invalidIndex = lines.findIndex(
    (line) => !/^\s*(#|$)/.test(line) && !ASSIGNMENT.test(line.trim()) && !isContinuation(line),
  );
  // The line itself may be a secret, so it is never shown.
  if (invalidIndex >= 0) {
    throw new UsageError(
      `${origin}:${invalidIndex + 1}: expected NAME=value. Put quotes around a value of several lines.`,
    );
  }
  return Object.fromEntries(
    entries.filter(([, value]) => value).map(([name, value]) => [name, unmaskCharacters(value)]),
  );
}

/** Returns a symbolic link in `path` that git tracks, if `path` resolves to a file outside that link's repository. */
function findEscapingTrackedLink(path: string, env: NodeJS.ProcessEnv): string | undefined {
  const links = findTraversedLinks(path).map(([link]) => link);
  return links.find((link) => {
    const runGit = (...args: string[]) => spawnSync('git', args, { cwd: dirname(link), env, encoding: 'utf8' });
    if (runGit('--literal-pathspecs', 'ls-files', '--error-unmatch', '--', basename(link)).status !== 0) return false;
    return !isWithin(realpathSync(path), runGit('rev-parse', '--show-toplevel').stdout.trim());
  });
}

/** The secrets that `--env-file` and `--secret` grant. One that is named but not set is missing for its cases. */
export function loadGrantedSecrets(settings: Settings, env: NodeJS.ProcessEnv, cwd: string): Record<string, string> {
  const secrets: Record<string, string> = {};
  for (const file of settings['env-file']) {
    let bytes: Buffer;
    try {
      bytes = readFileSync(resolve(cwd, file));
    } catch (error) {
      throw new UsageError(`${file} cannot be read (${(error as NodeJS.ErrnoException).code}). Correct --env-file.`);
    }
    const trackedLink = findEscapingTrackedLink(resolve(cwd, file), env);
    if (trackedLink) {
      throw new UsageError(
        `${file} leaves the repository through the committed symbolic link ${trackedLink}. To grant that file, pass its real path to --env-file.`,
      );
    }
    Object.assign(secrets, parseSecrets(new TextDecoder().decode(bytes), file));
  }
  for (const name of settings.secret.flatMap((names) => names.split(','))) {
    if (!NAME.test(name)) {
      throw new UsageError('--secret takes the name of an environment variable. Export the value, and pass its name.');
    }
    if (env[name]) secrets[name] = env[name];
  }
  return secrets;
}
