import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import which from 'which';
import { createTestSandbox } from '../../support/sandbox.ts';

test("cargo test runs through rustup's proxy, and cannot modify RUSTUP_HOME", async () => {
  const sandbox = await createTestSandbox({
    confined: true,
    env: {
      PATH: `${dirname(which.sync('rustup'))}:/usr/bin:/bin`,
      RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    },
    files: {
      'Cargo.toml': '[package]\nname = "example"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs': '#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n',
    },
  });
  expect(await sandbox.output('cargo test --offline --lib')).toContain('test result: ok. 1 passed');
  expect(await sandbox.output('touch "$RUSTUP_HOME/update-hashes/new"')).toContain('Read-only');
});
