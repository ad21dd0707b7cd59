const ALPHABET_LENGTH = 26;

/** A string, a quoted sheet name or a table column, none of which is shifted, or else a cell reference. */
const TOKEN = /"[^"]*"|'[^']*'|\[[^[\]]*\]|(?<![\w.$])(\$?)([A-Z]{1,3})(\$?)(\d+)(?![\w(!])/g;

const parseColumn = (letters: string) =>
  [...letters].reduce((number, letter) => number * ALPHABET_LENGTH + letter.charCodeAt(0) - 64, 0);

/** The letters of the column with this one-based number. */
export const formatColumn = (number: number): string =>
  number > 0
    ? formatColumn(Math.floor((number - 1) / ALPHABET_LENGTH)) +
      String.fromCharCode(65 + ((number - 1) % ALPHABET_LENGTH))
    : '';

function parseAddress(address: string) {
  const [, letters = '', row = 0] = /^([A-Z]{1,3})(\d+)$/.exec(address) ?? [];
  return { column: parseColumn(letters), row: Number(row) };
}

/** Excel stores a filled-down formula only in its first cell, `origin`. Returns `formula` as it reads at `address`. */
export function shiftFormula(formula: string, origin: string, address: string): string {
  const [from, to] = [parseAddress(origin), parseAddress(address)];
  return formula.replace(TOKEN, (token, columnAnchor, letters, rowAnchor, row) => {
    if (!letters) return token;
    const column = columnAnchor ? letters : formatColumn(parseColumn(letters) + to.column - from.column);
    return `${columnAnchor}${column}${rowAnchor}${rowAnchor ? row : Number(row) + to.row - from.row}`;
  });
}
