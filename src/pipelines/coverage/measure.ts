import { hashFiles } from '../../catalog/digest.ts';
import { findFirstError } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { createTemporaryDirectory, removeTree } from '../../core/temporary-directory.ts';
import { formatCode, formatList } from '../../core/text.ts';
import type { CoverageRecord, SectionCoverage, SkillCoverage } from '../../record/coverage.ts';
import { assertUsableCacheDirectory } from '../../record/output-directory.ts';
import { formatDiagnostic } from '../../record/queries.ts';
import { formatAgentLabel } from '../../report/format.ts';
import { classifySection } from '../../scoring/verdict/coverage/classify.ts';
import { SOUGHT_DROP } from '../../scoring/verdict/coverage/search.ts';
import type { RunContext } from '../run/context.ts';
import { findBudgetFault, limitConcurrency } from '../run/estimate.ts';
import type { RunRequest } from '../run/request.ts';
import { type CoveragePlan, createCoverageContext, estimateCases, planCoverage } from './plan.ts';
import { type CaseSearchResult, searchCase } from './search-case.ts';
import type { Section } from './sections.ts';

type CaseResults = Map<string, CaseSearchResult>;

const formatCaseIds = (caseIds: string[]) => formatList(caseIds.map(formatCode));

/** Searches every runnable case, under every agent. `budgetFault` prevents all trials. */
async function searchSkill(run: RunContext, plan: CoveragePlan, budgetFault?: Fault): Promise<CaseResults> {
  const error = findFirstError(plan.skill);
  const readFault: Fault | undefined = error && { kind: 'evals', cause: formatDiagnostic(error), remedy: '' };
  const createInterruptedResult = (fault?: Fault): CaseSearchResult => ({
    outcome: 'interrupted',
    findings: new Map(),
    trials: [],
    fault,
  });
  if (readFault) return new Map([['', createInterruptedResult(readFault)]]);
  const searches = plan.skillPlans.flatMap(({ casePlans, target, fault = budgetFault }) =>
    casePlans
      .filter((casePlan) => casePlan.case.skipped === undefined)
      .map(async ({ case: { id }, arms }) => {
        const label = plan.skillPlans.length > 1 ? `${id} on ${formatAgentLabel(target.info)}` : id;
        const result =
          arms.skill && !fault
            ? await searchCase(run, plan, arms.skill, arms['no-skill'])
            : createInterruptedResult(fault);
        return [label, result] as const;
      }),
  );
  return new Map(await Promise.all(searches));
}

function explainInconclusive(caseIds: string[], results: CaseResults, partner?: Section): string {
  if (partner) {
    return `It says the same as ${formatCode(partner.heading)} (${partner.source.file}:${partner.line}). Either can go, but ${formatCaseIds(caseIds)} got worse without both.`;
  }
  const outcomes = caseIds.map((caseId) => results.get(caseId)?.outcome);
  if (outcomes.includes('interrupted')) return 'A fault stopped the trials.';
  if (outcomes.includes('failing')) return 'No case does well with the intact skill.';
  return `The trials of ${formatCaseIds(caseIds)} neither show a drop nor rule one out.`;
}

function getSkillNotes({ skillPlans }: CoveragePlan, results: CaseResults): string[] {
  const getCaseIds = (outcome: CaseSearchResult['outcome']) =>
    [...results].filter(([, result]) => result.outcome === outcome).map(([caseId]) => caseId);
  const skippedIds = skillPlans.flatMap(({ casePlans }) =>
    casePlans.flatMap(({ case: { id, skipped } }) => (skipped === undefined ? [] : id)),
  );
  const notes = {
    'These cases do as well without the skill, so they guard nothing': getCaseIds('holds'),
    [`These cases score below ${SOUGHT_DROP} with the intact skill, so they guard nothing`]: getCaseIds('failing'),
    'These cases are skipped, so they guard nothing': [...new Set(skippedIds)],
  };
  return [
    ...(results.size === 0 ? ['The skill has no answer case or build case that can run.'] : []),
    ...Object.entries(notes).flatMap(([note, caseIds]) =>
      caseIds.length > 0 ? `${note}: ${formatCaseIds(caseIds)}.` : [],
    ),
  ];
}

function summarizeSkill(root: string, plan: CoveragePlan, results: CaseResults): SkillCoverage {
  const { skill, changedLines } = plan;
  const sections = plan.sections.map((section): SectionCoverage => {
    const { source, line, endLine, heading } = section;
    const result = classifySection(section, results);
    return {
      file: source.file,
      line,
      endLine,
      heading,
      status: result.status,
      cases: result.status === 'covered' ? result.cases : [],
      reason: result.status === 'inconclusive' ? explainInconclusive(result.cases, results, result.partner) : undefined,
      changedLines: changedLines?.get(section),
    };
  });
  const trials = [...results.values()].flatMap((result) => result.trials);
  return {
    name: skill.name,
    path: skill.path,
    digest: hashFiles(root, skill.files),
    sections,
    files: [...new Set(plan.sections.map(({ source }) => source))].map(({ file, text }) => ({ file, text })),
    notes: getSkillNotes(plan, results),
    trials: trials.length,
    cachedTrials: trials.filter(({ cached }) => cached).length,
  };
}

/** Finds out which sections of the selected skills their evals guard. A fault leaves sections `inconclusive`. */
export async function measureCoverage(request: RunRequest): Promise<CoverageRecord> {
  if (request.cacheDir && request.settings['cache-dir']) assertUsableCacheDirectory(request.root, request.cacheDir);
  // The coverage record refers to no trial, so the trials are kept in the cache alone.
  const trialsDirectory = createTemporaryDirectory();
  const run = createCoverageContext({ ...request, out: trialsDirectory });
  const { runtime } = run;
  try {
    const plans = await planCoverage(run);
    const planned = plans.flatMap((plan) => estimateCases(run, plan));
    const budgetFault = findBudgetFault(planned, runtime.maxUsd);
    limitConcurrency(runtime, planned);
    const searches = await Promise.all(
      plans.map(async (plan) => ({ plan, results: await searchSkill(run, plan, budgetFault) })),
    );
    return runtime.redact({
      coverageVersion: 1,
      scripted: run.isScripted,
      spent: runtime.spent,
      fault: searches.flatMap(({ results }) => [...results.values()]).find(({ fault }) => fault)?.fault,
      skills: searches.map(({ plan, results }) => summarizeSkill(request.root, plan, results)),
    });
  } finally {
    await run.close();
    await removeTree(trialsDirectory);
  }
}
