import { isEvalFileName } from '../../discover.ts';
import { createMappingSchema, unknownSchema } from '../../parser/mapping-schema.ts';
import { type DocumentNode, EvalParseError, isMapping } from '../../parser/node.ts';
import type { EvalFormat, ParseContext, ParsedCase } from '../format.ts';
import { readDefaults } from './defaults.ts';
import { addDefaultEnvironment, type CaseScope, isCase, readCase } from './parse-case.ts';
import { SKILL } from './schema.ts';
import { isTriggerList, readTriggerLists } from './triggers.ts';

const CASE_LIST_ALIASES = [
  'cases',
  'output_evals',
  'test_cases',
  'evaluations',
  'eval_cases',
  'tests',
  'scenarios',
  'tasks',
  'queries',
  'prompts',
  'trigger_evals',
  'trigger_tests',
  'triggers',
];
const fileSchema = createMappingSchema(
  { evals: unknownSchema, skill_name: unknownSchema },
  { evals: CASE_LIST_ALIASES, skill_name: SKILL },
  ['eval', 'trigger', 'test', 'task', 'prompt', 'scenario', 'evaluation', 'evaluator', 'evaluators'],
);

/** Unless the file has the name of an eval file, a list needs at least one item with a grading key. */
const isCaseList = (list: DocumentNode) =>
  Array.isArray(list.value) &&
  (list.items.some(isCase) || (isEvalFileName(list.file) && list.items.every(({ value }) => isMapping(value))));

const isSuite = (node: DocumentNode) => Array.isArray(node.get('evals', 'cases').value) && !isCase(node);
const containsCases = (group: DocumentNode) =>
  [...group.items, ...group.members].some((node) => isCase(node) || isSuite(node));

const ADDITIONAL_LIST_KEY =
  /^(?!.*(deprecated|disabled|retired|archived|removed|skipped)).+_(evals|cases|tests|scenarios)$/;

/** The parts of a file that hold cases, each with the skill that its key may name. */
function findCaseGroups(root: DocumentNode): { group: DocumentNode; hint?: string }[] {
  const isListed = (group: DocumentNode) => {
    const keyInfo = fileSchema.classifyKey(group.key);
    if (group.key === 'evals' && Array.isArray(group.value)) return true;
    if (ADDITIONAL_LIST_KEY.test(group.key) && containsCases(group)) return true;
    return (
      (keyInfo.field === undefined ? keyInfo.typoOf : keyInfo.field === 'evals') &&
      (isCaseList(group) || containsCases(group))
    );
  };
  const others = root.members.filter((group) => !isTriggerList(group));
  const listed = others.filter(isListed);
  if (listed.length > 0 || !isEvalFileName(root.file)) return listed.map((group) => ({ group }));
  return others.filter(containsCases).map((group) => ({ group, hint: group.key === 'skills' ? undefined : group.key }));
}

/** Reads `group`, which is a list or a mapping by id, of cases or of suites. */
function readGroup(group: DocumentNode, scope: CaseScope, context: ParseContext): (ParsedCase | EvalParseError)[] {
  if (!isMapping(group.value) || isCase(group) || isSuite(group)) {
    return group.getItems((item, index) =>
      isSuite(item) ? readSuite(item, scope, context) : readCase(item, index + 1, scope, context),
    );
  }
  return group.members.flatMap((node) =>
    isSuite(node) || Array.isArray(node.value)
      ? readGroup(node, { ...scope, skills: [node.key, ...scope.skills] }, context)
      : node.getItems((item) => readCase(item, node.key, scope, context)),
  );
}

function readSuite(root: DocumentNode, outer: CaseScope, context: ParseContext): (ParsedCase | EvalParseError)[] {
  const skillNodes = root.read(fileSchema).at('skill_name');
  const skills = [...skillNodes.flatMap((node) => node.texts), ...outer.skills];
  const defaults = readDefaults(root, outer.defaults);
  return [
    ...findCaseGroups(root).flatMap(({ group, hint }) =>
      readGroup(group, { skills: hint ? [...skills, hint] : skills, defaults }, context),
    ),
    ...readTriggerLists(root, skills).map((item) =>
      item instanceof EvalParseError ? item : addDefaultEnvironment(item, defaults),
    ),
  ];
}

/** The native format and its variants: a bare list, JSON Lines, a single case, several suites, and trigger sets. */
export const evalsJson: EvalFormat = {
  matches: (root) =>
    isCaseList(root) || findCaseGroups(root).length > 0 || isCase(root) || readTriggerLists(root, []).length > 0,
  read(root, context) {
    const scope: CaseScope = { skills: [], defaults: {} };
    if (isCaseList(root) || (isCase(root) && !root.get('evals').present)) return readGroup(root, scope, context);
    return isMapping(root.value) ? readSuite(root, scope, context) : readTriggerLists(root, []);
  },
};
