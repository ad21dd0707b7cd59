#!/usr/bin/env node
import { FaultError, UsageError } from '../core/errors.ts';
import { runProgram } from './program.ts';

const abortController = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => abortController.abort());
// EPIPE from a reader such as `head` must not end the process before the run record is written.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  const host = { cwd: process.cwd(), env: process.env, signal: abortController.signal };
  process.exitCode = await runProgram(process.argv, host);
} catch (error) {
  const isExpected = error instanceof UsageError || error instanceof FaultError;
  console.error('skillgate:', isExpected ? error.message : error);
  // Exit code 1 is reserved for a failed skill.
  process.exitCode = error instanceof UsageError ? 2 : 3;
}
