// Builds the CLI and the Action. Usage: node scripts/bundle.ts [output directory]
import { createHash } from 'node:crypto';
import { cpSync, existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { PAGE_ASSETS, PAGE_BUILD_OPTIONS } from '../src/report/html/assets.ts';

/**
 * Large libraries that only some commands use, by the file in `libraries/` that holds them. Node.js parses such a file
 * when the first module that imports one of its libraries is evaluated, so the other commands start faster.
 */
const LAZY_LIBRARIES: Record<string, string[]> = {
  anthropic: ['@anthropic-ai/sdk', '@anthropic-ai/sdk/helpers/zod', '@anthropic-ai/sdk/resources/messages'],
  'anthropic-federation': ['@anthropic-ai/sdk/lib/credentials/oidc-federation'],
  aws: [
    '@aws-sdk/credential-provider-node',
    '@aws-sdk/credential-provider-web-identity',
    '@smithy/core/serde',
    '@smithy/signature-v4',
  ],
  azure: ['@azure/identity'],
  google: ['google-auth-library'],
  'actions-cache': ['@actions/cache'],
  github: ['@actions/github/lib/utils'],
  markdown: ['markdown-it'],
  mcp: ['@modelcontextprotocol/server', '@modelcontextprotocol/server/validators/ajv'],
  office: ['@rgrove/parse-xml', 'numfmt', 'yauzl'],
  pdf: ['unpdf/pdfjs'],
  terminal: ['string-width', 'wrap-ansi'],
  undici: ['undici'],
  yaml: ['yaml'],
};

/** The functions that are used of libraries which every command imports. Such a library is loaded by the first call. */
const LAZY_FUNCTIONS: Record<string, string[]> = {
  'string-width': ['default'],
  undici: ['Agent', 'EnvHttpProxyAgent', 'ProxyAgent', 'fetch', 'request'],
  'wrap-ansi': ['default'],
  yaml: ['Document', 'isMap', 'isNode', 'isScalar', 'isSeq', 'parseDocument', 'stringify', 'visit'],
};

/** The exports to bundle, by library. The other exports of these libraries are tree-shaken. */
const USED_EXPORTS: Record<string, string[]> = {
  '@anthropic-ai/sdk': ['APIError', 'BaseAnthropic'],
  '@anthropic-ai/sdk/helpers/zod': ['zodOutputFormat'],
  '@anthropic-ai/sdk/resources/messages': ['Messages'],
};

/** The entry point of a file in `libraries/`. It exports a function for each library, which loads that library. */
function createLibraryEntry(libraries: string[]): string {
  const statements = libraries.map((library, index) => {
    const names = USED_EXPORTS[library]?.join();
    const declaration = names
      ? `import { ${names} } from '${library}'; const load${index} = () => ({ ${names} });`
      : `const load${index} = () => require('${library}');`;
    return `${declaration} export { load${index} as '${library}' };`;
  });
  return statements.join('\n');
}

function createEsmFacade(library: string): string {
  // With named exports, the build fails if the source imports a name that is not listed.
  if (USED_EXPORTS[library]) return `export const { ${USED_EXPORTS[library].join()} } = require('${library}');`;
  const functionExports = LAZY_FUNCTIONS[library]?.map(
    (name) => `export { _${name} as ${name} };
      function _${name}(...args) {
        const target = require('${library}').${name};
        return new.target ? new target(...args) : target(...args);
      }`,
  );
  return (
    functionExports?.join('\n') ??
    `export * from '${library}'; const library = require('${library}'); export default library.default ?? library;`
  );
}

/**
 * Redirects each import of a lazy library or a built-in module to a call, which esbuild does not hoist. A hoisted
 * `node:http` would be loaded by every command.
 */
const lazyLibraries: Plugin = {
  name: 'lazy-libraries',
  setup({ onResolve, onLoad }) {
    const findFileName = (library: string) =>
      Object.keys(LAZY_LIBRARIES).find((fileName) => LAZY_LIBRARIES[fileName]?.includes(library));
    onResolve({ filter: /./, namespace: 'commonjs-facade' }, ({ path }) => ({ path, external: true }));
    onResolve({ filter: /./, namespace: 'esm-facade' }, ({ path }) => ({ path, namespace: 'commonjs-facade' }));
    onResolve({ filter: /^[^.]/ }, ({ path, kind }) =>
      findFileName(path) || (isBuiltin(path) && kind === 'import-statement')
        ? { path, namespace: 'esm-facade' }
        : undefined,
    );
    onLoad({ filter: /./, namespace: 'esm-facade' }, ({ path }) => ({ contents: createEsmFacade(path) }));
    onLoad({ filter: /./, namespace: 'commonjs-facade' }, ({ path }) => ({
      contents: isBuiltin(path)
        ? `module.exports = process.getBuiltinModule('${path}');`
        : `module.exports = require('./libraries/${findFileName(path)}.cjs')['${path}']();`,
    }));
  },
};

/** Makes the bundle read the HTML report's assets from `page/` when it writes a report, instead of compiling them. */
const compiledPage: Plugin = {
  name: 'compiled-page',
  setup: ({ onLoad }) =>
    onLoad({ filter: /html\/assets\.ts$/ }, () => ({
      contents: `import { readFileSync } from 'node:fs';
        export const loadPageAsset = (name) => readFileSync(new URL('page/' + name, import.meta.url), 'utf8');`,
    })),
};

/** Drops the OIDC client of @actions/core where it is unused, because its HTTP client is slow to load. */
const optionalOidcClient: Plugin = {
  name: 'optional-oidc-client',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/oidc-utils\.js$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    })),
};

const [outputDirectory = 'dist'] = process.argv.slice(2);
rmSync(outputDirectory, { recursive: true, force: true });

// GitHub has no Action runtime after node24.
const options: BuildOptions = { bundle: true, minify: true, lineLimit: 500, platform: 'node', target: 'node24' };

const lockFile = readFileSync('package-lock.json');

/** Builds a file that holds third-party code, or copies an earlier build. Every test run waits for this script. */
async function buildLibrary(buildOptions: BuildOptions, outputPath: string, entryText = ''): Promise<void> {
  const digest = createHash('sha256')
    .update(lockFile)
    .update(JSON.stringify([buildOptions, entryText]))
    .digest('hex');
  const cachePath = join('node_modules/.cache/skillgate', `${digest}.js`);
  if (!existsSync(cachePath)) {
    const partialPath = `${cachePath}.${process.pid}.js`;
    await build({ ...buildOptions, outfile: partialPath });
    renameSync(partialPath, cachePath);
  }
  cpSync(cachePath, join(outputDirectory, outputPath));
}

await Promise.all([
  build({
    ...options,
    entryPoints: { cli: 'src/cli/main.ts', action: 'src/action/main.ts' },
    outdir: outputDirectory,
    format: 'esm',
    // Node.js can load only the UMD build of this package, and esbuild can bundle only its ESM build.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    plugins: [lazyLibraries, optionalOidcClient, compiledPage],
    banner: {
      js: "import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
    },
  }),
  ...Object.entries(PAGE_ASSETS).map(([fileName, entryPoint]) =>
    fileName.startsWith('pdf')
      ? buildLibrary(
          { ...PAGE_BUILD_OPTIONS, entryPoints: [entryPoint] },
          join('page', fileName),
          readFileSync(entryPoint, 'utf8'),
        )
      : build({ ...PAGE_BUILD_OPTIONS, entryPoints: [entryPoint], outfile: join(outputDirectory, 'page', fileName) }),
  ),
  ...Object.entries(LAZY_LIBRARIES).map(([fileName, libraries]) =>
    buildLibrary(
      {
        ...options,
        stdin: { contents: createLibraryEntry(libraries), resolveDir: '.' },
        format: 'cjs',
        conditions: ['import'],
        define: { 'import.meta.url': '__libraryUrl' },
        banner: { js: "const __libraryUrl=require('node:url').pathToFileURL(__filename).href;" },
      },
      join('libraries', `${fileName}.cjs`),
    ),
  ),
]);
