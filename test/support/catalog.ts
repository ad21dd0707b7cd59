import { getAllDiagnostics, loadCatalog } from '../../src/catalog/load.ts';
import { resolveSettings } from '../../src/settings/load.ts';
import { createSkillFiles, createTemporaryDirectory, writeFiles } from './repository.ts';

/** Loads the catalog of `dir`, including the case details that `list` does not print. */
export async function loadTestCatalog(dir, settings = {}) {
  const catalog = await loadCatalog(dir, resolveSettings(settings, {}));
  const findings = getAllDiagnostics(catalog).map(
    ({ level, file, line, message }) => `${level} ${file}:${line}: ${message}`,
  );
  return { ...catalog, findings, cases: catalog.skills.flatMap(({ cases }) => cases) };
}

export function createCatalog(files, settings = {}) {
  const dir = createTemporaryDirectory();
  writeFiles(dir, files);
  return loadTestCatalog(dir, settings);
}

/** Loads a catalog with one skill, `skills/a`, whose native eval file contains `evals`. */
export const createCatalogWithCases = (evals, files = {}) =>
  createCatalog({ ...createSkillFiles('a', evals), ...files });

export const CASE = { id: 'one', prompt: 'Do it', assertions: ['It is done'] };
