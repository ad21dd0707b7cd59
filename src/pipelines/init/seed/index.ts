import { UsageError } from '../../../core/errors.ts';
import type { SeedLanguage } from './language.ts';
import { PYTHON } from './python.ts';
import { TYPESCRIPT } from './typescript.ts';

const LANGUAGES = new Map([
  ['typescript', TYPESCRIPT],
  ['python', PYTHON],
]);

const renderSkillFile = (name: string, { title, test, assets }: SeedLanguage) => `---
name: "${name}"
description: Builds a ${title} client for the ${name} service, with tests. Use when ${title} code needs to call ${name}.
---

# ${name} from ${title}

Start from the working code in \`assets/\`: copy these files into the project, then adapt them.

${Object.keys(assets(name))
  .map((path) => `- [${path}](assets/${path})`)
  .join('\n')}

## The API

\`GET /items/ID\` answers \`{ id, title }\`, or status 404 for an unknown id.

## Rules

- Assert on what only the service knows, and on one failure. Never skip a test.
- Run \`${test}\` before you finish.
`;

const renderEvalFile = (name: string, { title, test }: SeedLanguage) => `evals:
  - id: client-with-tests
    prompt: Write a ${title} client that gets an item from the ${name} service, in this directory. Add tests that run with \`${test}\`.
    test: ${test}
    # Name the service's key here. Tests that pass with a wrong one are then caught.
    secrets: []

  - id: triggers-for-a-client
    prompt: My ${title} app needs to show an item from ${name}. Can you wire that up?
    should_trigger: true

  - id: not-for-other-services
    prompt: In general, should an API answer 404 or 410 for a deleted item?
    should_trigger: false
`;

/** The files of a new seed skill, by path in its directory. */
export function createSeedFiles(name: string, languageName: string): Record<string, string> {
  if (name.length > 64 || !/^[a-z\d]+(-[a-z\d]+)*$/.test(name)) {
    throw new UsageError(
      '--seed takes a name of at most 64 lower-case letters, digits and single hyphens, such as maps-client.',
    );
  }
  const language = LANGUAGES.get(languageName.toLowerCase());
  if (!language)
    throw new UsageError(`There is no seed template for "${languageName}". Use --language typescript or python.`);
  const assets = Object.entries(language.assets(name)).map(([path, text]) => [`assets/${path}`, text]);
  return {
    'SKILL.md': renderSkillFile(name, language),
    ...Object.fromEntries(assets),
    'evals/evals.yaml': renderEvalFile(name, language),
  };
}
