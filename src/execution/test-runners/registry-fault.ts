import type { Fault } from '../../core/errors.ts';
import { formatCode } from '../../core/text.ts';
import type { TestRun } from '../../record/trial.ts';

/** The messages of npm, Bun and uv for a failed registry request. They exclude a package that does not exist. */
const REGISTRY_ERRORS = [
  /^npm (error|ERR!) (network|code (E(5\d\d|40[137]|429|NOTFOUND|AI_AGAIN|CONN|TIMEDOUT|NEEDAUTH)|\w*CERT|UNABLE_TO))/,
  /^error: (\w+ downloading (package|tarball)|GET \S+ - (5\d\d|40[137]|429)$)/,
  /^\W*(cause|Caused by|├─▶|╰─▶):? +(error sending request|HTTP status server error|Request failed after)/,
];

export function findRegistryFault({ command, output }: TestRun): Fault | undefined {
  if (!output.split('\n').some((line) => REGISTRY_ERRORS.some((pattern) => pattern.test(line.trim().slice(0, 200)))))
    return undefined;
  const cause = `${formatCode(command)} could not use the package registry.`;
  return { kind: 'setup', cause, remedy: 'Check the network and the mirror, and run again.' };
}
