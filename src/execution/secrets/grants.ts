import type { Case } from '../../catalog/evals/case.ts';
import type { Skill } from '../../catalog/skill.ts';
import type { Fault } from '../../core/errors.ts';
import { getSkillSettings, type Settings } from '../../settings/schema.ts';
import { anthropic } from '../providers/anthropic.ts';
import type { Provider } from '../providers/provider.ts';

const GITHUB_TOKENS = ['GITHUB_TOKEN', 'GH_TOKEN'];

/** The user's keys, grouped by the component that may receive them. */
export interface Credentials {
  /** For the relay. A model key that was granted as a secret counts as if it were in the environment. */
  env: NodeJS.ProcessEnv;
  /** The APIs whose keys stay with the relay. */
  providers: Provider[];
  /** What a trial may be given. */
  grantable: Record<string, string>;
  /** Names of granted secrets that are withheld because their value equals a model key or a GitHub token. */
  withheldAliases: string[];
  /** The credential files of the model providers, which no trial may read. */
  paths: string[];
  /** Every value that must be redacted. */
  confidential: Record<string, string>;
}

/** The secrets that one case's trials receive. */
export interface SecretGrant {
  secrets: Record<string, string>;
  /** The APIs that the case itself calls, through the relay. */
  providers: Provider[];
  /** The secrets that it lists and cannot have. */
  missing: string[];
}

export function classifyCredentials(
  env: NodeJS.ProcessEnv,
  secrets: Record<string, string>,
  usedProviders: Provider[],
): Credentials {
  const providers = [...new Set([anthropic, ...usedProviders])];
  const getSecrets = (variables: NodeJS.ProcessEnv) =>
    providers.flatMap((provider) => provider.findSecrets?.(variables) ?? []);
  const modelKeys = [...providers, ...getSecrets(env)].flatMap(({ keyNames }) => keyNames);
  const withheld = [...modelKeys, ...GITHUB_TOKENS];
  const entries = Object.entries(secrets);
  const relayEnv = {
    ...env,
    ...Object.fromEntries(entries.filter(([name]) => modelKeys.includes(name) && !env[name])),
  };
  const providerSecrets = getSecrets(relayEnv);
  const ownSecrets = [
    ...withheld.map((name) => [name, env[name]] as const),
    ...providerSecrets.flatMap(({ values }) => Object.entries(values)),
  ].flatMap(([name, value]) => (value ? [[name, value] as const] : []));
  // A withheld key stays withheld when its value is granted under another name.
  const withheldValues = [...ownSecrets.map(([, value]) => value), ...withheld.map((name) => secrets[name])].map(
    (value) => value?.trim(),
  );
  const candidates = entries.filter(([name]) => !withheld.includes(name));
  const withheldAliases = candidates.filter(([, value]) => withheldValues.includes(value.trim())).map(([name]) => name);
  return {
    env: relayEnv,
    providers,
    grantable: Object.fromEntries(candidates.filter(([name]) => !withheldAliases.includes(name))),
    withheldAliases,
    paths: providerSecrets.flatMap(({ paths }) => paths),
    confidential: {
      ...Object.fromEntries(ownSecrets.map(([name, value]) => [secrets[name] ? `${name} (own)` : name, value])),
      ...secrets,
    },
  };
}

export function resolveSecretGrant(
  credentials: Credentials,
  settings: Settings,
  skill: Skill,
  requestedSecrets: Case['secrets'],
): SecretGrant {
  const listed = requestedSecrets === 'granted' ? getSkillSettings(settings, skill).secrets : requestedSecrets;
  const names = listed ?? Object.keys(credentials.grantable);
  const providers = credentials.providers.filter(
    (provider) =>
      provider.findCredential(credentials.env) && (!listed || provider.keyNames.some((key) => listed.includes(key))),
  );
  const isRelayed = (name: string) => providers.some(({ keyNames }) => keyNames.includes(name));
  return {
    secrets: Object.fromEntries(Object.entries(credentials.grantable).filter(([name]) => names.includes(name))),
    providers,
    missing: names.filter((name) => !Object.hasOwn(credentials.grantable, name) && !isRelayed(name)),
  };
}

/** `causePrefix` starts the cause, as in 'The case "x" needs'. `unlisted`: the case does not ask for these secrets yet. */
export function findSecretFault(
  credentials: Credentials,
  causePrefix: string,
  names: string[],
  unlisted?: Pick<Case, 'secrets'>,
): Fault {
  const nameList = names.join(', ');
  if (names.some((name) => GITHUB_TOKENS.includes(name))) {
    return {
      kind: 'secret',
      cause: `${causePrefix} ${nameList}, and no trial ever holds the job's GitHub token.`,
      remedy: 'Make a token for the evals alone, and grant it under another name.',
    };
  }
  const aliases = names.filter((name) => credentials.withheldAliases.includes(name));
  if (aliases.length > 0) {
    return {
      kind: 'secret',
      cause: `${causePrefix} ${aliases.join(', ')}, whose value is a model key or the job's GitHub token. No trial receives those.`,
      remedy: 'Create a separate key for the evals and grant that one.',
    };
  }
  const ungranted = names.filter((name) => !Object.hasOwn(credentials.grantable, name));
  const flags = ungranted.map((name) => `--secret ${name}`).join(' ');
  const lines = ungranted.map((name) => `${name}=\${{ secrets.${name} }}`).join(' and ');
  const steps = [
    ...(ungranted.length > 0 ? [`Set it and pass ${flags}, or add ${lines} to the workflow's secrets.`] : []),
    ...(Array.isArray(unlisted?.secrets)
      ? [`Give the case secrets: [${[...unlisted.secrets, ...names].join(', ')}].`]
      : []),
  ];
  return {
    kind: 'secret',
    cause: `${causePrefix} ${nameList}, which ${ungranted.length > 0 ? 'nobody granted' : 'the case does not list'}.`,
    remedy: steps.join(' ') || "Add it to this skill's secrets under per-skill in skillgate.yaml.",
  };
}
