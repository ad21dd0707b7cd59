/**
 * Identifies the instructions and the kind of evidence that the judge is sent. Increment it whenever a change to either
 * can shift scores: scores are compared only within one version. Records that have no version are of version 1.
 */
export const JUDGE_VERSION = 2;
