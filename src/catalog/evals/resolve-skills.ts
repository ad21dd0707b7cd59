import { posix } from 'node:path';
import { escapeRegExp } from '../assertions/pattern.ts';
import type { SkillFile } from '../skills/skill-file.ts';
import type { ParsedAssertion, ParsedCase } from './formats/format.ts';

export type SkillInfo = Pick<SkillFile, 'name' | 'path' | 'frontmatter'>;

export type ResolvedAssertion = Exclude<ParsedAssertion, { type: 'loads' }>;

const isUserOnly = ({ frontmatter }: SkillInfo) => String(frontmatter['disable-model-invocation']) === 'true';

/** Resolves the skill names in one case, and records which siblings the case uses. */
export class SkillReferences {
  readonly #owner: SkillInfo;
  readonly #findSkill: (reference: string) => SkillInfo | undefined;
  readonly #siblingNames = new Set<string>();
  readonly #routingTargets = new Set<SkillInfo>();

  constructor(owner: SkillInfo, findSkill: (reference: string) => SkillInfo | undefined) {
    this.#owner = owner;
    this.#findSkill = findSkill;
  }

  get siblingNames(): string[] | undefined {
    return this.#siblingNames.size > 0 ? [...this.#siblingNames] : undefined;
  }

  isOwner(reference: string): boolean {
    const { name, path } = this.#owner;
    if (reference === name || reference === posix.basename(path)) return true;
    // A catalog that republishes a skill often adds a prefix to its name, and leaves its evals as they were.
    return (this.#findSkill(reference)?.name ?? (name.endsWith(`-${reference}`) && name)) === name;
  }

  /** Records the siblings among `references`, and returns them. A reference that names no skill is omitted. */
  addSiblings(references: string[]): SkillInfo[] {
    const siblings = references.flatMap((reference) => (!this.isOwner(reference) && this.#findSkill(reference)) || []);
    for (const sibling of siblings) this.#siblingNames.add(sibling.name);
    return siblings;
  }

  /** The name of the sibling that `reference` names, if it exists and the model may load it. */
  findLoadableSibling(reference: string): string | undefined {
    return this.addSiblings([reference]).find((sibling) => !isUserOnly(sibling))?.name;
  }

  /** Returns the skip reason. The name is recorded too, so that a change that deletes that skill selects this one. */
  #addUnknownSkill(name: string): string {
    this.#siblingNames.add(name);
    return `It needs the skill "${name}", which is not in this repository. Correct the name, or add the skill.`;
  }

  /** Converts an assertion about which skill is loaded, now that the skill under test is known. */
  resolveAssertion(assertion: ParsedAssertion): ResolvedAssertion {
    if (assertion.type !== 'loads') return assertion;
    const { skills: references, isExpected, text } = assertion;
    if (references.length === 0 || references.some((reference) => this.isOwner(reference)))
      return { type: isExpected ? 'skill_loaded' : 'skill_not_loaded', text };
    const siblings = this.addSiblings(references);
    // This form also covers a skill that is built into the agent, and leaves the skill under test force-loaded.
    if (!isExpected)
      return {
        type: 'tool_used',
        text,
        value: 'Skill',
        input: `[":](${references.map(escapeRegExp).join('|')})"`,
        max: 0,
      };
    if (siblings.length === 0) return { type: 'foreign', text, reason: this.#addUnknownSkill(references[0] ?? '') };
    for (const sibling of siblings) this.#routingTargets.add(sibling);
    return { type: 'skill_loaded', skills: siblings.map(({ name }) => name), text };
  }

  /** The skip reason of a case that requires a skill that does not exist. */
  checkRequiredSkills({ requiredSkills = [] }: ParsedCase): string | undefined {
    const unknownName = requiredSkills.find((name) => !this.isOwner(name) && !this.#findSkill(name));
    return unknownName && this.#addUnknownSkill(unknownName);
  }

  /** The skip reason of a case that leaves it to the model to load a skill that only the user may invoke. */
  checkModelInvocation({ turns }: ParsedCase): string | undefined {
    const isInvokedByUser = ({ name, path }: SkillInfo) =>
      turns.some((turn) => [name, posix.basename(path)].includes(/^\s*\/(?:[\w-]+:)?(\S+)/.exec(turn)?.[1] ?? ''));
    const skill = [this.#owner, ...this.#routingTargets].find(
      (candidate) => isUserOnly(candidate) && !isInvokedByUser(candidate),
    );
    return (
      skill &&
      `It depends on whether the model loads the skill ${skill.name}, which "disable-model-invocation: true" in ${posix.join(skill.path, 'SKILL.md')} prevents. Remove that key, or make this a case that loads the skill explicitly.`
    );
  }
}
