import { posix } from 'node:path';
import { getSkillPaths } from './install-skills.ts';
import type { TrialContext } from './trial.ts';

// Skills are installed in the home directory. These functions put one into the workspace for as long as it is needed
// there. The scripts run in the sandbox, where a link that the set-up or the agent left cannot lead to the host's files.

const PROJECT_PATH = /(?<!(?:~|HOME\}?"?)\/)\.(?:claude|agents|codex|gemini|github|cursor)\/skills\/([\w.-]*[\w-])/g;

/** Takes pairs of a source and a destination, and prints each destination that it creates with `command`. */
const formatCreateScript = (command: string) => `while [ $# -gt 0 ]; do
  if [ ! -e "$2" ] && mkdir -p "\${2%/*}" && ${command} "$1" "$2"; then
    printf '%s\\n' "$2"
    if [ -d .git/info ]; then printf '/%s\\n' "$2" >> .git/info/exclude; fi
  fi
  shift 2
done`;
/** The agent may have replaced a link with its own work. */
const REMOVE_LINKS = `for path; do [ -L "$path" ] && rm "$path" && rmdir -p "\${path%/*}"; done`;
const REMOVE_COPIES = `for path; do rm -rf "$path" && rmdir -p "\${path%/*}"; done`;

async function createTemporaryPaths(
  { runtime, sandbox }: TrialContext,
  pairs: [source: string, destination: string][],
  command: string,
  removeScript: string,
): Promise<AsyncDisposable> {
  async function runScript(script: string, args: string[]): Promise<string> {
    if (args.length === 0) return '';
    const { signal } = runtime.faultController;
    return (await sandbox.run({ argv: ['/bin/sh', '-c', script, 'sh', ...args], signal })).stdout;
  }
  const createdPaths = (await runScript(formatCreateScript(command), pairs.flat())).split('\n').filter(Boolean);
  return { [Symbol.asyncDispose]: async () => void (await runScript(removeScript, createdPaths)) };
}

/**
 * A skill that is written for one project may name its own files by a path such as `.claude/skills/NAME/run.py`. Links
 * each such path in `texts` to the installed skill. The result removes the links when it is disposed.
 */
export function linkProjectPaths(context: TrialContext, texts: string[]): Promise<AsyncDisposable> {
  const { sandbox, spec } = context;
  const skillPaths = getSkillPaths(sandbox, spec.target.agent, spec.installation);
  const directories = new Map(
    texts.flatMap((text) => [...text.matchAll(PROJECT_PATH)]).map(([path, name]) => [path, name]),
  );
  const pairs = [...directories].flatMap(([path, name = '']): [string, string][] => {
    const target = skillPaths.get(name);
    return target ? [[target, path]] : [];
  });
  return createTemporaryPaths(context, pairs, 'ln -s', REMOVE_LINKS);
}

/**
 * A command agent may look for skills only in its working directory, and need not follow symbolic links. Copies the
 * installed skills there for such an agent, except into a checkout, which must be the same in every arm. The result
 * removes the copies when it is disposed.
 */
export function copySkillsForCommandAgent(context: TrialContext): Promise<AsyncDisposable> {
  const { sandbox, spec } = context;
  const { agent } = spec.target;
  const skillPaths = agent.program || spec.checkout ? [] : [...getSkillPaths(sandbox, agent, spec.installation)];
  const pairs = skillPaths.map(([name, path]): [string, string] => [path, posix.join(agent.skillsDir, name)]);
  return createTemporaryPaths(context, pairs, 'cp -RP', REMOVE_COPIES);
}
