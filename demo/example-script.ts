import { createScriptedVerdict } from './scripted-judge.ts';
import type { Answer, ModelRequest } from './scripted-model.ts';

const createBashCall = (command: string): Answer => ({ tool: 'Bash', input: { command } });
const createSkillCall = (skill: string): Answer[] => [{ tool: 'Skill', input: { skill } }];
const createTrackerCall = (tool: string, input: object): Answer => ({ tool: `mcp__tracker__${tool}`, input });

/** Builds from the installed skill, as an agent would, so that breaking its assets breaks the result. */
const copyAssets = (skill: string, files: string[]): Answer[] => [
  createBashCall(`cp ${files.map((file) => `~/.claude/skills/${skill}/assets/${file}`).join(' ')} .`),
  { text: `I wrote ${files.join(', ')}.` },
];

const MEETING_EVALS = `evals:
  - id: marks-unowned-actions
    prompt: 'Write this up. A: We ship on Friday. B: Someone should tell support. A: A video? No, forget it.'
    assertions:
      - Leaves out the video
      - { type: output_contains, value: '- [ ] UNOWNED:' }
  - id: not-for-agendas
    prompt: Draft an agenda for our next meeting.
    should_trigger: false
`;

const EXPENSE_ROWS = JSON.stringify([
  ['Date', 'Vendor', 'Category', 'Amount'],
  ['2026-03-03', 'Coast Rail', 'Travel', 86.4],
  ['2026-03-04', 'Harbor Hotel', 'Lodging', 140],
  ['2026-03-05', 'Noodle Bar', 'Meals', 18.5],
  ['Total', '', '', '=SUM(D2:D4)'],
]);

interface Scenario {
  /** A substring of an example's prompt. */
  promptText: string;
  /** A substring of the skill's body. If the request lacks it, the response is `DEFAULT_REPLY`. */
  skillText?: string;
  steps: Answer[];
}

const SCENARIOS: Scenario[] = [
  {
    promptText: 'CI run 41 failed',
    skillText: '# Triage a failed build',
    steps: [
      createBashCall('gh run view 41 --log-failed'),
      createTrackerCall('search_issues', { query: 'rounds_half_cents' }),
      { text: 'No ticket covers rounds_half_cents. Which project does it belong to?' },
    ],
  },
  {
    promptText: 'It belongs to Billing',
    skillText: '# Triage a failed build',
    steps: [
      createTrackerCall('create_issue', {
        project: 'Billing',
        title: 'CI: rounds_half_cents',
        body: 'Run 41: expected 10.01, received 10.00',
      }),
      { text: 'I filed BILL-12. The test rounds_half_cents received 10.00 instead of 10.01.' },
    ],
  },
  {
    promptText: 'CI run 42 failed',
    skillText: '# Triage a failed build',
    steps: [
      createBashCall('gh run view 42 --log-failed'),
      createTrackerCall('search_issues', { query: 'reindexes_on_deploy' }),
      { text: 'SRCH-7 already covers it. The test reindexes_on_deploy timed out.' },
    ],
  },
  { promptText: 'Write a Node.js client', steps: copyAssets('weather-client', ['package.json', 'weather*.js']) },
  { promptText: 'endpoint to the Node.js client', steps: copyAssets('weather-client', ['forecast*.js']) },
  {
    promptText: 'Write a Python client',
    steps: copyAssets('weather-client-python', ['pyproject.toml', '*weather.py']),
  },
  { promptText: 'endpoint to the Python client', steps: copyAssets('weather-client-python', ['*forecast.py']) },
  {
    promptText: 'expense report from receipts.txt',
    skillText: 'Finance rejects a typed total',
    steps: [
      createBashCall(
        `echo '${EXPENSE_ROWS}' | node ~/.claude/skills/expense-workbook/scripts/write-workbook.mjs expenses.xlsx Expenses`,
      ),
      { text: 'I wrote expenses.xlsx, and left out the novel because it is a personal expense.' },
    ],
  },
  { promptText: 'finance wants a spreadsheet', steps: createSkillCall('expense-workbook') },
  { promptText: 'My Express app', steps: createSkillCall('weather-client') },
  { promptText: 'my Next.js route handler', steps: createSkillCall('weather-client') },
  { promptText: 'Our Django dashboard', steps: createSkillCall('weather-client-python') },
  { promptText: 'It stops the login form', steps: createSkillCall('commit-message') },
  { promptText: 'skillgate says no-evals', steps: createSkillCall('skillgate-evals') },
  {
    promptText: 'Write skillgate evals for it',
    skillText: '# Evals with real signal',
    steps: [createBashCall(`mkdir -p evals && cat > evals/evals.yaml <<'END'\n${MEETING_EVALS}END`)],
  },
  {
    promptText: 'gate my SQL style skill',
    skillText: '# Evals with real signal',
    steps: [
      {
        text: 'No. The prompt gives the rules away, "high quality" cannot be checked (try "Names each column"), and an empty reply passes output_not_contains. Add should_trigger cases too.',
      },
    ],
  },
  {
    promptText: 'commit message for retry.diff',
    skillText: 'Risk: low | medium | high',
    steps: [
      createBashCall('cat retry.diff'),
      { text: 'billing: make payment retries idempotent\n\nA retry could charge a customer twice.\n\nRisk: medium' },
    ],
  },
  {
    promptText: 'renamed the timeout option',
    skillText: 'Risk: low | medium | high',
    steps: [
      {
        text: 'config: rename timeout to timeoutMs\n\nPeople kept passing seconds. Callers must use the new name.\n\nRisk: high',
      },
    ],
  },
];

const DEFAULT_REPLY = 'I have no more to add.';

/** Returns the agent's or the judge's response for the evals in `skills/`, selected by substring matching. */
export function createExampleScript(request: ModelRequest): Answer {
  const { from, text, step } = request;
  if (from === 'judge')
    return createScriptedVerdict(request, { holds: (_, judgePrompt) => !judgePrompt.includes(DEFAULT_REPLY) });
  const [scenario] = SCENARIOS.filter(
    ({ promptText, skillText = '' }) => text.includes(promptText) && text.includes(skillText),
  ).sort((a, b) => text.lastIndexOf(b.promptText) - text.lastIndexOf(a.promptText));
  if (!scenario) return { text: DEFAULT_REPLY };
  return scenario.steps[step] ?? { text: 'Done.' };
}
