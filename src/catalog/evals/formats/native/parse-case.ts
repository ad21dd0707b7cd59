import { posix } from 'node:path';
import { readText } from '../../parser/document.ts';
import { type DocumentNode, isMapping } from '../../parser/node.ts';
import { createJudgedAssertion, createSearchAssertion, isNegative } from '../assertion-builders.ts';
import { type ParseContext, type ParsedAssertion, type ParsedCase, type ParsedInput, readInputs } from '../format.ts';
import { isAssertionKey, readAssertion } from '../parse-assertion.ts';
import { describeUnsupportedKeys, findUnsupportedKeys, type SupportedKeys } from '../supported-keys.ts';
import { applyDefaults, type CaseDefaults } from './defaults.ts';
import { caseSchema, type RawCase } from './schema.ts';
import { NO_SKILL, readTriggerLabel } from './triggers.ts';

const createPrefixedReader = (firstPart: string) => (item: DocumentNode) =>
  readAssertion(item).map((grader) =>
    grader.type === 'judged' ? createJudgedAssertion(`${firstPart}: ${grader.text}`) : grader,
  );
const readAvoidance = createPrefixedReader('Avoids this');

/** A list, one assertion, or sentences under headings: `{ must: […], must_not: […] }`, `{ tone: Is kind }`. */
function readList(list: DocumentNode, gradedOutput?: string): ParsedAssertion[] {
  const { members } = list;
  const isGrouped =
    members.some(({ key }) => !isAssertionKey(key)) &&
    !list.get('type', 'text').present &&
    members.every((group) => group.items.every(({ value }) => typeof value === 'string'));
  if (!isGrouped) return list.items.flatMap((item) => readAssertion(item, { gradedOutput }));
  return members.flatMap(({ key, items }) =>
    items.flatMap(isNegative(key) ? readAvoidance : createPrefixedReader(key)),
  );
}

function readGraders(node: DocumentNode, raw: RawCase): ParsedAssertion[] {
  const gradedOutput = node.get('graded_output').texts.find((name) => !/reply|response|final|transcript/.test(name));
  const items = (field: Parameters<RawCase['at']>[0]) => raw.at(field).flatMap((list) => list.items);
  return [
    ...raw.at('assertions').flatMap((list) => readList(list, gradedOutput)),
    ...items('must_include').flatMap(createPrefixedReader('Includes this')),
    ...items('must_not').flatMap(readAvoidance),
    ...items('must_contain').flatMap((item) => createSearchAssertion(item, { values: item.texts })),
    ...items('must_not_contain').flatMap((item) => createSearchAssertion(item, { values: item.texts, not: true })),
  ];
}

/** If the case also has a prompt, these keys hold the later turns. */
const LATER_TURNS = ['turns', 'prompts'];

const isUserTurn = (turn: DocumentNode) => [undefined, 'user'].includes(turn.get('role').texts[0]);

function readTurnText(turn: DocumentNode): string {
  const inner = isMapping(turn.value) ? turn.get('content', 'prompt', 'user', 'query', 'input', 'text') : turn;
  if (typeof inner.value !== 'string' && typeof inner.value !== 'number')
    throw turn.createError('A prompt is text, or a list of texts. Correct it; in YAML, put quotes around it.');
  if (!String(inner.value).trim()) throw turn.createError('The prompt is empty. Write it.');
  return String(inner.value);
}

function readPromptFile(node: DocumentNode, raw: string, { tree, claim }: ParseContext): string {
  const candidatePaths = ['..', '../..'].map((base) => posix.join(node.file, base, raw));
  const file = candidatePaths.find((candidatePath) => tree.has(candidatePath));
  if (!file) throw node.createError(`The prompt file ${raw} does not exist. Add it, or correct the path.`);
  claim(file);
  return readText(tree, file);
}

/** Collects the user's messages from the prompt keys and the follow-up keys. */
function readTurns(node: DocumentNode, raw: RawCase, context: ParseContext): { turns: string[]; skipped?: string } {
  const [first, ...others] = raw.at('prompt');
  if (!first && !raw.prompt_file) throw node.createError('"prompt" is missing. Add it.');
  const later = [
    ...others.filter(({ key, value }) => LATER_TURNS.includes(key) && Array.isArray(value)),
    ...raw.at('follow_ups'),
  ];
  const [own, more] = [first?.items ?? [], later.flatMap((list) => list.items)];
  const firstPart = first
    ? own.filter(isUserTurn).map(readTurnText)
    : [readPromptFile(node, raw.prompt_file ?? '', context)];
  if (firstPart.length === 0) throw node.createError('The prompt is empty. Write it.');
  // { prompt: Shorten this, input: the text to shorten }
  const inputText = others.find(({ key, value }) => key === 'input' && typeof value === 'string')?.texts[0];
  if (inputText && !firstPart[0]?.includes(inputText)) firstPart[0] += `\n\n${inputText}`;
  const laterTurns = more.filter(isUserTurn).map(readTurnText);
  return {
    turns: laterTurns[0] === firstPart[0] ? laterTurns : [...firstPart, ...laterTurns],
    skipped: [...own, ...more].every(isUserTurn)
      ? undefined
      : "Its conversation has messages that are not the user's. Keep only the user's turns.",
  };
}

const TEST_COMMAND = /^(npm|pnpm|bun|uv|node|pytest|python3?|go|cargo|make)\b/;

const isProse = (command: string) => /^(\p{Lu}\p{Ll}*|\p{Lo}+)[ ,，]/u.test(command);

/** Whether `node` describes a whole workspace, as in `fixture: { dir: template, setup: [git init] }`. */
const isWorkspaceFixture = (node: DocumentNode) => isMapping(node.value) && node.get('dir', 'setup').present;

const FIXTURE_KEYS: SupportedKeys = { supported: ['dir', 'setup'], ignored: ['teardown', 'description'] };

const listFixtures = (raw: RawCase) => raw.at('files').filter(isWorkspaceFixture);

function readFiles(node: DocumentNode): ParsedInput[] {
  return isWorkspaceFixture(node)
    ? node.get('dir').texts.map((from) => ({ at: node, from, to: '.' }))
    : readInputs(node);
}

const listSetupNodes = (raw: RawCase) => [
  ...listFixtures(raw).map((fixture) => fixture.get('setup')),
  ...raw.at('setup').slice(0, 1),
];

function findSkipReason(node: DocumentNode, raw: RawCase): string | undefined {
  const commands = listSetupNodes(raw).flatMap((setup) => setup.items);
  if (node.get('skip', 'disabled').value === true || node.get('enabled').value === false) return 'It is switched off.';
  if (commands.some(({ value }) => typeof value !== 'string' || isProse(value)) || isProse(raw.test ?? ''))
    return 'Its setup or test is a description, not a shell command. Write the command.';
  if (!raw.test && raw.at('test_files')[0]?.items.length)
    return 'It has test_files, but no command to run them. Add "test".';
  return describeUnsupportedKeys(listFixtures(raw).flatMap((fixture) => findUnsupportedKeys(fixture, FIXTURE_KEYS)));
}

/** What a case inherits from the file and the suites that contain it. */
export interface CaseScope {
  skills: string[];
  defaults: CaseDefaults;
}

/** The part of a case that describes the environment of its trials. */
function readEnvironment(raw: RawCase) {
  return {
    inputs: raw.at('files').flatMap(readFiles),
    setup:
      listSetupNodes(raw)
        .flatMap(({ texts }) => texts)
        .join(' &&\n') || undefined,
    secrets: raw.secrets,
    tools: raw.tools,
    mcpServers: raw.mcp_servers,
    workspace: raw.workspace,
    env: raw.env,
    user: raw.user,
    commandMocks: raw.command_mocks,
    mcpMocks: raw.mcp_mocks,
  } satisfies Partial<ParsedCase>;
}

/** Gives a case from a list of trigger prompts the environment that `defaults` describe. */
export function addDefaultEnvironment(parsedCase: ParsedCase, defaults: CaseDefaults): ParsedCase {
  const raw = applyDefaults(parsedCase.at, { at: () => [] }, defaults, true);
  return { ...parsedCase, ...readEnvironment(raw), draft: raw.draft, skipped: findSkipReason(parsedCase.at, raw) };
}

export function readCase(
  caseNode: DocumentNode,
  position: number | string,
  { skills, defaults }: CaseScope,
  context: ParseContext,
): ParsedCase {
  const ownFields = caseNode.read(caseSchema);
  const triggerLabel = ownFields.should_trigger ?? readTriggerLabel(caseNode);
  const [expectedSkill] = caseNode.get('expected_skill').texts.filter((name) => !NO_SKILL.test(name));
  const raw = applyDefaults(caseNode, ownFields, defaults, (triggerLabel ?? expectedSkill) !== undefined);
  const { turns, skipped } = readTurns(caseNode, raw, context);
  if (TEST_COMMAND.test(caseNode.get('tests').texts[0] ?? '') && !raw.test)
    throw caseNode.get('tests').createError('Unknown key "tests". Did you mean "test"?');
  const [expected] = raw.at('expected_output');
  const ownSkills = raw.at('skill_name').flatMap((node) => node.texts);
  const isGraded = (raw.assertions ?? raw.expected_output ?? raw.test) !== undefined;
  const shouldTrigger = triggerLabel ?? raw.should_trigger;
  return {
    at: caseNode,
    id: raw.id ?? raw.name ?? `${shouldTrigger === undefined ? '' : 'trigger-'}${position}`,
    name: raw.name,
    // The skill that a graded case routes to owns it only if the file names no other.
    skills:
      expectedSkill && isGraded
        ? [...ownSkills.filter((name) => name !== expectedSkill), ...skills, expectedSkill]
        : [...ownSkills, ...skills],
    turns,
    ...readEnvironment(raw),
    graders: readGraders(caseNode, raw),
    expected:
      (isMapping(expected?.value) ? JSON.stringify(expected.value) : expected?.texts.join('\n').trim()) || undefined,
    notes: [raw.audience && `Audience: ${raw.audience}`, raw.context && `Context: ${raw.context}`]
      .filter(Boolean)
      .join('\n'),
    load: raw.load,
    shouldTrigger,
    expectedSkill,
    optionalSkills: caseNode.get('skills').texts,
    test: raw.test ? { command: raw.test, cwd: raw.test_cwd, inputs: readInputs(raw.at('test_files')[0]) } : undefined,
    wrongKeyCheck: raw.wrong_key_check,
    draft: raw.draft,
    skipped: skipped ?? findSkipReason(caseNode, raw),
  };
}

/** Whether `at` has a prompt key and a grading key. Misspelled keys count. */
export function isCase(node: DocumentNode): boolean {
  const fields = node.members.map(({ key }) => {
    const keyInfo = caseSchema.classifyKey(key);
    return keyInfo.field ?? caseSchema.classifyKey(keyInfo.typoOf ?? '').field ?? '';
  });
  return (
    fields.some((field) => field.startsWith('prompt')) &&
    (fields.some((field) => /^(assertions|expected_output|should_trigger|test|must_.*)$/.test(field)) ||
      node.get('expected_skill').present ||
      readTriggerLabel(node) !== undefined)
  );
}
