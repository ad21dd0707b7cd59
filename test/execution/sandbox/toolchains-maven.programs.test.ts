import { expect, test } from 'vitest';
import { createTestSandbox } from '../../support/sandbox.ts';

const POM = `<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>example</artifactId>
  <version>1</version>
</project>`;

test("mvn builds with a local repository in the trial's home, and the host's settings.xml is hidden", async () => {
  const sandbox = await createTestSandbox({ confined: true, files: { 'pom.xml': POM } });
  expect(await sandbox.output('mvn --offline --batch-mode validate')).toContain('BUILD SUCCESS');
  expect(await sandbox.output('ls "$HOME/.m2"')).toBe('repository');
  expect(await sandbox.output('cat /etc/maven/settings.xml')).toContain('No such file');
});
