import * as z from 'zod';
import type { Fault } from '../../core/errors.ts';
import { parseJson } from '../../core/json.ts';
import type { FatalErrorKind } from '../providers/provider.ts';
import type { Route } from './route.ts';

const messageSchema = z.object({ message: z.string() });
/** AWS has the message at the top level, and the other APIs in `error`. */
const errorBodySchema = z.union([z.object({ error: messageSchema }).transform(({ error }) => error), messageSchema]);

const getApiName = ({ provider, credential }: Route) => `${credential.serviceName ?? provider.name} API`;

export const abbreviateMessage = (message: string) => message.replace(/\s+/g, ' ').trim().slice(0, 300);

/** Summarizes an error response in one line. */
export function describeResponse(status: number, body: string): string {
  // Vertex wraps the error of a streamed request in an array.
  const [json] = [parseJson(body)].flat();
  return `HTTP ${status}: ${abbreviateMessage(errorBodySchema.safeParse(json).data?.message ?? body)}`;
}

const getKeyRemedy = ({ credential }: Route) => credential.remedies?.key ?? `Set ${credential.name} to a valid key.`;

export function createRejectionFault(kind: FatalErrorKind, route: Route, model: string, detail: string): Fault {
  const api = `The ${getApiName(route)}`;
  const { name, remedies } = route.credential;
  const faults: Record<FatalErrorKind, Fault> = {
    key: {
      kind: 'key',
      cause: `${api} rejected ${/^[A-Z_]+$/.test(name) ? `the key in ${name}` : name} (${detail}).`,
      remedy: getKeyRemedy(route),
    },
    model: {
      kind: 'model',
      cause: `${api} does not know the model ${model} (${detail}).`,
      remedy: remedies?.model ?? "Correct the model or judge-model setting, and check the API's base URL.",
    },
    credit: {
      kind: 'credit',
      cause: `The account behind ${name} has no credit left (${detail}).`,
      remedy: 'Add credit or raise its spending limit, then run again.',
    },
    'spend-limit': {
      kind: 'credit',
      cause: `The account behind ${name} has reached a spend limit (${detail}).`,
      remedy: "Raise the organization's or the workspace's limit in the provider's console, or wait until it resets.",
    },
    'agent-version': {
      kind: 'agent',
      cause: `${api} requires a newer version of Claude Code for the model ${model} (${detail}).`,
      remedy:
        'Update it with npm install --global @anthropic-ai/claude-code@latest --allow-scripts=@anthropic-ai/claude-code. In a workflow, update skillgate or choose an older model.',
    },
  };
  return faults[kind];
}

export function createAuthenticationFault(route: Route, detail: string): Fault {
  return {
    kind: 'key',
    cause: `No token for the ${getApiName(route)} could be obtained with ${route.credential.name} (${detail}).`,
    remedy: getKeyRemedy(route),
  };
}

export function createOutageFault(route: Route, detail: string): Fault {
  return {
    kind: 'outage',
    cause: `The ${getApiName(route)} is unavailable (${detail}).`,
    remedy: "Check its status and this machine's connection to it, then run again.",
  };
}

export function createUnsupportedEndpointFault(endpoint: string): Fault {
  return {
    kind: 'setup',
    cause: `A command failed after it requested ${abbreviateMessage(endpoint)}, which skillgate's relay does not serve.`,
    remedy: 'To test that endpoint, create a separate key for the evals and grant it under another name.',
  };
}

export function createBudgetFault(scope: 'run' | 'trial', maxUsd: number): Fault {
  return {
    kind: 'budget',
    cause: `The ${scope}'s budget of $${Number(maxUsd.toPrecision(4))} is spent.`,
    remedy: `Raise ${scope === 'run' ? '--max-cost' : '--max-trial-cost'}, then run again.`,
  };
}
