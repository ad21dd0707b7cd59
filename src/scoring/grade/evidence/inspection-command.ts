const PRINTING_PROGRAM = /^(?:cat|sed|head|tail|nl|less|bat|awk|ls|find|tree|grep|rg|wc|stat|sort|uniq|cut|tr)(?:\s|$)/;
/** The options with which one of those programs executes a script file, or changes a file. */
const ACTIVE_OPTION =
  /^(?:awk|sed|grep|rg)\s(?:.*\s)?(?:-[a-zA-Z]*f|--file)\b|^sed\s(?:.*\s)?-[a-zA-Z]*i|^find\s.*\s-delete\b/s;
/** A quoted word, unless it has a command substitution. */
const LITERAL_WORD = /'[^']*'|"(?:[^"\\`$]|\\.|\$(?!\())*"/gs;
/** What starts a further program: a pipe, a substitution, `xargs`, or an action of `find`. */
const PROGRAM_SEPARATOR = /\|(?:\s*xargs(?:\s+(?:-\S+|\{\}))*)?|[$<]\(|`(?=\S)|\s-exec(?:dir)?\s/;
/** Longer commands write data. The limit also bounds the time that the patterns take. */
const MAX_COMMAND_LENGTH = 2000;

/** Whether every program that the shell `command` starts only prints or lists files, with no redirection but of errors. */
export function isInspectionCommand(command: string): boolean {
  if (command.length > MAX_COMMAND_LENGTH) return false;
  const syntax = command.replace(LITERAL_WORD, '_');
  if (/(?<!2)>/.test(syntax)) return false;
  const programs = syntax.split(PROGRAM_SEPARATOR).map((program) => program.trim());
  return programs.every((program) => PRINTING_PROGRAM.test(program) && !ACTIVE_OPTION.test(program));
}
