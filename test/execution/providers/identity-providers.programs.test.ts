import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createDispatchEvent, runAction } from '../../support/action.ts';
import {
  GOOGLE_IDENTITY_HOSTS,
  startEntraId,
  startFoundry,
  startGoogleIdentityServices,
  startOidcProvider,
  startVertex,
} from '../../support/cloud-providers.ts';
import { startModel } from '../../support/model.ts';
import { createRepository, createSkillFiles, createTemporaryDirectory } from '../../support/repository.ts';
import { createJudgedCase } from '../../support/trials.ts';
import { readJobOutput } from '../../support/written.ts';

function createCertificate(alternativeNames) {
  const directory = createTemporaryDirectory();
  const [keyPath, certificatePath] = [join(directory, 'key.pem'), join(directory, 'certificate.pem')];
  const options = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=loopback -addext subjectAltName=${alternativeNames}`;
  execFileSync('openssl', [...options.split(' '), '-keyout', keyPath, '-out', certificatePath], { stdio: 'pipe' });
  return { keyPath, certificatePath };
}

test('the Action reaches Foundry with the OIDC token alone, and replaces a token that expires in mid-run', async () => {
  const oidc = await startOidcProvider();
  const foundry = await startFoundry(await startModel({ agent: () => foundry.tokens.expireTokens() }));
  const entraId = await startEntraId(foundry, oidc, createCertificate(['IP:127.0.0.1']));
  const repo = createRepository(createSkillFiles('demo', [createJudgedCase('a')]));

  const { outputs, log } = await runAction(repo, createDispatchEvent(repo), {
    inputs: { trials: 1, baseline: 'none', ...entraId.inputs },
    env: { ...oidc.env, ...foundry.env, ...entraId.env },
  });

  expect(outputs.status, log).toBe('passed');
  expect(foundry.tokens.secrets).toHaveLength(2);
});

const SERVICE_ACCOUNT = 'evals@my-project.iam.gserviceaccount.com';

/** Runs the Action on Vertex. The agent's first call expires the token. `inputs` override the correct ones. */
async function runOnVertex(serviceAccount, inputs = {}) {
  const oidc = await startOidcProvider();
  const model = await startModel({ agent: () => vertex.tokens.expireTokens() });
  const vertex = await startVertex(model, oidc);
  const certificate = createCertificate(GOOGLE_IDENTITY_HOSTS.map((host) => `DNS:${host}`));
  const google = await startGoogleIdentityServices(vertex, oidc, certificate, serviceAccount);
  const repo = createRepository(createSkillFiles('demo', [createJudgedCase('a')]));
  const job = await runAction(repo, createDispatchEvent(repo), {
    inputs: { trials: 1, baseline: 'none', ...google.inputs, ...inputs },
    env: { ...oidc.env, ...vertex.env, ...google.env },
  });
  const output = readJobOutput(job);
  const secrets = [...oidc.secrets, ...google.federatedTokens.secrets, ...vertex.tokens.secrets];
  return { ...job, model, vertex, visibleSecrets: secrets.filter((secret) => output.includes(secret)) };
}

test.for([
  ['directly', undefined],
  ['as a service account', SERVICE_ACCOUNT],
])(
  'the Action reaches Vertex with the OIDC token %s, and replaces a token that expires in mid-run',
  async ([, serviceAccount]) => {
    const { outputs, log, vertex, visibleSecrets } = await runOnVertex(serviceAccount);

    expect(outputs.status, log).toBe('passed');
    expect(vertex.tokens.secrets).toHaveLength(2);
    expect(visibleSecrets).toEqual([]);
  },
);

test('a service account that the identity may not impersonate is a fault of the key, with a remedy', async () => {
  const inputs = { 'google-service-account': 'other@my-project.iam.gserviceaccount.com' };

  const { record, model, visibleSecrets } = await runOnVertex(SERVICE_ACCOUNT, inputs);

  expect(record.skills[0]).toMatchObject({
    status: 'not-measured',
    fault: {
      kind: 'key',
      cause: expect.stringContaining('iam.serviceAccounts.getAccessToken denied'),
      remedy: expect.stringContaining('roles/iam.workloadIdentityUser on other@'),
    },
  });
  expect([model.requests, visibleSecrets]).toEqual([[], []]);
});
