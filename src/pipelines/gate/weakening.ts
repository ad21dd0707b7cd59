import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { findAffectedSkills } from '../../catalog/changes/affected.ts';
import { loadRawSettingsAt } from '../../catalog/changes/base-revision.ts';
import { loadHead } from '../../catalog/changes/head.ts';
import { pairSkills } from '../../catalog/changes/skill-pairs.ts';
import { type GateSettings, mergeStrictestSettings } from '../../catalog/changes/strictest-settings.ts';
import { findWeakenedEvals } from '../../catalog/changes/weakened-evals.ts';
import { listChangedFiles, runGit } from '../../catalog/git/git.ts';
import type { RepositoryScan } from '../../catalog/scan.ts';
import type { Skill } from '../../catalog/skill.ts';
import { UsageError } from '../../core/errors.ts';
import { formatCode } from '../../core/text.ts';
import { loadSettings, resolveSettings, SETTINGS_FILES, type SettingOverrides } from '../../settings/load.ts';
import type { Settings } from '../../settings/schema.ts';
import {
  holdFailOn,
  holdSkillSettings,
  isBlockingWeakening,
  type SkillIdentityPair,
  type Weakening,
} from './skill-settings.ts';

type Change = { root: string; base: string; files: string[] };

interface GateRequest {
  root: string;
  base: string;
  /** The flags or inputs of this run. */
  given: SettingOverrides;
  /** The inputs on the base, if the change edits them in the workflow. */
  givenAtBase?: SettingOverrides;
}

/** `blockingWeakened` is the part of `weakened` that blocks the merge. */
type ResolvedGate = GateSettings & { blockingWeakened: string[] };

const SUBMODULE_MODE = '160000';

const isSkillFile = (file: string) => posix.basename(file) === 'SKILL.md';

/** Undefined if the base's settings are invalid. They then gate nothing, so that the change that repairs them can pass. */
async function loadBaseSettings({ root, base }: Change, overrides: SettingOverrides): Promise<Settings | undefined> {
  const rawSettings = await loadRawSettingsAt(root, base);
  try {
    return rawSettings && resolveSettings(rawSettings, overrides);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** The stricter value of each run-wide setting, apart from the agents and models. */
function holdRunSettings(base: Settings, head: Settings): GateSettings {
  const strictest = mergeStrictestSettings(base, head);
  const { settings, weakened } = holdFailOn(base, strictest.settings);
  return { settings, weakened: [...strictest.weakened, ...weakened] };
}

async function holdRunSettingsAndAgents(base: Settings, head: Settings): Promise<GateSettings> {
  const enforced = holdRunSettings(base, head);
  if (isDeepStrictEqual([base.agent, base.model], [head.agent, head.model])) return enforced;
  const { settings, weakened } = (await import('./base-agents.ts')).mergeBaseAgents(base, enforced.settings);
  return { settings, weakened: [...enforced.weakened, ...weakened] };
}

/** Whether the base has a SKILL.md, an eval file or a submodule that `head` does not list. Needs no checkout. */
async function hasUnlistedFiles(head: RepositoryScan, { root, base, files }: Change): Promise<boolean> {
  const entries = (await runGit(root, ['ls-tree', '-r', '-z', base])).split('\0');
  return entries.some((entry) => {
    const path = entry.slice(entry.indexOf('\t') + 1);
    if (entry.startsWith(SUBMODULE_MODE)) return files.includes(path);
    return (isSkillFile(path) || head.mayHoldEvals(path)) && !head.tree.has(path);
  });
}

/** The sentence for a `skill` of the base that is none of `headSkills`. The cause affects only the wording. */
function describeLostSkill(
  { name, path }: Skill,
  { tree }: RepositoryScan,
  headSkills: Skill[],
  change: Change,
): string {
  const subject = `the skill ${formatCode(name)}`;
  if (tree.exists(posix.join(path, 'SKILL.md'))) {
    return `It hides ${subject}: ${formatCode(path)} still has its SKILL.md, but is no longer evaluated.`;
  }
  const destination = change.files
    .filter((file) => isSkillFile(file) && tree.exists(file))
    .map((file) => posix.dirname(file))
    .filter((directory) => !headSkills.some((skill) => skill.path === directory))
    .find((directory) => [name, posix.basename(path)].includes(posix.basename(directory)));
  if (destination) return `It moves ${subject} to ${formatCode(destination)}, which is excluded from evaluation.`;
  return tree.listFilesUnder(path).length > 0
    ? `It deletes or renames the SKILL.md of ${subject}, so ${formatCode(path)} is no longer evaluated.`
    : `It deletes ${subject} from ${formatCode(path)}, so it is no longer evaluated.`;
}

/**
 * Finds each skill, case and assertion that the base gates and the working tree does not. `skillPairs` has an entry for
 * each skill of the working tree, and is empty if the change concerns no skill.
 */
async function compareSkills(
  change: Change,
  baseSettings: Settings,
  heldSettings: Settings,
): Promise<{ weakenings: Weakening[]; skillPairs: SkillIdentityPair[] }> {
  const unchanged = { weakenings: [], skillPairs: [] };
  if (change.files.length === 0) return unchanged;
  const workingTree = await loadHead(change.root, heldSettings);
  const [head, catalog] = [workingTree.scan, await workingTree.getCatalog(change)];
  // The base is checked out only if the change affects a skill or can remove one.
  const needsBase =
    change.files.some((file) => isSkillFile(file) || SETTINGS_FILES.includes(file)) ||
    (await findAffectedSkills(head, catalog, change)).length > 0 ||
    (await hasUnlistedFiles(head, change));
  if (!needsBase) return unchanged;

  const { base, pairs, headSkills } = await pairSkills(head, change.base, { exclude: baseSettings.exclude });
  // A file that the base lacks is an addition, which removes nothing from the gate.
  const changedFiles = new Set(change.files.filter((file) => existsSync(join(base.root, file))));
  const describeWeakenings = (baseSkill: Skill, headSkill?: Skill) => {
    if (headSkill) return findWeakenedEvals(baseSkill, headSkill, changedFiles);
    return baseSkill.evalFiles.length > 0 ? [describeLostSkill(baseSkill, head, headSkills, change)] : [];
  };
  const weakenings = base.catalog.skills.flatMap((baseSkill) => {
    const headSkill = pairs.get(baseSkill);
    const skill = { base: baseSkill, head: headSkill ?? baseSkill };
    return describeWeakenings(baseSkill, headSkill).map((text) => ({ text, skill }));
  });
  const baseSkillsByHead = new Map(pairs.entries().map(([baseSkill, headSkill]) => [headSkill, baseSkill]));
  const skillPairs = headSkills.map((skill) => ({ base: baseSkillsByHead.get(skill) ?? skill, head: skill }));
  return { weakenings, skillPairs };
}

async function resolveGate(request: GateRequest): Promise<{ gate: ResolvedGate; skillPairs: SkillIdentityPair[] }> {
  const { root, given, givenAtBase = given } = request;
  const head = await loadSettings(root, given);
  const change = { root, ...(await listChangedFiles(root, request.base)) };
  const maySettingsDiffer = givenAtBase !== given || SETTINGS_FILES.some((file) => change.files.includes(file));
  const base = (maySettingsDiffer && (await loadBaseSettings(change, givenAtBase))) || head;

  const runWide = await holdRunSettingsAndAgents(base, head);
  const { weakenings: evalWeakenings, skillPairs } = await compareSkills(change, base, runWide.settings);
  const perSkill = holdSkillSettings({ base, head, held: runWide.settings }, skillPairs);
  const weakenings = [...runWide.weakened.map((text) => ({ text })), ...perSkill.weakenings, ...evalWeakenings];
  const gate = {
    settings: perSkill.settings,
    weakened: weakenings.map(({ text }) => text),
    blockingWeakened: weakenings.flatMap((weakening) =>
      isBlockingWeakening(weakening, base, head) ? weakening.text : [],
    ),
  };
  return { gate, skillPairs };
}

/** The settings to gate a change by, and the ways in which the change weakens the gate. */
export const resolveGateSettings = async (request: GateRequest) => (await resolveGate(request)).gate;

/** The same for an untrusted change: it gets the `trusted` settings, except where it makes them stricter. */
export async function resolveReviewSettings(request: GateRequest, trusted: Settings): Promise<ResolvedGate> {
  const { root, base } = request;
  const { gate, skillPairs } = await resolveGate(request);
  // A skill that the change renames keeps the trusted values of its former name.
  const { settings } = holdSkillSettings({ base: trusted, head: trusted, held: trusted }, skillPairs);
  const isUnchanged = isDeepStrictEqual(await loadRawSettingsAt(root, base), await loadRawSettingsAt(root, 'HEAD'));
  if (isUnchanged) return { ...gate, settings };
  // An untrusted change may not add an agent or a model, so the trusted ones are used as they are.
  const enforced = holdRunSettings(gate.settings, settings).settings;
  const headPairs = skillPairs.map(({ head }) => ({ base: head, head }));
  return {
    ...gate,
    settings: holdSkillSettings({ base: gate.settings, head: settings, held: enforced }, headPairs).settings,
  };
}
