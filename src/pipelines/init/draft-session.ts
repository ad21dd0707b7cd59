import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import type { Skill } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { Runtime, type RuntimeOptions } from '../../execution/runtime/runtime.ts';
import { Judge } from '../../scoring/grade/judge/judge.ts';

/** Above the length of any SKILL.md that an agent would load whole. */
const MAX_SOURCE_CHARACTERS = 200_000;

interface DraftRequest<Answer> {
  system: string;
  /** The part of the prompt that follows the skill's text. */
  task: string;
  schema: z.ZodType<Answer>;
}

/** Sends drafting requests to the judge's model, within the run's budget and concurrency. */
export class DraftSession implements AsyncDisposable {
  readonly #runtime: Runtime;
  readonly #judge: Judge;

  constructor(options: RuntimeOptions) {
    this.#runtime = new Runtime(options);
    this.#judge = new Judge(this.#runtime);
  }

  /** Why no model is available, as when no key is set. */
  get modelFault(): Fault | undefined {
    return this.#judge.backend.fault;
  }

  get spent() {
    return this.#runtime.spent;
  }

  /** Wraps `text` in the element `tag`. It is redacted before it is truncated, so that no part of a secret remains. */
  quoteSource(tag: string, text: string): string {
    const redactedText = this.#runtime.redact(text);
    const omissionNote = redactedText.length > MAX_SOURCE_CHARACTERS ? '\n[The rest is omitted.]' : '';
    const content = redactedText.slice(0, MAX_SOURCE_CHARACTERS).replaceAll(`</${tag}>`, `<\\/${tag}>`);
    return `<${tag}>\n${content}${omissionNote}\n</${tag}>`;
  }

  /** Sends the SKILL.md of `skill`, followed by `task`. */
  async requestDraft<Answer>(
    skill: Skill,
    { system, task, schema }: DraftRequest<Answer>,
  ): Promise<{ answer: Answer } | { fault: Fault }> {
    const source = skill.files.find(({ to }) => /^skill\.md$/i.test(to));
    if (!source) return { fault: { kind: 'setup', cause: 'Its SKILL.md cannot be read.', remedy: 'Correct it.' } };
    const response = await this.#runtime.queues.saved.add(() => {
      const text = new TextDecoder().decode(readFileSync(join(this.#runtime.request.root, source.from)));
      return this.#judge.sendRequest({ system, prompt: `${this.quoteSource('skill', text)}\n\n${task}`, schema });
    });
    if (!('fault' in response) || response.fault.kind !== 'judge') return response;
    // The judge's own remedies refer to trials and assertions, which a draft does not have.
    return { fault: { ...response.fault, remedy: 'Run the command again, or choose another --judge-model.' } };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#runtime.close();
  }
}
