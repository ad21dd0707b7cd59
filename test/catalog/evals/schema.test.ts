import { globSync, readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';

const read = (path) => readFileSync(path, 'utf8');
const validator = (name) => new Ajv({ strict: false }).compile(JSON.parse(read(`schemas/${name}.schema.json`)));

test("the published schemas accept this repository's files, and refuse wrong ones", () => {
  const [evals, settings] = [validator('evals'), validator('skillgate')];
  const files = globSync('skills/*/evals/evals.*');
  expect(files.length).toBeGreaterThan(0);
  for (const file of files) expect(evals(parse(read(file))), file).toBe(true);
  expect(settings(parse(read('skillgate.yaml')))).toBe(true);
  expect([evals({ evals: [{ id: 1 }] }), settings({ 'no-sandbox': true })]).toEqual([false, false]);
});
