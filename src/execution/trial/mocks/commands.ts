import { chmodSync } from 'node:fs';
import { join, posix } from 'node:path';
import { findFirstMatch } from '../../../catalog/assertions/pattern.ts';
import type { CommandMock, CommandResponse } from '../../../catalog/evals/mocks.ts';
import { copyFilesToHome } from '../../agents/tools.ts';
import type { ServiceHandler } from '../../relay/services.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { formatUnmatchedCall, type MockCallLog } from './call-log.ts';

/** Relative to the trial's home directory. */
const SHIM_DIRECTORY = '.local/shims';

const quoteWord = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

const getVariableNames = (mocks: CommandMock[]) => [...new Set(mocks.flatMap(({ env = {} }) => Object.keys(env)))];

/**
 * Returns the script that replaces `command`. It posts NUL-terminated fields (the command, the variables that mocks
 * test, the arguments) to `url`. It uses only Bash built-ins, because any program may be missing or mocked.
 */
function createShim(command: string, variableNames: string[], url: string, preamble: string): string {
  const { hostname, port, pathname } = new URL(url);
  return String.raw`#!/usr/bin/env bash
${preamble}
shim_fields=(${quoteWord(command)})
for shim_name in ${variableNames.map(quoteWord).join(' ')}; do shim_fields+=("${'$'}{!shim_name+=${'$'}{!shim_name}}"); done
set -- "${'$'}{shim_fields[@]}" "$@"
LC_ALL=C
length=0
for field; do length=$((length + ${'$'}{#field} + 1)); done
exec 3<>/dev/tcp/${hostname}/${port} || exit 1
printf 'POST ${pathname} HTTP/1.0\r\nContent-Length: %d\r\n\r\n' "$length" >&3
printf '%s\0' "$@" >&3
while IFS= read -r header <&3 && [ "$header" != $'\r' ]; do :; done
{ read -r -d '' code && IFS= read -r -d '' stdout && IFS= read -r -d '' stderr; } <&3 || exit 1
printf '%b' "$stdout"
printf '%b' "$stderr" >&2
exit "$code"
`;
}

/**
 * An agent's CLI runs git for its own purposes, which would use up responses and fill the log. This line passes such a
 * call to the real git. `shellVariable` is set only in the commands that the model runs.
 */
const createPassthrough = (shimDirectory: string, shellVariable: string) =>
  `[ -n "$${shellVariable}" ] || { shims=${quoteWord(`${shimDirectory}:`)}; PATH=\${PATH//"$shims"/}; exec git "$@"; }`;

/** Encodes `text` for the shim's `printf %b`. A Bash variable cannot hold a NUL character. */
const escapeOutput = (text: string) => text.replaceAll('\\', '\\\\').replaceAll('\0', '\\0000');

const isMatch = (pattern: string, text: string) => findFirstMatch(pattern, [text]) === 0;

/** Anchors `pattern` to the whole text. Its leading flags, such as `(?i)`, stay in front. */
const anchorPattern = (pattern: string) => pattern.replace(/^((?:\(\?[a-z]+\))*)(.*)$/s, '$1\\A(?:$2)\\z');

function matchesCall({ args, argv, env = {} }: CommandMock, callArgs: string[], variables: Map<string, string>) {
  return (
    Object.entries(env).every(([name, value]) => variables.get(name) === `=${value}`) &&
    (args === undefined || isMatch(args, callArgs.join(' '))) &&
    (argv === undefined ||
      (argv.length === callArgs.length &&
        argv.every((pattern, index) => isMatch(anchorPattern(pattern), callArgs[index] ?? ''))))
  );
}

/** Returns the handler that answers the shims' requests from `mocks`, and appends each call to `log`. */
export function createCommandHandler(mocks: CommandMock[], log: MockCallLog): ServiceHandler {
  const variableNames = getVariableNames(mocks);
  const callCounts = new Map<CommandMock, number>();

  function takeResponse(mock: CommandMock): CommandResponse | undefined {
    const callCount = callCounts.get(mock) ?? 0;
    callCounts.set(mock, callCount + 1);
    return mock.responses[callCount] ?? mock.responses.at(-1);
  }

  return async (request) => {
    const [command = '', ...fields] = (await request.text()).split('\0').slice(0, -1);
    const variables = new Map(variableNames.map((name, index) => [name, fields[index] ?? '']));
    const args = fields.slice(variableNames.length);
    const call = [command, ...args].join(' ');
    const mock = mocks.find((candidate) => candidate.command === command && matchesCall(candidate, args, variables));
    const response = mock && takeResponse(mock);
    const { stdout, stderr, exitCode } = response ?? {
      stdout: '',
      stderr: `${formatUnmatchedCall(call)}\n`,
      exitCode: 1,
    };
    log.append({ kind: 'command', call, output: stdout + stderr, matched: response !== undefined });
    return new Response(`${exitCode}\0${escapeOutput(stdout)}\0${escapeOutput(stderr)}\0`);
  };
}

/** Writes a shim for each mocked command, and returns a view of `sandbox` whose processes find the shims first. */
export async function installShims(
  sandbox: Sandbox,
  mocks: CommandMock[],
  url: string,
  shellVariable?: string,
): Promise<Sandbox> {
  const { home } = sandbox.host;
  const variableNames = getVariableNames(mocks);
  const shimDirectory = posix.join(sandbox.inside.home, SHIM_DIRECTORY);
  const gitPreamble = shellVariable ? createPassthrough(shimDirectory, shellVariable) : '';
  const shims = [...new Set(mocks.map(({ command }) => command))].map((command) => ({
    to: posix.join(SHIM_DIRECTORY, command),
    content: createShim(command, variableNames, url, command === 'git' ? gitPreamble : ''),
  }));
  await copyFilesToHome(sandbox, shims);
  for (const { to } of shims) chmodSync(join(home, to), 0o755);
  const prefix = ['/bin/sh', '-c', 'PATH=$0:$PATH; exec "$@"', shimDirectory];
  return { ...sandbox, run: (options) => sandbox.run({ ...options, argv: [...prefix, ...options.argv] }) };
}
