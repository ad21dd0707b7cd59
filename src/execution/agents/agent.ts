import type { McpServer } from '../../catalog/evals/case.ts';
import type { Fault } from '../../core/errors.ts';
import type { Turn } from '../../record/trial.ts';
import type { Credential, Provider } from '../providers/provider.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { AgentInstallation } from './installation.ts';

interface InstalledSkill {
  /** The name of its directory under the agent's `skillsDir`. */
  directory: string;
  name: string;
  frontmatter: Record<string, unknown>;
}

/** The simulated user, as an agent reaches it. */
export interface AgentUser {
  /** Returns the reply to the turn that has just finished, or undefined if there is none. */
  getReply(): Promise<string | undefined>;
  /** The HTTP hook that answers Claude Code's question tool. */
  questionHookUrl: string;
}

export interface AgentTask {
  sandbox: Sandbox;
  model: string;
  prompts: string[];
  user?: AgentUser;
  /** The skill under test. Absent in the no-skill arm. */
  skill?: InstalledSkill;
  /** Absent for a judge. */
  installation?: AgentInstallation;
  /** Load `skill` with the first prompt, instead of leaving that to the agent. */
  loadSkill: boolean;
  /** Tools beyond the default set, by Claude Code's names. */
  tools: string[];
  /** Makes the agent a judge: it has no tools, `system` replaces its instructions, and it answers in JSON. */
  judge?: { system: string; jsonSchema: object };
  mcpServers: Record<string, McpServer>;
  /** The names of those `mcpServers` that are mocks. */
  mockServerNames?: string[];
  /** The maximum number of model turns per prompt. */
  maxTurns: number;
  /** The relay's URL, and the session token that authenticates model calls. */
  relay: { url: string; token: string };
  /** The case's secrets and the relay's variables. */
  env: Record<string, string>;
  signal: AbortSignal;
  /** Called with a skill's directory name as soon as the agent has loaded it. */
  onSkillLoaded(directory: string): void;
  /** Called with each turn before the agent receives its prompt. The turn is then updated in place. */
  onTurnStart?(turn: Turn): void;
}

export type StopReason =
  /** `stopped`: the task's `signal` aborted. */
  | { kind: 'finished' | 'stopped' | 'out-of-turns' }
  /** `misconfigured`: no trial can start. `denied`: a tool was denied. `unloadable`: the skill failed to load. */
  | { kind: 'crashed' | 'api-error' | 'misconfigured' | 'denied' | 'unloadable'; detail: string }
  /** The agent lacks a tool or an MCP server that the case requires. Other cases can still run. */
  | { kind: 'unequipped'; detail: string };

export interface Conversation {
  /** Includes the turn that did not finish, if there is one. */
  turns: Turn[];
  stopReason: StopReason;
}

export interface Agent {
  name: string;
  /** The CLI on PATH, and the pinned npm package that provides it. */
  program?: {
    command: string;
    package: string;
    version: string;
    /** The variable that names the directory into which the CLI unpacks itself. Trials share that directory. */
    cacheVariable?: string;
  };
  provider: Provider;
  defaultModel: string;
  /** The model that judges when this agent's key is the only one. */
  judgeModel: string;
  /** The directory, relative to the home directory, in which it finds skills. */
  skillsDir: string;
  /** Whether it loads a Claude Code plugin as a whole. Otherwise it gets the plugin's skills, files and MCP servers. */
  loadsPlugins?: boolean;
  /** A variable that the CLI sets in the commands that the model runs, but not in its own child processes. */
  shellVariable?: string;
  /** The size of the skill listing at which it truncates descriptions, if that limit cannot be raised. */
  maxListingBytes?: number;
  /** Whether `onSkillLoaded` can be relied on. */
  reportsSkillLoads: boolean;
  /** Whether each turn's `toolCalls` lists the calls that it made. */
  reportsToolCalls: boolean;
  /** The approximate memory use of one process. */
  memoryMb: number;
  /** For a CLI that calls several model APIs: returns the agent whose `provider` serves `model`. */
  selectVariant?(model: string): Agent;
  /** Returns a fault if the CLI must not use `credential`. */
  checkCredential?(credential: Credential): Fault | undefined;
  runConversation(task: AgentTask): Promise<Conversation>;
}
