import { type Dispatcher, EnvHttpProxyAgent } from 'undici';
import { UsageError } from '../../core/errors.ts';
import { getProxyUrl } from '../../core/proxy.ts';

const PROXY_VARIABLES = ['http_proxy', 'HTTP_PROXY', 'https_proxy', 'HTTPS_PROXY'];

/** Creates the HTTP client of the model APIs, which uses the proxies in `env`. Throws a UsageError for an invalid one. */
export function createDispatcher(env: NodeJS.ProcessEnv): Dispatcher {
  const parseProxy = (value = '') => value && getProxyUrl(value);
  try {
    return new EnvHttpProxyAgent({
      httpProxy: parseProxy(env.http_proxy ?? env.HTTP_PROXY),
      httpsProxy: parseProxy(env.https_proxy ?? env.HTTPS_PROXY),
      noProxy: `${env.no_proxy ?? env.NO_PROXY ?? ''},localhost,127.0.0.1,[::1]`,
    });
  } catch {
    // The original error quotes the value, which may contain a password.
    throw new UsageError(
      `${PROXY_VARIABLES.filter((name) => env[name]).join(' or ')} is not the URL of a supported proxy. Use the form http://USER:PASSWORD@HOST:PORT, and percent-encode characters such as # and / in the password.`,
    );
  }
}
