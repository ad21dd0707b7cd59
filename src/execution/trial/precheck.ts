import { ASSERTION_TRAITS } from '../../catalog/assertions/assertion.ts';
import { evaluateAssertion, getAssertionId } from '../../catalog/assertions/evaluate.ts';
import { selectDirectories } from '../../catalog/assertions/file-assertions.ts';
import {
  IncompleteEvidenceError,
  type ObservedEvidence,
  type TypedAssertion,
} from '../../catalog/assertions/outcome.ts';
import { PathPattern } from '../../catalog/assertions/path-pattern.ts';
import type { Case } from '../../catalog/evals/case.ts';
import { FaultError } from '../../core/errors.ts';
import { hashJson } from '../../core/hash.ts';
import { isWithin } from '../../core/paths.ts';
import { REDACTION } from '../../record/evidence-limits.ts';
import type { Evidence, Precheck } from '../../record/trial.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { searchDirectories } from '../sandbox/workspace/collect.ts';

// A precheck is the result of a typed assertion on data that the stored evidence does not keep.

const getTypedAssertions = (evalCase: Case) =>
  evalCase.kind === 'trigger' ? [] : evalCase.assertions.filter((assertion) => assertion.type !== 'judged');

function runPrecheck(assertion: TypedAssertion, observed: ObservedEvidence): Precheck[] {
  const id = getAssertionId(assertion);
  try {
    const { passed, evidence } = evaluateAssertion(assertion, observed);
    return [{ id, passed, evidence }];
  } catch (error) {
    if (!(error instanceof FaultError)) throw error;
    return error instanceof IncompleteEvidenceError ? [] : [{ id, fault: error.fault }];
  }
}

/** Decides the file assertions of `evalCase` that apply to `evidence.unlistedDirectories`, while `sandbox` exists. */
export async function precheckUnlistedFiles(sandbox: Sandbox, evalCase: Case, evidence: Evidence): Promise<void> {
  for (const assertion of getTypedAssertions(evalCase)) {
    if (!('path' in assertion)) continue;
    const directories = selectDirectories(assertion, evidence.unlistedDirectories);
    if (directories.length === 0) continue;
    const needsContent = ASSERTION_TRAITS[assertion.type].target === 'fileContent';
    const matchedFiles = await searchDirectories(sandbox, directories, new PathPattern(assertion.path), needsContent);
    const listedFiles = evidence.files.filter(
      ({ path }) => !directories.some((directory) => isWithin(path, directory)),
    );
    const observed = {
      ...evidence,
      files: [...listedFiles, ...matchedFiles],
      unlistedDirectories: [],
      isUnredacted: true,
    };
    evidence.prechecks = [...(evidence.prechecks ?? []), ...runPrecheck(assertion, observed)];
  }
}

/** Identifies the prompts and the test command of `evalCase`, which a redaction can change in its evidence. */
export const getTaskDigest = (evalCase: Case) =>
  hashJson([evalCase.turns, evalCase.kind === 'build' && evalCase.test.command]);

/**
 * Applies `redact` to `evidence`. If the result has a redaction, the typed assertions of `evalCase` are first decided on
 * the text as it was. `isUnredacted` is false for evidence that has been stored before.
 */
export function redactEvidence(
  evidence: Evidence,
  evalCase: Case,
  { redact, isUnredacted }: { redact: <T>(value: T) => T; isUnredacted: boolean },
): Evidence {
  const redacted = redact(evidence);
  if (!REDACTION.test(JSON.stringify(redacted))) return redacted;
  // A check quotes the tail of a command's output, and a secret that is cut there could no longer be redacted.
  const commands = evidence.commands.map((run, index) => ({ ...run, output: redacted.commands[index]?.output ?? '' }));
  const observed = { ...evidence, commands, isUnredacted };
  const prechecks = getTypedAssertions(evalCase).flatMap((assertion) => runPrecheck(assertion, observed));
  return { ...redacted, prechecks: redact(prechecks), taskDigest: getTaskDigest(evalCase) };
}
