import type { Case } from '../../catalog/evals/case.ts';
import type { Installation } from '../../catalog/installation.ts';
import type { SkillRevision } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import type { FaultController } from '../../core/fault-controller.ts';
import type { Evidence } from '../../record/trial.ts';
import type { Settings } from '../../settings/schema.ts';
import type { AgentInstallation } from '../agents/installation.ts';
import type { RelaySession } from '../relay/session.ts';
import type { AgentTarget } from '../runtime/agent-target.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Checkout } from '../sandbox/checkout/pool.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { SecretGrant } from '../secrets/grants.ts';
import type { CheckoutPlan } from './checkout.ts';
import type { StagedFiles } from './staged-files.ts';

/** The inputs of a trial: one case in one arm. */
export interface TrialSpec {
  target: AgentTarget;
  case: Case;
  /** The directory that the case's input paths are relative to. */
  root: string;
  /** The skill under test, and the name of its installed directory. Absent in the no-skill arm. */
  installed?: SkillRevision & { directory: string };
  installation: Installation;
  /** Set if the case has `workspace: repository`. */
  checkout?: CheckoutPlan;
  grant: SecretGrant;
  /** The run's settings, with the `per-skill` values of the skill under test applied. */
  settings: Settings;
  /** The agent is stopped when any of these aborts. */
  faultControllers: FaultController[];
}

/** The state of a running trial. */
export interface TrialContext {
  runtime: Runtime;
  spec: TrialSpec;
  sandbox: Sandbox;
  relaySession: RelaySession;
  /** Set once `spec.installation` has been copied into the sandbox. */
  installation?: AgentInstallation;
  /** Set once `spec.checkout` is in the workspace. */
  checkout?: Checkout;
  /** The case's variables and secrets, and the relay's variables. */
  env: Record<string, string>;
  /** Updated as the trial runs, so that a fault keeps the partial evidence. */
  evidence: Evidence;
  stagedFiles: StagedFiles;
}

/** If `fault` is set, `evidence` is partial and must not be graded. `skillLoadError` is the agent's error message. */
export interface TrialExecution {
  evidence: Evidence;
  /** The bytes of `evidence.files`. The caller removes them. */
  stagedFiles: StagedFiles;
  fault?: Fault;
  skillLoadError?: string;
}

export class SkillLoadError extends Error {}
