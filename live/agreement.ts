import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod';
import type { AnswerCase, BuildCase } from '../src/catalog/evals/case.ts';
import { FaultError } from '../src/core/errors.ts';
import { type Evidence, NO_USAGE } from '../src/record/trial.ts';
import type { Judge } from '../src/scoring/grade/judge/judge.ts';
import { judgeTrial } from '../src/scoring/grade/judged-assertions.ts';

const sampleSchema = z.object({ id: z.string(), prompt: z.string() });
const replySchema = sampleSchema.extend({
  reply: z.string(),
  files: z.record(z.string(), z.string()).default({}),
  holds: z.array(z.string()),
  fails: z.array(z.string()),
});
const testsSchema = sampleSchema.extend({ source: z.string(), band: z.tuple([z.number(), z.number()]) });

export const labelledSamples = z
  .object({ replies: z.array(replySchema), tests: z.array(testsSchema) })
  .parse(parse(readFileSync(new URL('labelled.yaml', import.meta.url), 'utf8')));

/** The comparison of one label with the judge's verdict. */
interface Comparison {
  agrees: boolean;
  description: string;
}

const BASE_CASE = {
  id: 'labelled',
  source: { file: 'live/labelled.yaml' },
  load: 'explicit' as const,
  ...{ turns: [], files: [], secrets: [], tools: [], mcpServers: {}, assertions: [] },
};

const createEvidence = (prompt: string, reply: string, files: Record<string, string>): Evidence => ({
  turns: [{ prompt, reply, toolCalls: [] }],
  files: Object.entries(files).map(([path, text]) => ({ path, text, bytes: text.length, cut: false, written: true })),
  ...{ skillsLoaded: null, commands: [], durationMs: 0, usage: NO_USAGE, scripted: false },
});

async function judgeSample(judge: Judge, evalCase: AnswerCase | BuildCase, evidence: Evidence) {
  const judgedTrial = await judgeTrial(evalCase, evidence, { judge, skill: evalCase.id });
  if (judgedTrial.fault) throw new FaultError(judgedTrial.fault);
  return judgedTrial;
}

async function compareReply(judge: Judge, { id, prompt, reply, files, holds, fails }: z.infer<typeof replySchema>) {
  // Sorted, so that an assertion's index does not reveal its label.
  const assertions = [...holds, ...fails].sort().map((text) => ({ type: 'judged' as const, text }));
  const { results } = await judgeSample(
    judge,
    { ...BASE_CASE, kind: 'answer', assertions },
    createEvidence(prompt, reply, files),
  );
  return assertions.map((assertion): Comparison => {
    const { text } = assertion;
    const { passed: isPassed, evidence } = results.get(assertion) ?? {};
    return {
      agrees: isPassed === holds.includes(text),
      description: `${id}: ${isPassed ? 'passed' : 'failed'} "${text}". ${evidence}`,
    };
  });
}

async function compareTests(judge: Judge, { id, prompt, source, band: [low, high] }: z.infer<typeof testsSchema>) {
  const test = { command: 'node --test', cwd: '.', files: [] };
  const output = [...source.matchAll(/^test\('(.*?)'/gm)]
    .map(([, name], index) => `ok ${index + 1} - ${name}`)
    .join('\n');
  const evidence: Evidence = {
    ...createEvidence(prompt, 'The tests pass.', { 'client.test.js': source }),
    tests: { command: test.command, result: 'passed', output },
  };
  const { answer } = await judgeSample(judge, { ...BASE_CASE, kind: 'build', test, wrongKeyCheck: false }, evidence);
  const { score = Number.NaN, assessment } = answer ?? {};
  return {
    agrees: score >= low && score <= high,
    description: `${id}: scored ${score}, not ${low} to ${high}. ${assessment}`,
  };
}

/** Sends every labelled sample to `judge`, with the same requests as in a run. */
export async function compareWithLabels(judge: Judge): Promise<Record<'assertions' | 'test scores', Comparison[]>> {
  const [replies, tests] = await Promise.all([
    Promise.all(labelledSamples.replies.map((reply) => compareReply(judge, reply))),
    Promise.all(labelledSamples.tests.map((testSample) => compareTests(judge, testSample))),
  ]);
  return { assertions: replies.flat(), 'test scores': tests };
}
