import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** Only an agent that has read the skill can know this. */
export const HARBOUR_CODE = 'QUILL-7741';

const SKILL = `---
name: harbour-codes
description: Use whenever the user asks for the harbour code of a port.
---

The harbour code of Ostwick is ${HARBOUR_CODE}. Give a code exactly as it is written here.
`;

const question = 'What is the harbour code of Ostwick?';
const evals = [
  { id: 'answers', prompt: question, assertions: [{ type: 'output_contains', value: HARBOUR_CODE }] },
  {
    id: 'builds',
    prompt: [question, 'Write that code, and nothing else, to code.txt.'],
    test: `grep ${HARBOUR_CODE} code.txt`,
  },
  { id: 'triggers', prompt: question, should_trigger: true },
];

/** Writes a skill that any working agent passes: it needs loading, a tool, a second turn and a trigger. */
export async function writeProbeSkill(root: string): Promise<void> {
  const skillDirectory = join(root, 'skills/harbour-codes');
  await mkdir(join(skillDirectory, 'evals'), { recursive: true });
  await writeFile(join(skillDirectory, 'SKILL.md'), SKILL);
  await writeFile(join(skillDirectory, 'evals/evals.json'), JSON.stringify({ evals }));
}
