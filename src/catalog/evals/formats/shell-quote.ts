/** Quotes `argument` as one word for a POSIX shell. */
export const quoteShellArgument = (argument: string) => `'${argument.replaceAll("'", `'\\''`)}'`;
