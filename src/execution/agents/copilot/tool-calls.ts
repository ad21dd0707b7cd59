import type { ToolCall } from '../../../record/trial.ts';

/** Claude Code's name for each of Copilot CLI's tools, and for those of its parameters that are named differently. */
const TOOLS = new Map<string, { name: string; parameterNames?: Record<string, string> }>([
  ['bash', { name: 'Bash' }],
  ['view', { name: 'Read', parameterNames: { path: 'file_path' } }],
  ['create', { name: 'Write', parameterNames: { path: 'file_path', file_text: 'content' } }],
  ['edit', { name: 'Edit', parameterNames: { path: 'file_path', old_str: 'old_string', new_str: 'new_string' } }],
  ['glob', { name: 'Glob' }],
  ['grep', { name: 'Grep' }],
  ['rg', { name: 'Grep' }],
  ['skill', { name: 'Skill' }],
  ['task', { name: 'Agent', parameterNames: { agent_type: 'subagent_type' } }],
]);

export interface ToolRequest {
  toolName: string;
  arguments?: unknown;
  mcpServerName?: string;
  mcpToolName?: string;
}

type RecordedRequest = Pick<ToolCall, 'name' | 'input'>;

/** OpenAI's models change files with `apply_patch`. Each file of the patch is recorded as one call. */
function splitPatch(patch: string): RecordedRequest[] {
  return patch.split(/^(?=\*\*\* (?:Add|Update|Delete) File: )/m).flatMap((section) => {
    const [, operation, path] = /^\*\*\* (\w+) File: (.*)/.exec(section) ?? [];
    if (!path) return [];
    return { name: operation === 'Add' ? 'Write' : 'Edit', input: JSON.stringify({ file_path: path, patch: section }) };
  });
}

/** Returns the name and input of each call that `request` is recorded as. There is at least one. */
export function convertToolRequest(request: ToolRequest): RecordedRequest[] {
  const { toolName, arguments: input = {}, mcpServerName, mcpToolName } = request;
  if (mcpServerName && mcpToolName)
    return [{ name: `mcp__${mcpServerName}__${mcpToolName}`, input: JSON.stringify(input) }];
  const patchRequests = toolName === 'apply_patch' ? splitPatch(String(Object(input).input ?? input)) : [];
  if (patchRequests.length > 0) return patchRequests;
  const { name = toolName, parameterNames } = TOOLS.get(toolName) ?? {};
  if (!parameterNames || typeof input !== 'object') return [{ name, input: JSON.stringify(input) }];
  const entries = Object.entries(input ?? {}).map(([key, value]) => [
    Object.hasOwn(parameterNames, key) ? parameterNames[key] : key,
    value,
  ]);
  return [{ name, input: JSON.stringify(Object.fromEntries(entries)) }];
}
