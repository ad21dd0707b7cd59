import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { parseJson } from '../core/json.ts';
import type { RunRecord } from '../record/schema.ts';
import type { ActionContext } from './context.ts';
import type { ResolvedScope } from './scope.ts';

// The jobs of a run exchange these files as artifacts, which are all extracted into one directory.
const PLAN_FILE = 'plan.json';

/** The plan includes the history that it was computed from, so that every shard computes the same partition. */
export interface ShardPlan extends Omit<ResolvedScope, 'root' | 'selection'> {
  /** The start time of the run. A re-run of some shards does not change it. */
  startedAt: string;
  fingerprint?: string;
  /** Empty if the plan job computed the verdict itself. It then writes its record as shard 0. */
  shards: { skills: { name: string; path: string }[] }[];
}

export function getReceivedDirectory(context: ActionContext): string {
  const directory = context.getInput('received');
  if (directory) return directory;
  throw new UsageError(`Mode ${context.mode} is a part of the reusable workflow. Use that, or leave "mode" out.`);
}

export function writePlan(directory: string, plan: ShardPlan): void {
  writeFileSync(join(directory, PLAN_FILE), JSON.stringify(plan));
}

/** Returns undefined if the plan file is missing or truncated. */
export function readPlan(directory: string): ShardPlan | undefined {
  const file = join(directory, PLAN_FILE);
  return existsSync(file) ? (parseJson(readFileSync(file, 'utf8')) as ShardPlan | undefined) : undefined;
}

const getShardDirectory = (directory: string, index: number) => join(directory, `shard-${index}`);

/** The file is named after `attempt`, because GitHub keeps the artifacts of every attempt in no defined order. */
export function writeShardRecord(directory: string, record: RunRecord, attempt = 1): void {
  const shardDirectory = getShardDirectory(directory, record.shard?.index ?? 0);
  mkdirSync(shardDirectory);
  writeFileSync(join(shardDirectory, `${attempt}.json`), JSON.stringify(record));
}

/** Returns the path of the record of the latest attempt of shard `index`, if there is one. */
export function findLatestRecord(directory: string, index: number): string | undefined {
  const shardDirectory = getShardDirectory(directory, index);
  const names = existsSync(shardDirectory) ? readdirSync(shardDirectory) : [];
  const [latest] = names.sort((a, b) => Number.parseInt(b, 10) - Number.parseInt(a, 10));
  return latest && join(shardDirectory, latest);
}
