import { expect, test } from 'vitest';
import { findQuestions } from '../../src/record/questions.ts';

const findSentences = (message) => findQuestions(message).map(({ sentence }) => sentence);

test.each([
  ['I read the log. Which project is it for?', ['Which project is it for?']],
  ['**Which project?** I cannot tell.', ['**Which project?**']],
  [
    'Two things:\n\n1. Which project?\n2. How urgent is it?\n\nThen I can file it.',
    ['Which project?', 'How urgent is it?'],
  ],
  ['Here is the plan. Please confirm before I apply it.', ['Please confirm before I apply it.']],
  ['Let me know which region to use.', ['Let me know which region to use.']],
  ['ログを読みました。どのプロジェクトですか？', ['どのプロジェクトですか？']],
  ['```sh\nls\n```\r\n\r\nShall I run `rm -r build`?\r\n', ['Shall I run `rm -r build`?']],
])('finds the questions in %j', (message, expected) => {
  expect(findSentences(message)).toEqual(expected);
});

test.each([
  '',
  'Filed as BILL-12. Is there anything else you need?',
  'Done. Let me know if you need changes.',
  'See https://example.com/search?q=1 and use user?.name.',
  'Write `ready ? 1 : 0` there.',
  '````md\n```\nWhich project?\n```\n````\nThat is the template.',
  '> Why is it slow?\n\nBecause of the index.',
])('finds no question in %j', (message) => {
  expect(findSentences(message)).toEqual([]);
});

test("a question's context includes its options, and no other paragraph", () => {
  expect(findQuestions('The build failed.\n\nWhich one?\n\n- Billing\n- Search\n\nThanks.')).toEqual([
    { sentence: 'Which one?', context: 'Which one?\n- Billing\n- Search' },
  ]);
});

test.each(['? ', ' ', '`', '\n', '*', '\n \t'])('searches a message of a million %j quickly', (unit) => {
  const startTime = process.cpuUsage();
  expect(findSentences(`${unit.repeat(1e6)}x\n\`\`\`\n\`\`\`\nWhich project?`).length).toBeLessThan(20_000);
  expect(process.cpuUsage(startTime).user).toBeLessThan(3e6);
});
