// One small suite in each format, for a skill named greeter. Each passes a reply of "Hello, Ada", and fails "Bye".
const formatJsonLines = (...values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

export const DIALECTS = {
  'evals.json': {
    'skills/greeter/evals/evals.json': {
      skill_name: 'greeter',
      evals: [{ id: 1, prompt: 'Greet Ada', assertions: ['Greets Ada', { type: 'output_contains', value: 'Hello' }] }],
    },
  },
  'evals.yml': {
    'skills/greeter/evals/evals.yml': 'evals:\n  - prompt: Greet Ada\n    expected_output: A greeting for Ada\n',
  },
  'a bare list': {
    'skills/greeter/test-prompts.json': [
      { task: 'Greet Ada', expectations: [{ assertion: 'Opens well', check: 'regex', pattern: '^hello', flags: 'i' }] },
    ],
  },
  'a list of cases in a mirror tree': {
    'testing/greeter/evals/evals.json': {
      cases: [{ question: 'Greet Ada', expected_behavior: ['Greets Ada'], must_not: ['Says goodbye'] }],
    },
  },
  'one case a file': {
    'skills/greeter/evaluations/ada.json': { name: 'Ada', query: 'Greet Ada', success_criteria: ['Greets Ada'] },
  },
  'a suite for each skill': {
    'evals/evals.json': {
      skills: [
        {
          skill_name: 'greeter',
          evals: [{ messages: [{ role: 'user', content: 'Greet Ada' }], rubric: { manners: 'Greets Ada' } }],
        },
      ],
    },
  },
  'a workspace folder': {
    'greeter-workspace/evals.json': {
      evals: [{ id: 0, name: 'ada', prompt: 'Greet Ada', audience: 'A child', assertions: ['Greets Ada'] }],
    },
  },
  'cases.jsonl': { 'evals/cases.jsonl': formatJsonLines({ id: 'ada', prompt: 'Greet Ada', criteria: ['Greets Ada'] }) },
  waza: {
    'skills/greeter/eval.yaml': 'skill: greeter\ntasks:\n  - tasks/*.yaml\n',
    'skills/greeter/fixtures/guest.txt': 'Ada',
    'skills/greeter/tasks/ada.yaml': `id: ada
inputs:
  prompt: Greet the guest
  files:
    - path: guest.txt
expected:
  output_contains: [hello, ada]
graders:
  - type: text
    config:
      regex_not_match: ["(?i)bye"]
`,
  },
  promptfoo: {
    'evals/promptfooconfig.yaml': `prompts:
  - "{{skill_text}} Request: {{message}}"
defaultTest:
  vars:
    skill_text: file://../skills/greeter/SKILL.md
tests:
  - description: ada
    vars:
      message: Greet Ada
    assert:
      - { type: icontains, value: hello }
      - { type: llm-rubric, value: Greets Ada }
`,
  },
  'dotnet scenarios': {
    'tests/demo/greeter/guest.txt': 'Ada',
    'tests/demo/greeter/eval.yaml': `scenarios:
  - name: ada
    prompt: Greet the guest
    setup:
      copy_test_files: true
    assertions:
      - { type: output_contains, value: hello }
      - { type: file_exists, path: "*.txt" }
    rubric: [Greets Ada]
`,
  },
  vally: {
    'evals/smoke/eval.yaml': `environment:
  skills: [../../skills/greeter]
stimuli:
  - name: ada
    prompt: Greet Ada
    graders:
      - { type: output-contains, config: { substring: hello } }
      - { type: prompt }
    rubric: [Greets Ada]
`,
  },
  skillgrade: {
    'skills/greeter/guest.txt': 'Ada',
    'skills/greeter/eval.yaml': `tasks:
  - name: ada
    instruction: Greet the guest
    workspace:
      - { src: guest.txt, dest: in/guest.txt }
    graders:
      - { type: llm_rubric, rubric: Greets Ada }
`,
  },
  'claude plugin eval, with a case.yaml': {
    'evals/basics/ada/scaffold.sh': "#!/bin/bash\necho 'Ada' > guest.txt\n",
    'evals/basics/ada/case.yaml': `schema_version: "1.1"
name: ada
context:
  scaffold_script: scaffold.sh
execution:
  prompt: Greet the guest
graders:
  - { type: regex, name: hello, pattern: hello, flags: i }
  - { type: regex, name: guest, pattern: Ada, target: { source: file, path: guest.txt } }
`,
  },
  'claude plugin eval, with a prompt.md': {
    'evals/ada/prompt.md': '---\nmax_turns: 3\n---\n\nGreet Ada\n',
    'evals/ada/graders/greets.md': '---\ntype: llm\n---\n\nGreets Ada\n',
  },
};

export const PROMPTS_JSONL = {
  'data/prompts/prompts.jsonl': formatJsonLines(
    { id: 'greeter', input: ['Write it', 'Extend it'], metadata: { cwd: 'tests/js', language: 'typescript' } },
    { id: 'greeter-python', input: ['Write it'], metadata: { cwd: 'tests/py', language: 'python' } },
  ),
};

// Each has "Greet Ada", which should load the skill, and then "Boil an egg", which should not.
export const TRIGGER_DIALECTS = {
  'a trigger set': {
    'skills/greeter/evals/trigger-evals.json': [
      { query: 'Greet Ada', should_trigger: true },
      { query: 'Boil an egg', should_trigger: false },
    ],
  },
  'labelled queries': {
    'skills/greeter/evals/trigger-fixtures.json': {
      queries: [
        { q: 'Greet Ada', expect: 'trigger' },
        { q: 'Boil an egg', expect: 'no-trigger' },
      ],
    },
  },
  'two lists': {
    'evals/trigger_cases.json': { should_trigger: [{ text: 'Greet Ada' }], should_not_trigger: ['Boil an egg'] },
  },
  'lists in a section': {
    'evals/cases/greeter.json': {
      trigger: { positive: [{ prompt: 'Greet Ada' }], negative: [{ prompt: 'Boil an egg' }] },
    },
  },
  'waza triggers': {
    'skills/greeter/trigger_tests.yaml':
      'skill: greeter\nshould_trigger_prompts:\n  - prompt: Greet Ada\nshould_not_trigger_prompts:\n  - prompt: Boil an egg\n',
  },
};
