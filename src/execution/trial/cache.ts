import { randomBytes } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../core/json.ts';
import { type FileReader, readVerifiedFile } from '../../record/saved-files.ts';
import type { Evidence } from '../../record/trial.ts';

const WEEK_MS = 7 * 24 * 3600_000;
const KEY_PATTERN = /^[\da-f]{32}$/;
/** A trial's id starts with its timestamp, and the name of each of its entries starts with that id. */
const ENTRY_PATTERN = /^(\d{13})-[\da-f]{8}\./;

export const createTrialId = () => `${Date.now()}-${randomBytes(4).toString('hex')}`;

const isExpired = (name: string) => Date.now() - Number(ENTRY_PATTERN.exec(name)?.[1]) > WEEK_MS;

/** Any error while reading the cache counts as a cache miss. */
function tryRead<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** One directory for each trial key, with the evidence, files and grades of its trials. Entries are never changed. */
export class TrialCache {
  #hasWritten = false;

  private readonly dir: string | undefined;
  private readonly options: { writeOnly?: boolean; onTrouble(note: string): void };

  constructor(dir: string | undefined, options: { writeOnly?: boolean; onTrouble(note: string): void }) {
    this.dir = dir;
    this.options = options;
  }

  /** The ids of the trials stored under a key, oldest first. */
  listTrials(key: string): string[] {
    const { dir } = this;
    // Most keys of a large run are absent, and an exception costs far more than this test.
    const isPresent = dir && !this.options.writeOnly && existsSync(join(dir, key));
    const names = isPresent ? tryRead(() => readdirSync(join(dir, key))) : undefined;
    return (names ?? [])
      .filter((name) => ENTRY_PATTERN.test(name) && name.endsWith('.evidence.json') && !isExpired(name))
      .map((name) => name.slice(0, name.indexOf('.')))
      .sort();
  }

  read(key: string, id: string, part: string): unknown {
    const { dir } = this;
    return dir && tryRead(() => parseJson(readFileSync(join(dir, key, `${id}.${part}.json`), 'utf8')));
  }

  write(key: string, id: string, part: string, value: unknown): void {
    if (this.dir) this.#writeEntry(key, `${id}.${part}.json`, JSON.stringify(value));
  }

  /** Returns a reader for the files that `writeTrial` stored. */
  getFileReader(key: string, id: string): FileReader {
    const { dir } = this;
    return ({ sha256 }) =>
      dir ? tryRead(() => readVerifiedFile(dir, join(key, `${id}.${sha256}`), sha256)) : undefined;
  }

  /** Stores the files before the evidence, so that `listTrials` never returns a trial whose files are still missing. */
  writeTrial(key: string, id: string, evidence: Evidence, readFile: FileReader): void {
    if (!this.dir) return;
    for (const file of new Map(evidence.files.map((file) => [file.sha256, file])).values()) {
      const bytes = readFile(file);
      if (bytes && !this.#writeEntry(key, `${id}.${file.sha256}`, bytes)) return;
    }
    this.write(key, id, 'evidence', evidence);
  }

  /** Returns whether the entry was written. */
  #writeEntry(key: string, name: string, content: string | Buffer): boolean {
    const directory = join(this.dir ?? '', key);
    try {
      mkdirSync(directory, { recursive: true, mode: 0o700 });
      // With `wx`, a symbolic link at the temporary path is an error and is never followed.
      const partialPath = join(directory, `${name}.${randomBytes(4).toString('hex')}`);
      writeFileSync(partialPath, content, { flag: 'wx' });
      renameSync(partialPath, join(directory, name));
      this.#hasWritten = true;
      return true;
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      this.options.onTrouble(`The cache could not be written (${code}), so a re-run pays again. Correct --cache-dir.`);
      return false;
    }
  }

  /** The size in bytes of a trial's stored evidence, or 0 if it cannot be read. */
  getEvidenceSize(key: string, id: string): number {
    return tryRead(() => statSync(join(this.dir ?? '', key, `${id}.evidence.json`)).size) ?? 0;
  }

  /** Deletes the expired entries. It ignores files whose names are not those of entries. */
  prune(): void {
    const { dir } = this;
    if (!dir || !this.#hasWritten) return;
    for (const key of tryRead(() => readdirSync(dir).filter((name) => KEY_PATTERN.test(name))) ?? []) {
      tryRead(() => {
        const expiredEntries = readdirSync(join(dir, key)).filter(isExpired);
        for (const name of expiredEntries) rmSync(join(dir, key, name));
        if (expiredEntries.length > 0) rmdirSync(join(dir, key));
      });
    }
  }
}
