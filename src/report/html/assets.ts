import { join } from 'node:path';
import { type BuildOptions, buildSync } from 'esbuild';

// scripts/bundle.ts compiles the assets into dist/page/ and replaces this module with a reader of those files, so
// esbuild runs only for code that is run from source.

/** The entry point of each asset, by the asset's file name. */
export const PAGE_ASSETS = {
  'main.js': join(import.meta.dirname, 'page/main.tsx'),
  'style.css': join(import.meta.dirname, 'page/styles/index.css'),
  'pdf.js': join(import.meta.dirname, 'pdf/library.ts'),
  'pdf-worker.js': join(import.meta.dirname, 'pdf/worker.ts'),
};

export const PAGE_BUILD_OPTIONS: BuildOptions = {
  bundle: true,
  minify: true,
  lineLimit: 500,
  target: 'es2024',
  // PDF.js reads `import.meta` only under Node.js.
  logOverride: { 'empty-import-meta': 'silent' },
};

const compiledAssets = new Map<string, string>();

function compileAsset(entryPoint: string): string {
  const { outputFiles } = buildSync({ ...PAGE_BUILD_OPTIONS, entryPoints: [entryPoint], write: false });
  return outputFiles.map(({ text }) => text).join('');
}

export function loadPageAsset(name: keyof typeof PAGE_ASSETS): string {
  const source = compiledAssets.get(name) ?? compileAsset(PAGE_ASSETS[name]);
  compiledAssets.set(name, source);
  return source;
}
