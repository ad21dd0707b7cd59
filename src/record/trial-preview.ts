import type { AgentInfo, CaseResult } from './schema.ts';

/** What one trial would get. The mocks, the user and the assertions also have the other fields of their parsed form. */
export interface TrialPreview {
  prompts: string[];
  load: 'explicit' | 'auto';
  /** The first prompt, as the agent's process receives it on stdin. Absent if the agent cannot run the case. */
  agentInput?: string;
  workspace: 'empty' | 'repository';
  checkoutFileCount?: number;
  /** The case's inputs, relative to the workspace, before `setup` runs. */
  files: string[];
  setup?: string;
  skills: { name: string; path: string; isUnderTest: boolean; files: string[] }[];
  /** `files` are the plugin's parts other than its skills. */
  plugins: { name: string; path: string; files: string[] }[];
  /** By Claude Code's names. */
  tools: string[];
  mcpServers: ({ name: string } & (
    | { url: string; headerNames: string[] }
    | { command: string[]; variableNames: string[] }
  ))[];
  commandMocks: {
    command: string;
    args?: string;
    argv?: string[];
    responses: { stdout: string; stderr: string; exitCode: number }[];
  }[];
  mcpMocks: Record<string, Record<string, { responses: { text: string }[] }>>;
  user?: { answers: { match: string; reply: string }[]; brief?: string; maxTurns: number };
  env: Record<string, string>;
  secretNames: string[];
  missingSecretNames: string[];
  limits: { timeoutSeconds: number; maxUsd: number; maxTurns: number };
  assertions: { type: string; text: string }[];
  shouldTrigger?: boolean;
  judgeNotes?: string;
  /** `files` are copied in after the agent has finished. */
  test?: { command: string; cwd: string; files: string[] };
  /** The faults that would end the trial before the agent starts. */
  obstacles: string[];
}

/** One case under one agent. It has either the preview of its `skill` arm, or the reason why no trial would run. */
export interface CasePreview {
  skill: string;
  path: string;
  agent: AgentInfo;
  id: string;
  kind: CaseResult['kind'];
  source: { file: string; line?: number };
  trial?: TrialPreview;
  skipped?: string;
}
