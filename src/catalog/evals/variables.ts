const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/** The variables that an eval file may not set, because they would change how a trial is isolated or metered. */
const RESERVED_VARIABLES: [pattern: RegExp, purpose: string][] = [
  [
    /^(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE_(GEMINI|GENAI|VERTEX)|COPILOT)_|^GOOGLE_API_KEY$/i,
    'it configures the agent or its connection to the model',
  ],
  [/^SKILLGATE_|^(PATH|HOME|TMPDIR)$/, 'skillgate sets it in every trial'],
  [
    /^(npm_config_)?((https?|all|no)_?)?proxy$|^NODE_(USE_ENV_PROXY|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)$/i,
    "it changes the trial's network access",
  ],
  [
    /^(LD_(PRELOAD|AUDIT|LIBRARY_PATH|ORIGIN_PATH|DEBUG\w*|PROFILE\w*)|(DYLD|BASH_FUNC|MALLOC)_\w+|BASH_ENV|(SHELL|BASH)OPTS|PS4|GCONV_PATH|GLIBC_TUNABLES|LOCPATH|NLSPATH|(NODE|BUN)_OPTIONS)$/,
    'it can load code into the agent or into the programs that start the sandbox',
  ],
];

/** Why the `env` of a case cannot set the variable `name`, as a clause. Undefined if it can. */
export function findVariableNameError(name: string): string | undefined {
  if (!VARIABLE_NAME.test(name)) return `"${name}" is not a valid variable name`;
  const [, purpose] = RESERVED_VARIABLES.find(([pattern]) => pattern.test(name)) ?? [];
  return purpose && `${name} is reserved, because ${purpose}`;
}
