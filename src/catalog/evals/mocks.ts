/** Replies to the agent's questions: first from `answers`, and otherwise from a model that is given `brief`. */
export interface SimulatedUser {
  /** `match` is a regular expression that is tested against the question. */
  answers: { match: string; reply: string }[];
  brief?: string;
  /** The maximum number of replies in one trial. */
  maxTurns: number;
}

export interface CommandResponse {
  stdout: string;
  stderr: string;
  exitCode: number;
}

/** Replaces calls of the program `command`. The first mock that matches a call answers it. */
export interface CommandMock {
  command: string;
  /** A regular expression that is searched for in the arguments, joined by spaces. */
  args?: string;
  /** One regular expression per argument, each of which must match its whole argument. */
  argv?: string[];
  /** Variables that the caller must have set to these values. */
  env?: Record<string, string>;
  /** One response per matching call, in order. The last one repeats. */
  responses: CommandResponse[];
}

export interface McpResponse {
  /** A JSON Schema that the tool's input must satisfy. */
  inputSchema?: Record<string, unknown>;
  /** A regular expression that is searched for in the tool's input, as JSON. */
  inputPattern?: string;
  /** Regular expressions by dotted path. Each is searched for in that field of the input, as text, which must exist. */
  fieldPatterns?: Record<string, string>;
  /** The result. `{{input.field}}` is replaced by that field of the input. */
  text: string;
  isError?: boolean;
}

export interface McpToolMock {
  description?: string;
  /** The schema that is advertised to the agent. By default it accepts any object. */
  inputSchema?: Record<string, unknown>;
  /** The first response that matches a call answers it. */
  responses: McpResponse[];
}

/** Mocks by server name, then by tool name. */
export type McpMocks = Record<string, Record<string, McpToolMock>>;
