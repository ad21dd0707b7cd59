import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { OMISSION_MARKER, truncateOutput } from '../../../src/core/text.ts';
import { createRedactor } from '../../../src/execution/secrets/redact.ts';

const assertProperty = (...property) => fc.assert(fc.property(...property), { seed: 3, numRuns: 200 });
const of = (characters, minLength, maxLength) =>
  fc.string({ unit: fc.constantFrom(...characters), minLength, maxLength, size: 'max' });
const secret = of('ABCxyz0189-_/+=$.*"\\&%é😀', 12, 300);
const around = of('fghijk ,;\n', 0, 40);
const base64 = (text) => Buffer.from(text).toString('base64');

it.each([
  ['as it is', (value) => value],
  ['in JSON', (value) => JSON.stringify(value).slice(1, -1)],
  ['in JSON within JSON', (value) => JSON.stringify(JSON.stringify(value)).slice(3, -3)],
  ['in a URL', encodeURIComponent],
  ['in a form', (value) => new URLSearchParams({ v: value }).toString().slice(2)],
  ['in base64', base64],
  ['in wrapped base64', (value) => base64(value).replace(/.{76}(?=.)/g, '$&\n')],
  ['in hex', (value) => Buffer.from(value).toString('hex')],
])('replaces a secret %s, and nothing around it', async (_, spell) => {
  await assertProperty(secret, around, around, (value, before, after) => {
    expect(createRedactor({ KEY: value })(`${before} ${spell(value)} ${after}`)).toBe(
      `${before} [secret KEY] ${after}`,
    );
  });
});

it('leaves only the edges of a secret in the base64 of a longer text', async () => {
  await assertProperty(secret, of('user:', 0, 9), (value, user) => {
    const left = createRedactor({ KEY: value })(base64(`${user}${value}\n`)).replace('[secret KEY]', '');
    expect(left.length).toBeLessThanOrEqual(base64(user).length + 8);
  });
});

it('leaves no half of a secret beside a cut', async () => {
  await assertProperty(secret, around, around, fc.integer({ min: 2, max: 400 }), (value, before, after, limit) => {
    const redacted = createRedactor({ KEY: value })(truncateOutput(before + value + after, limit));
    expect(redacted.replace(OMISSION_MARKER, '').replaceAll('[secret KEY]', '')).toMatch(/^[f-k ,;\n]*$/);
  });
});

it('removes secrets that overlap or hold each other', async () => {
  await assertProperty(secret, secret, secret, (a, b, c) => {
    const redacted = createRedactor({ ONE: a + b, TWO: b + c, THREE: b })(a + b + c);
    expect(redacted).toMatch(/^(\[secret \w+\])+$/);
  });
});

it('copies any value without a secret unchanged', async () => {
  const redact = createRedactor({ KEY: 'made-up-secret-value' });
  await assertProperty(fc.jsonValue(), (value) => JSON.stringify(redact(value)) === JSON.stringify(value));
});

it('removes each line of a secret that has several', () => {
  const redact = createRedactor({ PEM: 'first-line-of-key\r\nsecond-line-of-key\n' });
  expect(redact('  1 first-line-of-key\n  2 second-line-of-key')).toBe('  1 [secret PEM]\n  2 [secret PEM]');
});

it("keeps a record valid when a secret's value is one of its words", () => {
  const record = { status: 'passed', files: [{ path: 'passed.txt', text: 'passed' }] };
  expect(createRedactor({ KEY: 'passed' })(record)).toEqual({
    status: 'passed',
    files: [{ path: '[secret KEY].txt', text: '[secret KEY]' }],
  });
});
