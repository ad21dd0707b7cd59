import { existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Fault, FaultError } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import { type RunRecord, runRecordSchema, SCHEMA_VERSION } from './schema.ts';

export const RECORD_FILE = 'run.json';

/** V8's maximum string length is only slightly larger. */
const MAX_BYTES = 500e6;

const isFile = (path: string) => existsSync(path) && statSync(path).isFile();

/** `path` is an output directory, or the record file in it. */
export const getRecordDirectory = (path: string) => (isFile(path) ? dirname(path) : path);

/** Reads and validates a run record. Throws a FaultError if it is missing or invalid. */
export async function readRecord(path: string): Promise<RunRecord> {
  const file = isFile(path) ? path : join(path, RECORD_FILE);
  const createReadFault = (predicate: string, remedy = 'Run it again, and keep its whole --out directory.') =>
    new FaultError({ kind: 'shard', cause: `${file} ${predicate}.`, remedy });

  const bytes = await readFile(file).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT')
      throw createReadFault('is missing', 'Name the --out directory of a run that finished.');
    throw createReadFault(`cannot be read (${error.code})`);
  });
  if (bytes.length > MAX_BYTES) throw createReadFault('is over 500 MB', 'Split the run with --shard.');
  const data = parseJson(new TextDecoder().decode(bytes)) as { schemaVersion?: unknown } | null | undefined;
  if (data === undefined)
    throw createReadFault(bytes.length === 0 ? 'is empty' : 'is truncated, or is not JSON in UTF-8');
  if (Number(data?.schemaVersion) > SCHEMA_VERSION) {
    throw createReadFault(`is from a newer skillgate (record version ${data?.schemaVersion})`, 'Update skillgate.');
  }
  const parsed = runRecordSchema.safeParse(data);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw createReadFault(`is not a run record (${issue?.path.join('.') || 'the top level'}: ${issue?.message})`);
}

/** The records that can be read, and a fault for each that cannot. */
export async function readRecords(paths: string[]): Promise<{ records: RunRecord[]; faults: Fault[] }> {
  const records: RunRecord[] = [];
  const faults: Fault[] = [];
  for (const path of paths) {
    try {
      records.push(await readRecord(path));
    } catch (error) {
      if (!(error instanceof FaultError)) throw error;
      faults.push(error.fault);
    }
  }
  return { records, faults };
}
