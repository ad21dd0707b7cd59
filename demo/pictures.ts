// Generates docs/images from a scripted run of a change that breaks one example skill and rewords another.
// It needs Chromium and an emoji font.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { startBrowser } from '../test/support/browser.ts';
import { createExampleScript } from './example-script.ts';
import { copyExamples, PROJECT_ROOT } from './examples.ts';
import { startScriptedModel } from './scripted-model.ts';
import { startWeatherService, WEATHER_KEY } from './weather-service.ts';

const IMAGE_DIRECTORY = join(PROJECT_ROOT, 'docs/images');

const [weather, model] = await Promise.all([startWeatherService(), startScriptedModel(createExampleScript)]);
const repositoryDirectory = copyExamples(['commit-message', 'weather-client'], weather.url);
const home = mkdtempSync(join(tmpdir(), 'skillgate-pictures-'));
const env = { PATH: process.env.PATH, HOME: home, WEATHER_API_KEY: WEATHER_KEY, ...model.env };
const runInRepository = execa({ cwd: repositoryDirectory, env, extendEnv: false });

function editSkill(skill: string, from: string, to: string) {
  const path = join(repositoryDirectory, 'skills', skill, 'SKILL.md');
  writeFileSync(path, readFileSync(path, 'utf8').replace(from, to));
}

function renderCommentPage(markdown: string): string {
  const body = micromark(markdown, { allowDangerousHtml: true, extensions: [gfm()], htmlExtensions: [gfmHtml()] });
  const style = readFileSync(join(PROJECT_ROOT, 'demo/comment.css'), 'utf8');
  return `<!doctype html><style>${style}</style><article><header><b>github-actions</b> commented</header>
    <main>${body.replace('[!NOTE]', '<b>Note</b>')}</main></article>`;
}

const browser = await startBrowser();
try {
  await runInRepository`git init --initial-branch main`;
  await runInRepository`git add --all`;
  await runInRepository`git -c user.name=demo -c user.email=demo@example.invalid commit --message examples`;
  editSkill('commit-message', 'Risk: low | medium | high', '');
  editSkill('weather-client', 'before you finish', 'last');
  const cliPath = join(PROJECT_ROOT, 'dist/cli.js');
  const flags = ['--base', 'main', '--secret', 'WEATHER_API_KEY', '--allow-host', new URL(weather.url).host];
  const run = await runInRepository({ reject: false })`node ${cliPath} run ${flags}`;
  if (run.exitCode !== 1)
    throw new Error(
      `Expected exit code 1 for one failed skill, and got ${run.exitCode}.\n${run.stdout}\n${run.stderr}`,
    );

  const comment = await browser.newPage({ viewport: { width: 860, height: 100 }, deviceScaleFactor: 1.5 });
  await comment.setContent(renderCommentPage(readFileSync(join(repositoryDirectory, '.skillgate/report.md'), 'utf8')));
  await comment.screenshot({ path: join(IMAGE_DIRECTORY, 'comment.png'), fullPage: true });

  const report = await browser.newPage({ viewport: { width: 1200, height: 975 } });
  await report.goto(pathToFileURL(join(repositoryDirectory, '.skillgate/report.html')).href);
  await report.getByRole('searchbox').waitFor();
  await report.screenshot({ path: join(IMAGE_DIRECTORY, 'report.png') });
} finally {
  await browser.close();
  model.close();
  weather.close();
  for (const directory of [repositoryDirectory, home]) rmSync(directory, { recursive: true, force: true });
}
