import { existsSync, readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import * as ini from 'ini';
import * as toml from 'smol-toml';
import { UsageError } from '../../../core/errors.ts';
import { getProxyUrl } from '../../../core/proxy.ts';
import { stripUrlCredentials } from './environment.ts';

type Table = Record<string, unknown>;

/** One settings file of the sandbox's home, made from the user's own. */
interface SettingsFile {
  to: string;
  /** A later file overrules an earlier one. */
  from: (string | undefined)[];
  format: { parse(text: string): Table; stringify(table: Table): string };
  /** The dotted keys that say where packages come from. Credentials stay behind because nothing names them. */
  keys: RegExp;
}

const NPM_KEYS = /^((@[^:]+:)?registry|(https-|no)?proxy|ca|cafile|strict-ssl)$/;
const BUN_KEYS = /^install\.((registry|scopes\.[^.]+)(\.url)?|ca|cafile)$/;
const UV_KEYS =
  /^(index\.(name|url|default|explicit|format)|(pip\.)?((extra-)?index-url|index-strategy)|native-tls|system-certs|allow-insecure-host|python-install-mirror)$/;
const PIP_KEYS = /^(global|install)\.((extra[-_])?index[-_]url|trusted[-_]host|cert|proxy)$/;

/** Python's dialect: `key: value` too, an indented line goes on with the value, and nothing is quoted. */
const pipFormat: SettingsFile['format'] = {
  parse: (text) => ini.parse(text.replace(/\r?\n[ \t]+(?=[^\s#;])/g, ' ').replace(/^([\w-]+) *:/gm, '$1 =')),
  stringify: (table) => ini.stringify(table).replaceAll('"', ''),
};

function listSettingsFiles(env: NodeJS.ProcessEnv, home: string, npm?: string): SettingsFile[] {
  const config = env.XDG_CONFIG_HOME || join(home, '.config');
  const getNpmVariable = (name: string) => env[`npm_config_${name}`] || env[`NPM_CONFIG_${name.toUpperCase()}`];
  const [global, uv] = [getNpmVariable('globalconfig'), env.UV_CONFIG_FILE];
  const pip = ['/etc/pip.conf', join(home, '.pip/pip.conf'), join(config, 'pip/pip.conf'), env.PIP_CONFIG_FILE];
  return [
    {
      to: '.local/etc/npmrc',
      from: global ? [global] : ['/etc/npmrc', npm && join(dirname(npm), '../etc/npmrc')],
      format: ini,
      keys: NPM_KEYS,
    },
    { to: '.npmrc', from: [getNpmVariable('userconfig') || join(home, '.npmrc')], format: ini, keys: NPM_KEYS },
    {
      to: '.bunfig.toml',
      from: [join(home, '.bunfig.toml'), join(config, '.bunfig.toml')],
      format: toml,
      keys: BUN_KEYS,
    },
    {
      to: '.config/uv/uv.toml',
      from: uv ? [uv] : ['/etc/uv/uv.toml', join(config, 'uv/uv.toml')],
      format: toml,
      keys: UV_KEYS,
    },
    { to: '.config/pip/pip.conf', from: env.PIP_CONFIG_FILE === devNull ? [] : pip, format: pipFormat, keys: PIP_KEYS },
  ];
}

/** Section by section, as the package managers do. */
function mergeTables(base: Table, overrides: Table): Table {
  const isTable = (value: unknown): value is Table => typeof value === 'object' && !Array.isArray(value);
  const merged = Object.entries(overrides).map(([key, value]) => {
    const baseValue = base[key];
    return [key, isTable(baseValue) && isTable(value) ? mergeTables(baseValue, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

function readSettingsFile(path: string, { format }: SettingsFile): Table {
  try {
    return format.parse(new TextDecoder().decode(readFileSync(path)));
  } catch (error) {
    // A parser's message quotes the file, which may hold a password.
    const { line, code } = error as { line?: number; code?: string };
    if (code === 'EACCES') return {}; // The package manager cannot read it either.
    throw new UsageError(
      `${path}${line ? `:${line}` : ''} cannot be read, and trials take their package mirror from it. Correct the file.`,
    );
  }
}

/**
 * The user's mirrors, proxies and certificates, from the files of npm, bun, uv and pip. A file in the repository is
 * never among them: it could name any path or variable.
 */
export function readMirrorSettings(env: NodeJS.ProcessEnv, home: string, npm?: string) {
  const files: Record<string, string> = {};
  const certificates: string[] = [];
  const proxies: string[] = [];
  const urls: string[] = [];

  function sanitizeValue(rawValue: string, key: string): string {
    const value = rawValue.replace(/\$\{(\w+)\??\}/g, (reference, name) =>
      /token|key|secret|pass|auth|cred|pat$/i.test(name) && !key.endsWith('proxy')
        ? reference
        : (env[name] ?? reference),
    );
    const list = /(cafile|cert)$/.test(key) ? certificates : key.endsWith('proxy') ? proxies : undefined;
    const resolvedValue = list === certificates ? resolve(home, value.replace(/^~\//, '')) : value;
    list?.push(resolvedValue);
    urls.push(/(^|[.-])proxy$/.test(key) ? getProxyUrl(value) : value);
    return list ? resolvedValue : stripUrlCredentials(value);
  }

  function pickKeys(value: unknown, key: string, keys: RegExp): unknown {
    if (typeof value !== 'object' || value === null) {
      if (!keys.test(key)) return undefined;
      return typeof value === 'string' ? sanitizeValue(value, key) : value;
    }
    const isList = Array.isArray(value);
    const pickedEntries = Object.entries(value)
      .map(([name, item]) => [name, pickKeys(item, isList ? key : key ? `${key}.${name}` : name, keys)])
      .filter(([, item]) => item !== undefined);
    if (pickedEntries.length === 0) return undefined;
    return isList ? pickedEntries.map(([, item]) => item) : Object.fromEntries(pickedEntries);
  }

  for (const settings of listSettingsFiles(env, home, npm)) {
    const tables = settings.from.map(
      (path) => path && existsSync(path) && pickKeys(readSettingsFile(path, settings), '', settings.keys),
    );
    if (tables.some(Boolean))
      files[settings.to] = settings.format.stringify((tables.filter(Boolean) as Table[]).reduce(mergeTables));
  }
  return { files, certificates, proxies, urls };
}
