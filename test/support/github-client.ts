import { createClient } from '../../src/github/client.ts';
import { startTestGitHub } from './github.ts';

/** Creates the product's GitHub client for a fake GitHub. Each job has a separate client. */
export const createTestClient = (github, token = github.token) =>
  createClient({ token, apiUrl: github.url, repository: github.repository });

export async function startGitHubWithClient() {
  const github = await startTestGitHub();
  return { github, client: createTestClient(github) };
}
