import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readFrontmatter } from '../../../src/catalog/skills/frontmatter.ts';

test.each([
  'name: a\n\ndescription: Use it, "now" [or] {later} - café',
  'hidden: True\nmodel: null',
  'description: Words # and a comment',
  'description: Two\n  lines',
  'description: Ends with a space ',
  'version: 1.5',
])('the frontmatter %j means what it means in YAML', (source) => {
  expect(readFrontmatter(`---\n${source}\n---\nBody`).data).toEqual(parse(source));
});
