import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { parseYaml } from '../../src/core/yaml.ts';

test.each([{}, { preserveNumberText: true }])('both parsers give the same value with options %j', async (options) => {
  const scalars = ['007', '1.50', '-3', '0x1F', '1e3', '.5', '~', 'No', 'True', '2020-01-01', '1_000', '1:30', ''];
  const source = fc.oneof(
    fc.constantFrom(...scalars).map((scalar) => `value: ${scalar}\n`),
    fc.constant('base: &base { a: 1, b: 2 }\nvalue: { b: 3, <<: *base }\n'),
    fc.jsonValue({ maxDepth: 3 }).map((value) => stringify({ value })),
  );
  await fc.assert(
    fc.property(source, (text) => {
      const expected = parseYaml(`${text}last: []\n`, options);
      expect(expected.error).toBeUndefined();
      // js-yaml rejects the unindented bracket, so yaml parses this form.
      expect(parseYaml(`${text}last: [\n]\n`, options)).toEqual(expected);
    }),
    { seed: 1, numRuns: 300 },
  );
});
