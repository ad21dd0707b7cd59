import type { McpServer } from '../../catalog/evals/case.ts';

/** What is installed in a trial's home directory. Paths are absolute, as the agent sees them. */
export interface AgentInstallation {
  /** The skill under test. `commandName` invokes it in Claude Code, and `text` is its SKILL.md. */
  skill?: { path: string; commandName: string; text: string };
  /** The plugin of the skill under test is first. */
  plugins: { name: string; path: string; mcpServers: Record<string, McpServer> }[];
  /** Tools that are offered if the agent has them. */
  optionalTools: string[];
  /** The agent adds the name of each plugin server that did not start. That alone does not end the trial. */
  unavailableServers: Set<string>;
}
