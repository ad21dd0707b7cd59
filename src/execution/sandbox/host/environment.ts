import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { listDirectory } from '../../../core/paths.ts';
import { getProxyUrl } from '../../../core/proxy.ts';

/** Variables that say where and how to fetch packages. Their URLs lose any credentials. */
const MIRROR_VARIABLES =
  /^(npm_config_((@[^:]+:)?registry|strict_ssl)|(bun_config|corepack_npm|yarn)_registry|yarn_npm_registry_server|pip_((extra_)?index_url|trusted_host)|uv_((default_|extra_)?index(_url)?|index_strategy|insecure_host|native_tls|system_certs|python_install_mirror)|goproxy|gosumdb)$/i;

/** These go as they are: without its password, a proxy would close the network. */
const PROXY_VARIABLES = /^((https?|all|no)_proxy|npm_config_((https_)?proxy|noproxy)|node_use_(env_proxy|system_ca))$/i;

const CERTIFICATE_VARIABLES =
  /^(node_extra_ca_certs|(nix_)?ssl_cert_(file|dir)|(requests|curl)_ca_bundle|git_ssl_cainfo|pip_cert|npm_config_cafile|cargo_http_cainfo|deno_cert)$/i;

const TOOLCHAIN_VARIABLES =
  /^(LANG|LC_[A-Z]+|TZ|(PY|RB|NOD)ENV_(ROOT|VERSION)|ASDF_(DIR|[A-Z]+_VERSION)|RUSTUP_TOOLCHAIN|GOROOT|JAVA_HOME|LD_LIBRARY_PATH|UV_PYTHON)$/;

/** Version managers that look in the home directory unless a variable says otherwise. */
const MANAGER_HOMES = {
  RUSTUP_HOME: '.rustup',
  VOLTA_HOME: '.volta',
  ASDF_DATA_DIR: '.asdf',
  MISE_DATA_DIR: '.local/share/mise',
};

/** Paths in RUSTUP_HOME. rustup 1.29 exits if `update-hashes` is missing and cannot be created. */
const RUSTUP_PATHS = ['toolchains', 'settings.toml', 'update-hashes'];

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

/** Drops the user, the password and the query from each URL in `text`. */
export function stripUrlCredentials(text: string): string {
  return text.replace(/(\w:\/\/)[^\s/]*@/g, '$1').replace(/(\w:\/\/[^\s?]*)\?\S*/g, '$1');
}

/** The passwords in those of `values` that are URLs, as secrets. */
export function findProxyPasswords(values: string[]): Record<string, string> {
  const passwords = new Set(values.flatMap((value) => /^(?:\w+:\/\/)?[^\s/:]*:([^\s/]+)@/.exec(value)?.[1] ?? []));
  return Object.fromEntries(
    [...passwords].map((password, index) => [`PROXY_PASSWORD_${index + 1}`, percentDecode(password)]),
  );
}

/** The part of the user's environment that a sandbox gets, and the paths that it names. */
export function filterEnvironment(env: NodeJS.ProcessEnv, home: string) {
  const variables: Record<string, string> = { LANG: 'C.UTF-8', TERM: 'dumb', NO_COLOR: '1', CI: 'true', USER: 'agent' };
  const paths: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    if (!value) continue;
    if (MIRROR_VARIABLES.test(name)) variables[name] = stripUrlCredentials(value);
    if (PROXY_VARIABLES.test(name) || TOOLCHAIN_VARIABLES.test(name)) variables[name] = value;
    if (CERTIFICATE_VARIABLES.test(name)) {
      const certificatePaths = value
        .split(delimiter)
        .filter(Boolean)
        .map((path) => resolve(path));
      variables[name] = certificatePaths.join(delimiter);
      paths.push(...certificatePaths);
    }
  }
  for (const [name, usual] of Object.entries(MANAGER_HOMES)) {
    const directory = env[name] || join(home, usual);
    if (existsSync(directory)) variables[name] = directory;
  }
  if (variables.RUSTUP_HOME) paths.push(...RUSTUP_PATHS.map((name) => `${variables.RUSTUP_HOME}/${name}`));
  // The relay is on loopback, and so are the servers that tests start.
  const noProxyHosts = [env.NO_PROXY, env.no_proxy].flatMap((list) => list?.split(/[\s,]+/) ?? []).filter(Boolean);
  variables.NO_PROXY = variables.no_proxy = noProxyHosts.includes('*')
    ? '*'
    : [...new Set([...noProxyHosts, ...LOOPBACK])].join(',');
  return { variables, paths };
}

/** The mirror and proxy settings among `variables`, as URLs. A proxy may be given without a scheme. */
export function getMirrorUrls(variables: Record<string, string>): string[] {
  return Object.entries(variables).flatMap(([name, value]) => {
    if (MIRROR_VARIABLES.test(name)) return value;
    return /^(https?|all|npm_config(_https)?)_proxy$/i.test(name) ? getProxyUrl(value) : [];
  });
}

/** On macOS, Claude Code and zsh's here-documents ignore TMPDIR and use /tmp, which a sandbox cannot write there. */
export function getTemporaryVariables(directory: string): Record<string, string> {
  if (process.platform !== 'darwin') return { TMPDIR: directory };
  return { TMPDIR: directory, CLAUDE_CODE_TMPDIR: directory, TMPPREFIX: join(directory, 'zsh') };
}

/** Without a name, `git commit` refuses. */
const GIT_CONFIG = '[user]\nname = agent\nemail = agent@example.invalid\n';

/** What toolchains look for in a home directory, by its path there. */
export function getHomeFiles(home: string): Record<string, string> {
  const files: Record<string, string> = { '.gitconfig': GIT_CONFIG };
  // The shims of asdf and mise run nothing without it.
  const versions = join(home, '.tool-versions');
  if (existsSync(versions)) files['.tool-versions'] = readFileSync(versions, 'utf8');
  // What `pip install --user` brought stays importable, and the sandbox can still install beside it.
  for (const { name } of listDirectory(join(home, '.local/lib'))) {
    const packages = `.local/lib/${name}/site-packages`;
    if (name.startsWith('python')) files[`${packages}/host.pth`] = `${join(home, packages)}\n`;
  }
  return files;
}

/** The machine's toolchains are read-only, so `npm install -g` and its like install into the sandbox's home. */
export function getHomeVariables(home: string, path: string): Record<string, string> {
  const binDirectories = ['.local/bin', '.bun/bin'].map((directory) => join(home, directory));
  return {
    HOME: home,
    npm_config_prefix: join(home, '.local'),
    PATH: [path, ...binDirectories].filter(Boolean).join(delimiter),
  };
}
