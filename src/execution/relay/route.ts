import type { Dispatcher } from 'undici';
import type { Credential, Provider } from '../providers/provider.ts';

/** What the relay needs to call one model API. */
export interface Route {
  provider: Provider;
  credential: Credential;
  dispatcher: Dispatcher;
  /** Removes the user's secrets and `tokens` from an error response, which may quote them and is forwarded to the trial. */
  redact(text: string, tokens?: Record<string, string>): string;
}
