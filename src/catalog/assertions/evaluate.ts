import { hash } from 'node:crypto';
import { FaultError } from '../../core/errors.ts';
import { OMISSION_MARKER } from '../../core/text.ts';
import type { AssertionResult, TestRun } from '../../record/trial.ts';
import { ASSERTION_TRAITS, type ToolCalls } from './assertion.ts';
import { checkFileContent, checkFileExists } from './file-assertions.ts';
import { checkLimit } from './limits.ts';
import {
  type AssertionOutcome,
  type ObservedEvidence,
  requireUnredacted,
  searchTexts,
  type TypedAssertion,
} from './outcome.ts';
import { findFirstMatch } from './pattern.ts';

const OUTPUT_TAIL = 500;

/** Claude Code adds the plugin's name to the tools of a plugin's MCP server, but not to those of a mock that replaces it. */
const normalizeToolName = (name: string) => name.toLowerCase().replace(/^mcp__plugin_[^_]+_(?!_)/, 'mcp__');

/** Whether `expectedName` names the tool `recordedName`. Evals for Copilot CLI write an MCP tool as SERVER-TOOL. */
function isSameTool(recordedName: string, expectedName: string): boolean {
  const name = normalizeToolName(recordedName);
  return [name, name.replace(/^mcp__(.+?)__/, '$1-')].includes(normalizeToolName(expectedName));
}

/** The indexes of the matching calls in the trial's sequence of tool calls. */
function findCallIndexes(assertion: TypedAssertion, { value, input }: ToolCalls, observed: ObservedEvidence): number[] {
  return observed.turns
    .flatMap((turn) => turn.toolCalls)
    .flatMap((call, index) => {
      if (value !== '*') requireUnredacted(assertion, [call.name], observed);
      if (value !== '*' && !isSameTool(call.name, value)) return [];
      if (input === undefined) return [index];
      requireUnredacted(assertion, [call.input], observed);
      return findFirstMatch(input, [call.input]) === 0 ? [index] : [];
    });
}

function checkCommand(
  assertion: Extract<TypedAssertion, { type: 'command_succeeds' }>,
  { result, output }: TestRun,
  observed: ObservedEvidence,
): AssertionOutcome {
  const createOutcome = (passed: boolean, summary: string): AssertionOutcome => [
    passed,
    `${summary} ${output.slice(-OUTPUT_TAIL)}`.trim(),
  ];
  for (const { pattern, isExpected } of result === 'passed' ? (assertion.outputPatterns ?? []) : []) {
    requireUnredacted(assertion, [output], observed);
    const isFound = findFirstMatch(pattern, [output]) === 0;
    if (!isFound && output.includes(OMISSION_MARKER)) {
      throw new FaultError({
        kind: 'evals',
        cause: `The assertion "${assertion.text}" cannot be decided, because its command printed more than a trial keeps.`,
        remedy: 'Make the command print less, for example with a quiet option or with grep.',
      });
    }
    if (isFound !== isExpected)
      return createOutcome(false, `The command's output ${isFound ? 'matches' : 'does not match'} /${pattern}/.`);
  }
  return createOutcome(result === 'passed', `The command ${result}.`);
}

function computeOutcome(assertion: TypedAssertion, observed: ObservedEvidence): AssertionOutcome {
  const { negated = false } = ASSERTION_TRAITS[assertion.type];
  switch (assertion.type) {
    case 'output_contains':
    case 'output_not_contains':
    case 'output_matches':
    case 'output_not_matches': {
      const { index, found, absent } = searchTexts(assertion, [observed.turns.at(-1)?.reply ?? ''], observed);
      return index < 0 ? [negated, `The reply ${absent}.`] : [!negated, `The reply ${found}.`];
    }
    case 'file_exists':
    case 'file_not_exists':
      return checkFileExists(assertion, observed);
    case 'file_contains':
    case 'file_not_contains':
    case 'file_matches':
    case 'file_not_matches':
      return checkFileContent(assertion, observed);
    case 'command_succeeds': {
      const run = observed.commands.find(({ command }) => command === assertion.value);
      if (run) return checkCommand(assertion, run, observed);
      const commands = observed.commands.map(({ command }) => command);
      requireUnredacted(assertion, commands, observed);
      return [false, 'The command was not run.'];
    }
    case 'tool_used': {
      const { length } = findCallIndexes(assertion, assertion, observed);
      const { max = Infinity, min = Math.min(1, max) } = assertion;
      return [length >= min && length <= max, `Matching tool calls: ${length}.`];
    }
    case 'tool_order': {
      const [before] = findCallIndexes(assertion, assertion.before, observed);
      const [after] = findCallIndexes(assertion, assertion.after, observed);
      if (before === undefined) return [false, `${assertion.before.value} was not called.`];
      if (after === undefined) return [false, `${assertion.after.value} was not called.`];
      return [before < after, `They were first made as tool calls ${before + 1} and ${after + 1}.`];
    }
    case 'skill_loaded':
    case 'skill_not_loaded': {
      const { skillsLoaded, skillName } = observed;
      if (skillsLoaded === null) {
        throw new FaultError({
          kind: 'agent',
          cause: 'A case checks whether the skill was loaded, which this agent does not report.',
          remedy: 'Run it with an agent that does, such as claude, or choose other cases with --case.',
        });
      }
      if (assertion.skills) {
        const sibling = assertion.skills.find((name) => skillsLoaded.includes(name));
        if (sibling) return [!negated, `The skill ${sibling} was loaded.`];
        return [negated, `The skill ${assertion.skills.join(' or ')} was not loaded.`];
      }
      // A trial that records no skillName had no other skill installed.
      const isLoaded = skillName === undefined ? skillsLoaded.length > 0 : skillsLoaded.includes(skillName);
      return isLoaded ? [!negated, 'The skill was loaded.'] : [negated, 'The skill was not loaded.'];
    }
    case 'mock_calls': {
      const { value, expectedCount, unmatchedOnly } = assertion;
      const calls = (observed.mockCalls ?? []).filter(
        ({ call, matched }) => call.split(' ', 1)[0] === value && !(unmatchedOnly && matched),
      );
      const description = unmatchedOnly ? `Calls of ${value} that no mock answered` : `Calls of ${value}`;
      return [calls.length === expectedCount, `${description}: ${calls.length}.`];
    }
    default:
      return checkLimit(assertion, observed);
  }
}

/** Identifies what an assertion checks, whatever its `text`. */
export function getAssertionId({ text, ...condition }: TypedAssertion): string {
  return hash('sha256', JSON.stringify(condition)).slice(0, 16);
}

/** Decides a typed assertion. Throws a FaultError where the evidence allows neither a pass nor a fail. */
export function evaluateAssertion(assertion: TypedAssertion, observed: ObservedEvidence): AssertionResult {
  const precheck = observed.prechecks?.find(({ id }) => id === getAssertionId(assertion));
  if (precheck && 'fault' in precheck) throw new FaultError(precheck.fault);
  const [passed, evidence] = precheck ? [precheck.passed, precheck.evidence] : computeOutcome(assertion, observed);
  return { text: assertion.text, by: 'code', passed, evidence };
}
