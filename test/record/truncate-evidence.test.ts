import { expect, test } from 'vitest';
import { NO_USAGE } from '../../src/record/trial.ts';
import { truncateEvidence } from '../../src/record/truncate-evidence.ts';

test('the run record keeps messages, subagents, simulated prompts and mock calls within its limits', () => {
  const longText = 'x'.repeat(50_000);
  const createList = (item) => Array(150).fill(item);
  const turn = {
    prompt: 'Yes',
    isSimulated: true,
    reply: 'Done',
    messages: createList({ text: longText, callCount: 1, parentCall: 0 }),
    toolCalls: createList({ name: 'Bash', input: longText, output: longText, failed: false, parentCall: 0 }),
  };
  const mockCall = { kind: 'command', call: 'gh', output: longText, matched: true };
  const evidence = truncateEvidence({
    turns: [turn],
    mockCalls: [...createList(mockCall), { ...mockCall, matched: false }],
    files: [{ path: 'a', bytes: 1, text: 'b', cut: false, written: true, originalText: longText }],
    skillsLoaded: null,
    commands: [],
    durationMs: 0,
    usage: NO_USAGE,
    scripted: true,
  });
  const [{ isSimulated, messages, toolCalls }] = evidence.turns;
  expect([isSimulated, messages[0].parentCall, toolCalls[0].parentCall]).toEqual([true, 0, 0]);
  expect(messages.at(-1).text).toBe('… and 50 more messages');
  expect(evidence.mockCalls.at(-1)).toMatchObject({ call: '… and 51 more calls', matched: false });
  expect(evidence.files[0]).not.toHaveProperty('originalText');
  expect(JSON.stringify(evidence).length).toBeLessThan(500_000);
});
