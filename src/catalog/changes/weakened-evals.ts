import { formatCode, formatCount, formatList } from '../../core/text.ts';
import { type Case, getGatingCases, getRunnableCases, getTestFiles } from '../evals/case.ts';
import { findFirstError, type Skill } from '../skill.ts';

/** Pairs each earlier item with a later one, by the first key that they share, and uses no later one twice. */
export function pairItems<T>(before: T[], after: T[], keys: ((item: T) => unknown)[]): Map<T, T> {
  const pairs = new Map<T, T>();
  const unpairedItems = new Set(after);
  for (const getKey of keys) {
    const candidatesByKey = Map.groupBy([...unpairedItems], (item) => JSON.stringify(getKey(item)));
    for (const item of before.filter((candidate) => !pairs.has(candidate))) {
      const match = candidatesByKey.get(JSON.stringify(getKey(item)))?.shift();
      if (!match) continue;
      pairs.set(item, match);
      unpairedItems.delete(match);
    }
  }
  return pairs;
}

/** Matches the cases of two versions of a skill. The prompt comes before the id, which may be only an index. */
export function pairCases(before: Case[], after: Case[]): Map<Case, Case> {
  return pairItems(before, after, [({ turns, id }) => [turns, id], ({ turns }) => turns, ({ id }) => id]);
}

function describeLostAssertions(before: Case, after: Case): string | undefined {
  if (before.kind === 'trigger' || after.kind === 'trigger') return undefined;
  const kept = pairItems(before.assertions, after.assertions, [
    (candidate) => (candidate.type === 'judged' ? candidate : { ...candidate, text: '' }),
  ]);
  const lost = before.assertions.filter((candidate) => !kept.has(candidate));
  if (lost.length === 0) return undefined;
  const verb = after.assertions.length < before.assertions.length ? 'removes' : 'replaces';
  return `${verb} ${formatCount(lost.length, 'assertion')} (${formatList(lost.map(({ text }) => formatCode(text)))})`;
}

function describeWeakerTests(before: Case, after: Case, changed: Set<string>): (string | false)[] {
  if (before.kind !== after.kind) return [];
  const kept = pairItems(getTestFiles(before), getTestFiles(after), [(file) => ({ ...file, from: undefined })]);
  const isEdited = (path: string) => changed.has(path) || [...changed].some((file) => file.startsWith(`${path}/`));
  const fileChange =
    getTestFiles(before).some((file) => !kept.has(file) || ('from' in file && isEdited(file.from))) &&
    'changes or removes the test files';
  if (before.kind !== 'build' || after.kind !== 'build') return [fileChange];
  return [
    before.test.command !== after.test.command && `changes the test command to ${formatCode(after.test.command)}`,
    fileChange,
    before.wrongKeyCheck && !after.wrongKeyCheck && 'switches off the wrong-key check',
  ];
}

function describeWeakerCase(before: Case, after: Case, changed: Set<string>): string[] {
  return [
    after.draft === true && 'sets `draft: true`',
    before.kind !== after.kind && `changes the kind from ${before.kind} to ${after.kind}`,
    before.kind === 'trigger' &&
      after.kind === 'trigger' &&
      before.shouldTrigger !== after.shouldTrigger &&
      'reverses whether the skill should load',
    describeLostAssertions(before, after),
    ...describeWeakerTests(before, after, changed),
  ].flatMap((description) => description || []);
}

/** How a skill's evals ask less than they did. `changed` are the files that the change alters. */
export function findWeakenedEvals(before: Skill, after: Skill, changed: Set<string>): string[] {
  // Evals that cannot be read block the change by themselves.
  if (findFirstError(after, 'evals')) return [];
  const [was, now] = [getGatingCases(before), getRunnableCases(after)];
  const name = formatCode(after.name);
  if (was.length > 0 && now.length === 0) return [`It leaves ${name} with no case to run; it had ${was.length}.`];

  const pairs = pairCases(was, now);
  const removed = was.filter((candidate) => !pairs.has(candidate)).map(({ id }) => formatCode(id));
  return [
    ...(removed.length > 0
      ? [`It removes or skips ${formatCount(removed.length, 'case')} of ${name}: ${formatList(removed)}.`]
      : []),
    ...[...pairs].flatMap(([old, current]) =>
      describeWeakerCase(old, current, changed).map(
        (description) => `It ${description} in the case ${formatCode(current.id)} of ${name}.`,
      ),
    ),
  ];
}
