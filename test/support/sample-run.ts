import * as make from './records.ts';

// A synthetic run record that exercises every section of a report.

const createCall = (name, input, output, failed = false) => ({ name, input: JSON.stringify(input), output, failed });
const createFile = (path, text) => ({ path, bytes: text?.length ?? 20_480, text, cut: false, written: true });

const FAILING_OUTPUT = `TAP version 13
not ok 1 - reports the weather in Oslo
  error: 'The weather service answered 404: no such route /v1/now'
  stack: |-
    request (weather.js:10:27)
    async Test.run (node:internal/test_runner/test:797:9)
ok 2 - rejects a wrong key
# tests 2
# pass 1
# fail 1`;

const createBuildEvidence = (route) => ({
  turns: [
    {
      prompt: 'Using the weather-client skill, write a client and tests that call the real service.',
      reply: 'I wrote weather.js and its tests.',
      toolCalls: [
        createCall(
          'Read',
          { file_path: 'assets/weather.js' },
          `export const current = (city) => get('${route}', city);`,
        ),
        createCall('Write', { file_path: 'weather.js' }, 'File created.'),
        createCall(
          'Bash',
          { command: 'npm test' },
          route === '/v1/now' ? FAILING_OUTPUT : '# pass 2',
          route === '/v1/now',
        ),
      ],
    },
    { prompt: 'Add the forecast endpoint and extend the tests.', reply: 'The forecast is in.', toolCalls: [] },
  ],
  skillsLoaded: ['weather-client'],
  files: [
    createFile('weather.js', `export const current = (city) => get('${route}', city);\n`),
    createFile('logo.png', null),
  ],
  dependencies: { undici: '7.30.5' },
  durationMs: 64_000,
});

const createTrend = (scores, change, overrides = {}) => ({
  scores,
  change,
  beyondNoise: false,
  dropped: false,
  ...overrides,
});

const createBrokenSeedResult = () =>
  make.createSkillResult(
    'weather-client',
    [
      make.createBuildCase(
        'client-with-tests',
        make.createList(3, () =>
          make.createBuildTrial(false, { output: FAILING_OUTPUT, evidence: createBuildEvidence('/v1/now') }),
        ),
        { base: [make.createBuildTrial(true, { evidence: createBuildEvidence('/v1/current') })] },
      ),
      make.createTriggerCase('asks-for-a-client', true, [make.createTriggerTrial(true, ['weather-client'])]),
    ],
    {
      diagnosis: {
        kind: 'this-change',
        summary: "This change broke it: the base branch's version passes the same cases.",
        evidence: ['The base version passed "client-with-tests" in 1 of 1 trials.', 'The reference tests pass.'],
      },
      trend: createTrend([0.92, 0.95, 0.95, 0.9, 0.95], -0.95, {
        beyondNoise: true,
        lastPassed: { at: '2026-12-28T06:00:00.000Z', commit: '9b1e77c0aa', changed: ['skill'] },
      }),
    },
  );

function createCommitMessageResult() {
  const createTrial = (reply, isShort, explainsReason) =>
    make.createAnswerTrial(
      {
        'The subject is imperative': true,
        'The subject has at most 50 characters': isShort,
        'The body says why': explainsReason,
      },
      { evidence: { prompt: 'Write a commit message for retry.diff', reply } },
    );
  const passingTrial = createTrial('Retry uploads after a reset\n\nThe proxy drops idle connections.', true, true);
  const partialTrial = createTrial('Retry uploads after a reset', true, false);
  const without = [
    createTrial('Update upload.js to add retry logic with exponential backoff and jitter', false, false),
  ];
  const cases = [
    make.createAnswerCase('explains-why', [passingTrial, partialTrial, passingTrial], { without }),
    make.createAnswerCase('one-line-fix', [passingTrial, passingTrial], { without }),
    make.createAnswerCase('revert', [passingTrial, passingTrial], { without }),
  ];
  return make.createSkillResult('commit-message', cases, { trend: createTrend([0.8, 0.85, 0.92, 0.89], 0.07) });
}

const createTriggerResult = () =>
  make.createSkillResult('release-notes', [
    make.createTriggerCase(
      'asks-for-notes',
      true,
      make.createList(3, () => make.createTriggerTrial(true, ['release-notes'])),
    ),
    make.createTriggerCase(
      'summarise-commits',
      true,
      make.createList(3, () => make.createTriggerTrial(false, ['commit-message'])),
    ),
    make.createTriggerCase('not-for-recipes', false, [make.createTriggerTrial(true), make.createTriggerTrial(true)]),
    make.createTriggerCase('changelog-typo', false, [
      make.createTriggerTrial(false, ['release-notes']),
      make.createTriggerTrial(true),
    ]),
  ]);

function createCappedResult() {
  const wrongKeyTests = { command: 'npm test', result: 'passed', output: '# pass 2' };
  const trial = make.createBuildTrial(true, { score: 0.84, evidence: { wrongKeyTests } });
  return make.createSkillResult('search-client', [
    make.createBuildCase('search-with-tests', [trial, trial]),
    make.createAnswerCase('from-a-script', [], { skipped: 'Its prompt is built by a script.' }),
  ]);
}

export function createSampleRun(overrides = {}) {
  const warning = {
    level: 'warning',
    in: 'skill',
    file: 'skills/pdf/SKILL.md',
    line: 9,
    message: 'forms.md is missing.',
  };
  const skills = [
    createCommitMessageResult(),
    createBrokenSeedResult(),
    createTriggerResult(),
    createCappedResult(),
    make.createSkillResult('sql-review', [make.createAnswerCase('slow-join', [make.createFaultTrial()])]),
    make.createSkillResult('pdf', undefined, { problems: [warning] }),
  ];
  return make.createRunRecord(skills, overrides);
}
