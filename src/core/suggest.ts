import { closest, distance } from 'fastest-levenshtein';

const MAX_EDITS = 2;

/** A sentence, with a leading space, that suggests the one of `knownNames` that resembles `input`. Empty if none does. */
export function formatSuggestion(input: string, knownNames: string[]): string {
  const candidate =
    knownNames.find((name) => name.includes(input)) ?? closest(input, knownNames.length > 0 ? knownNames : ['']);
  const isSimilar = candidate.includes(input) || distance(input, candidate) <= candidate.length / 2;
  return isSimilar ? ` Did you mean "${candidate}"?` : '';
}

const sortCharacters = (word: string) => [...word].sort().join('');

function isTypo(word: string, candidate: string, editCount: number): boolean {
  if (sortCharacters(candidate) === sortCharacters(word)) return true;
  // Distinct short words often differ by one edit: "text" and "test", "road" and "load".
  if (candidate.length <= 4)
    return candidate.length === 4 && editCount === 1 && word.length === 5 && word[0] === candidate[0];
  return editCount <= (candidate.length >= 9 ? MAX_EDITS : 1);
}

/** The one of `knownWords` that `word` is probably a typo of, if any. */
export function findTypoCorrection(word: string, knownWords: Iterable<string>): string | undefined {
  return [...knownWords]
    .filter((candidate) => Math.abs(candidate.length - word.length) <= MAX_EDITS)
    .map((candidate) => ({ candidate, editCount: distance(word, candidate) }))
    .filter(({ editCount }) => editCount <= MAX_EDITS)
    .sort((first, second) => first.editCount - second.editCount)
    .find(({ candidate, editCount }) => isTypo(word, candidate, editCount))?.candidate;
}
