import { resolve } from 'node:path';
import type { Fault } from '../../../core/errors.ts';
import type { Settings } from '../../../settings/schema.ts';
import {
  CUSTOM_HEADERS_VARIABLE,
  findHeaderSecrets,
  mergeHeaders,
  parseCustomHeaders,
} from '../credentials/custom-headers.ts';
import type { Credential, ProviderSecrets } from '../provider.ts';
import { ANTHROPIC_KEY_NAMES, anthropicService } from './anthropic.ts';
import { bedrock } from './bedrock.ts';
import { foundry } from './foundry.ts';
import { type ClaudeService, isSwitchOn } from './service.ts';
import { vertex } from './vertex.ts';

const SERVICES: ClaudeService[] = [anthropicService, bedrock, vertex, foundry];

/** The inputs of all services. `switchNames` are the variables that select an input's service. */
export const SERVICE_INPUTS = SERVICES.flatMap(({ inputs, switchNames }) =>
  Object.entries(inputs).map(([name, input]) => ({ ...input, name, switchNames })),
);

/** If this variable is set, only an API key is used, and never the identity of the job or of the machine. */
export const KEYS_ONLY_VARIABLE = 'SKILLGATE_API_KEYS_ONLY';

/** On a cloud, these variables name the models or deployments behind the aliases that a skill or a subagent uses. */
const MODEL_ALIAS_VARIABLE = /^ANTHROPIC_DEFAULT_[A-Z]+_MODEL$/;

const findSelectedServices = (env: NodeJS.ProcessEnv) =>
  SERVICES.filter(({ switchNames }) => switchNames.some((name) => isSwitchOn(env[name])));

/** Returns `env` with Claude Code's switches set so that they select `provider`, and nothing else. */
export function applyProviderSetting(env: NodeJS.ProcessEnv, provider: Settings['provider']): NodeJS.ProcessEnv {
  if (!provider) return env;
  const otherSwitches = SERVICES.filter(({ id }) => id !== provider).flatMap(({ switchNames }) => switchNames);
  const filteredEnv = Object.fromEntries(Object.entries(env).filter(([name]) => !otherSwitches.includes(name)));
  const [switchName] = SERVICES.find(({ id }) => id === provider)?.switchNames ?? [];
  const needsSwitch = switchName && findSelectedServices(filteredEnv).length === 0;
  return needsSwitch ? { ...filteredEnv, [switchName]: '1' } : filteredEnv;
}

/** Resolves the credential of the service that `env` selects, and adds the custom headers to its requests. */
export function resolveServiceCredential(env: NodeJS.ProcessEnv): Credential | Fault | undefined {
  const [service = anthropicService, otherService] = findSelectedServices(env);
  if (otherService) {
    return {
      kind: 'key',
      cause: `The CLAUDE_CODE_USE_ variables select both ${service.id} and ${otherService.id}.`,
      remedy: 'Unset one of them, or choose with --provider.',
    };
  }
  const credential = service.resolveCredential(env);
  if (!credential || 'remedy' in credential) return credential;
  const isApiKey = [...ANTHROPIC_KEY_NAMES, ...service.keyNames].includes(credential.name);
  if (env[KEYS_ONLY_VARIABLE] && !isApiKey) return undefined;
  if (!/^https?:$/.test(URL.parse(credential.baseUrl)?.protocol ?? '')) {
    return {
      kind: 'key',
      cause: `The base URL of the provider ${service.id} is not a valid URL.`,
      remedy: 'Correct the variable whose name ends in _BASE_URL. Its value must start with https:// or http://.',
    };
  }
  const { headers, fault } = parseCustomHeaders(env);
  const aliasEntries = Object.entries(env).filter(([name, value]) => MODEL_ALIAS_VARIABLE.test(name) && value);
  const modelAliases = service === anthropicService ? {} : (Object.fromEntries(aliasEntries) as Record<string, string>);
  return (
    fault ?? {
      ...credential,
      getRelayEnvironment: (url, token) => ({ ...credential.getRelayEnvironment?.(url, token), ...modelAliases }),
      authorize: (request, fetch) =>
        credential.authorize({ ...request, headers: mergeHeaders(request.headers, headers) }, fetch),
    }
  );
}

/** The credentials of a cloud that is not selected are ordinary secrets, which the user may grant to a case. */
export function findServiceSecrets(env: NodeJS.ProcessEnv): ProviderSecrets {
  const [service = anthropicService] = findSelectedServices(env);
  const secretNames = [...service.secretNames, 'ACTIONS_ID_TOKEN_REQUEST_TOKEN'];
  return {
    keyNames: [...service.keyNames, CUSTOM_HEADERS_VARIABLE],
    values: {
      ...Object.fromEntries(secretNames.map((name) => [name, env[name]])),
      ...service.readFileSecrets?.(env),
      ...findHeaderSecrets(parseCustomHeaders(env).headers),
    },
    paths: service.pathNames.flatMap((name) => (env[name] ? resolve(env[name]) : [])),
  };
}
