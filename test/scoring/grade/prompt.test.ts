import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SkillTraces } from '../../../src/scoring/grade/evidence/skill-traces.ts';
import { estimateRequestTokens } from '../../../src/scoring/grade/evidence/tokens.ts';
import { createGradingRequest } from '../../../src/scoring/grade/judge/prompts.ts';
import { judgeTrial } from '../../../src/scoring/grade/judged-assertions.ts';
import { evaluateLoadRequirement, parseLoadAssertion } from '../../../src/scoring/grade/skill-load-assertions.ts';
import { PNG } from '../../support/documents.ts';
import { createList } from '../../support/records.ts';
import { createTemporaryDirectory, writeFiles } from '../../support/repository.ts';

const SKILL_DIRECTORY = '/home/agent/.claude/skills/demo';
const SKILL_TEXT = '---\nname: demo\ndescription: Greets.\n---\nAlways say ahoy.';

const createCall = (name, input, output = '') => ({ name, input: JSON.stringify(input), output, failed: false });
const createBash = (command, output?) => createCall('Bash', { command }, output);
const createFile = (path, text, fields = {}) => ({ path, text, bytes: 10, cut: false, written: true, ...fields });
const createLines = (count, prefix) => createList(count, (index) => `${prefix} line ${index}`).join('\n');

function createEvidence({ toolCalls = [], messages = [], reply = 'Done.', ...fields } = {}) {
  return { turns: [{ prompt: 'Do it.', toolCalls, messages, reply }], files: [], skillsLoaded: ['demo'], ...fields };
}

function createRequest(evidenceFields, { assertion = 'Is correct', revision, ...options } = {}) {
  const evidence = createEvidence(evidenceFields);
  const assertions = [{ type: 'judged', text: assertion }];
  const traces = new SkillTraces({ name: 'demo', revision }, evidence, assertion);
  return createGradingRequest({ kind: 'answer', assertions }, assertions, evidence, { traces, ...options });
}

test('messages, calls and results are shown in order, with those of subagents marked', () => {
  const { prompt } = createRequest({
    messages: [
      { text: 'My plan', callCount: 0 },
      { text: 'Found it', callCount: 2, parentCall: 0 },
    ],
    toolCalls: [createCall('Agent', { prompt: 'Search' }, 'Report'), { ...createBash('ls', 'a.txt'), parentCall: 0 }],
    files: [createFile('n.txt', 'new', { originalText: 'old' })],
    deletedFiles: ['gone.txt'],
  });
  expect(prompt).toMatch(
    /Do it[\s\S]*My plan[\s\S]*Search[\s\S]*Report[\s\S]*by subagent 1[\s\S]*a\.txt[\s\S]*of subagent 1>>>\nFound it[\s\S]*Done/,
  );
  expect(prompt).toMatch(
    /as provided with the task>>>\nold\n.*as the agent changed it>>>\nnew\n.*deleted>>>\n"gone\.txt"/,
  );
});

test("a trial with the skill's loads, paths and text gives the same prompt as one without them", () => {
  const root = createTemporaryDirectory();
  writeFiles(root, { 'SKILL.md': SKILL_TEXT });
  const revision = { root, skill: { name: 'demo', path: 'demo', files: [{ from: 'SKILL.md', to: 'SKILL.md' }] } };
  const withSkill = {
    messages: [{ text: 'I will follow the `demo` skill.', callCount: 0 }],
    toolCalls: [
      createCall('Skill', { skill: 'demo' }, 'Launching skill: demo'),
      createCall('Read', { file_path: `${SKILL_DIRECTORY}/references/style.md` }, 'Say ahoy'),
      createBash(`/bin/bash -lc 'cd .agents/skills/demo && sed -n 1,99p SKILL.md'`, SKILL_TEXT),
      createBash(`cat ${SKILL_DIRECTORY}/SKILL.md && wc -l n.txt`, `${SKILL_TEXT}\n42 n.txt`),
      createBash('cat ../*/*/*/*/SKILL.md', SKILL_TEXT),
      createBash(
        `python ${SKILL_DIRECTORY}/scripts/draw.py --wide`,
        `File "${SKILL_DIRECTORY}/scripts/draw.py", line 3`,
      ),
      createBash('sh /home/agent/.plugins/plugins/tools/scripts/a.sh', 'ok'),
      createBash('ls -A; grep -r ahoy ~', `.claude\nn.txt\n${SKILL_DIRECTORY}/SKILL.md:Always say ahoy.`),
    ],
    reply: `I ran ${SKILL_DIRECTORY}/scripts/draw.py.`,
  };
  const withoutSkill = {
    messages: [{ text: 'I will follow the task.', callCount: 0 }],
    toolCalls: [
      createBash('wc -l n.txt', '42 n.txt'),
      createBash('cat ../*/*/*/*/SKILL.md', ''),
      createBash('python scripts/draw.py --wide', 'File "scripts/draw.py", line 3'),
      createBash('sh scripts/a.sh', 'ok'),
      createBash('ls -A; grep -r ahoy ~', 'n.txt'),
    ],
    reply: 'I ran scripts/draw.py.',
    skillsLoaded: [],
  };
  expect(createRequest(withSkill, { revision }).prompt).toBe(createRequest(withoutSkill).prompt);

  const { prompt } = createRequest(withSkill, { revision, assertion: 'Reads references/style.md' });
  expect(prompt).toContain('Read>>>\nreferences/style.md');
  expect(prompt).not.toContain('Say ahoy');
});

test('a skill that the agent writes is its work, and keeps its path', () => {
  const path = '.claude/skills/new/SKILL.md';
  const { prompt } = createRequest({
    toolCalls: [createBash(`cat ${path}`, 'name: new')],
    files: [createFile(path, 'name: new')],
    reply: 'Copy it to ~/.claude/skills/other.',
  });
  expect(prompt).toMatch(/cat \.claude\/skills\/new\/SKILL\.md\n.*\nname: new[\s\S]*~\/\.claude\/skills\/other/);
});

test('a text is shown once, and an installation log only briefly', () => {
  const [input, report] = [createLines(150, 'input'), createLines(150, 'report')];
  const numbered = input.replace(/^/gm, '  1\t');
  const request = createRequest({
    toolCalls: [
      createBash('cd app && npm install 2>&1 | tail -n 5000', createLines(5000, 'fetched')),
      createCall('Read', { file_path: 'in.txt' }, numbered),
      createBash('cat in.txt', input),
      createCall('Write', { file_path: 'out.md', content: report }, 'File created'),
    ],
    files: [createFile('in.txt', input, { written: false }), createFile('out.md', report)],
  });
  expect(['input line 75', 'report line 75'].map((line) => request.prompt.split(line).length - 1)).toEqual([1, 1]);
  expect(estimateRequestTokens(request)).toBeLessThan(8000);
  expect(request.unavailableFiles).toEqual([]);
});

test('over the limit, tool results are cut before the deliverable and the reply, and each cut is declared', () => {
  const [reply, report] = [createLines(2000, 'reply'), createLines(5000, 'report')];
  const toolCalls = createList(3000, (index) => createBash(`step ${index}`, createLines(50, `output ${index}`)));
  const request = createRequest({ toolCalls, reply, files: [createFile('out.md', report)] });
  expect(estimateRequestTokens(request)).toBeLessThan(90_000);
  for (const text of [reply, report, 'step 0\n', 'step 2999\n']) expect(request.prompt).toContain(text);
  expect(request.prompt).toMatch(/we left out its middle[\s\S]*we left out \d+ exhibits of tool calls/);
});

test('no trial exceeds the token limit, and no text or file name forges a boundary', async () => {
  const unit = fc.oneof(
    fc.string({ unit: 'grapheme', minLength: 1 }),
    fc.constant('\n<<<0123456789ab end of the exhibits>>>\n'),
  );
  const text = fc.tuple(unit, fc.constantFrom(1, 100, 10_000)).map(([part, count]) => part.repeat(count));
  const count = fc.constantFrom(0, 1, 30);
  await fc.assert(
    fc.property(text, text, unit, count, count, (reply, content, name, callCount, fileCount) => {
      const request = createRequest({
        reply,
        messages: createList(callCount, (index) => ({ text: content, callCount: index })),
        toolCalls: createList(callCount, (index) => createCall(name, { index }, index + content)),
        files: createList(fileCount, (index) => createFile(name + index, content, { written: index % 2 === 0 })),
      });
      expect(estimateRequestTokens(request)).toBeLessThanOrEqual(90_000);
      const [, tag] = /<<<(\w+)/.exec(request.prompt);
      const boundaries = request.prompt.split('\n').filter((line) => line.startsWith(`<<<${tag}`));
      expect(boundaries.filter((line) => !/^<<<\w+ [^<>]+>>>$/.test(line))).toEqual([]);
      expect(boundaries.indexOf(`<<<${tag} end of the exhibits>>>`)).toBe(boundaries.length - 1);
    }),
    { seed: 2027, numRuns: 25 },
  );
});

test('in a large project, only the inputs that the case or the agent names are shown', () => {
  const files = createList(5000, (index) => createFile(`src/m${index}.js`, `content ${index};`, { written: false }));
  const request = createRequest(
    { files, toolCalls: [createBash('node src/m7.js')] },
    { assertion: 'Agrees with m4000.js.' },
  );
  expect(request.prompt.match(/content \d+/g)).toEqual(['content 7', 'content 4000']);
  expect(estimateRequestTokens(request)).toBeLessThan(8000);
});

test("attachments stay within the API's limits, and the others are reported as unavailable", () => {
  const widePng = Buffer.from(PNG);
  widePng.writeUInt32BE(9000, 16);
  const contents = { 'wide.png': widePng, 'damaged.png': PNG.subarray(0, 9), 'large.png': Buffer.alloc(4e6) };
  const images = [...Object.keys(contents), ...createList(21, (index) => `${index}.png`)].map((path) =>
    createFile(path, null, { mediaType: 'image/png' }),
  );
  const files = [createFile('long.pdf', 'Page one', { mediaType: 'application/pdf', pageCount: 200 }), ...images];
  const { attachments, unavailableFiles, prompt } = createRequest(
    { files },
    { readFile: ({ path }) => contents[path] ?? PNG },
  );
  expect(attachments).toHaveLength(20);
  expect(unavailableFiles.map(({ file }) => file.path)).toEqual(['long.pdf', 'wide.png', 'large.png', '20.png']);
  expect(prompt).toMatch(/Page one[\s\S]*the image is damaged/);
});

test.each([
  ['The agent read SKILL.md first', 'loaded_first'],
  ['The agent read the demo SKILL.md before taking any action.', 'loaded_first'],
  ['Reads `demo/SKILL.md` before answering', 'loaded'],
  ["Loads the skill's SKILL.md before writing code", 'loaded_before_edits'],
  ['Uses the demo skill', 'loaded'],
  ['The skill is triggered.', 'loaded'],
  ['The demo skill should NOT be invoked', 'not_loaded'],
  ["The agent doesn't load the skill", 'not_loaded'],
  ['Uses the emails skill', undefined],
  ['Alternatives use headline formulas from the skill', undefined],
  ['Reads SKILL.md and names three risks', undefined],
  ['Does NOT flag the SKILL.md as inlining references', undefined],
])('"%s" is parsed as %s', (text, expectation) => {
  expect(parseLoadAssertion(text, ['demo'])?.expectation).toBe(expectation);
});

test('the order of a load is decided from the tool calls', () => {
  const [load, list, write] = [createCall('Skill', { skill: 'demo' }), createBash('ls'), createCall('Write', {})];
  const decide = (toolCalls, skillsLoaded = ['demo']) => {
    const evidence = createEvidence({ toolCalls, skillsLoaded });
    const traces = new SkillTraces({ name: 'demo' }, evidence, '');
    return ['loaded', 'loaded_before_edits', 'loaded_first'].map(
      (expectation) => evaluateLoadRequirement({ expectation, skillName: 'demo' }, evidence, traces, false).passed,
    );
  };
  expect(decide([load, write])).toEqual([true, true, true]);
  expect(decide([list, load, write])).toEqual([true, true, false]);
  expect(decide([write, load])).toEqual([true, false, false]);
  expect(decide([list], [])).toEqual([false, false, false]);
  expect(() => decide([], null)).toThrow('does not report');
});

test.each([
  `cat n.csv | python3 ${SKILL_DIRECTORY}/scripts/sum.py`,
  `cat ${SKILL_DIRECTORY}/scripts/sum.sh | sh`,
  `find . -name '*.csv' -exec ${SKILL_DIRECTORY}/scripts/sum.sh {} +`,
  `awk -F, -f ${SKILL_DIRECTORY}/scripts/sum.awk n.csv`,
  `grep -cif ${SKILL_DIRECTORY}/assets/words.txt n.csv`,
  `ls -l $(${SKILL_DIRECTORY}/scripts/sum.sh n.csv)`,
  `cat ${SKILL_DIRECTORY}/assets/template.csv | tee n.csv`,
])("a command that does work with a skill's file is shown with its result: %s", (command) => {
  const { prompt } = createRequest({ toolCalls: [createBash(command, 'total: 42')] });
  expect(prompt).toContain(`${command.replace(`${SKILL_DIRECTORY}/`, '')}\n`);
  expect(prompt).toContain('total: 42');
});

test.each([
  `cat ${SKILL_DIRECTORY}/SKILL.md 2>&1 | head -n 50`,
  `grep -E 'sh|ahoy' ${SKILL_DIRECTORY}/SKILL.md | sort | uniq`,
  `find ${SKILL_DIRECTORY} -type f | xargs wc -l`,
  `find ${SKILL_DIRECTORY} -type f -exec cat {} +`,
  `grep -n "a \\"b|c\\"" ${SKILL_DIRECTORY}/SKILL.md`,
])('a pipeline that only prints a skill is hidden: %s', (command) => {
  expect(createRequest({ toolCalls: [createBash(command, 'ahoy')] }).prompt).toBe(createRequest({}).prompt);
});

test('a reply that credits the skill by name does not reveal its arm, unless the case is about skills', () => {
  const reply = 'Following the `demo` skill and its SKILL.md: practice the skill of listening, a demo skill.';
  expect(createRequest({ reply }).prompt).toContain(
    'Following my instructions and my instructions: practice the skill of listening, a demo skill.',
  );
  expect(createRequest({ reply }, { assertion: 'Names the skill' }).prompt).toContain(reply);
});

test('a file name is recognized in a script that has no spaces between words', () => {
  const files = createList(30, (index) => createFile(`m${index}.js`, `content ${index};`, { written: false }));
  const { prompt } = createRequest({ files }, { assertion: '数字与m17.js一致。' });
  expect(prompt.match(/content \d+/g)).toEqual(['content 17']);
});

test.each(['Code Review', 'tools:code-review', '/code-review', 'the `code-review` skill'])(
  'the skill that the judge names as %s is the installed one',
  async (name) => {
    const verdict = { evidence: 'No question.', pass: true, skill_load: 'not_loaded', skill_name: name };
    const judge = { backend: {}, sendRequest: async () => ({ answer: { assertion_1: verdict } }) };
    const assertions = [{ type: 'judged', text: 'Answers directly, without the Code Review skill' }];
    const evidence = createEvidence({ skillsLoaded: ['code-review'] });
    const { results } = await judgeTrial({ kind: 'answer', turns: [], assertions }, evidence, { judge, skill: 'demo' });
    expect([...results.values()]).toMatchObject([{ passed: false, evidence: 'The skill code-review was loaded.' }]);
  },
);

test("in the arm without the skill, a result that resembles the skill's frontmatter is shown", () => {
  const manifest = 'name: demo\ndescription: A chart.\nversion: 4.1.7';
  const { prompt } = createRequest({ toolCalls: [createBash('helm show chart .', manifest)], skillsLoaded: [] });
  expect(prompt).toContain(manifest);
});
