const MAX_REFRESH_MARGIN_MS = 5 * 60_000;
const ACQUISITION_TIMEOUT_MS = 60_000;

export interface ExpiringToken<T> {
  value: T;
  /** Milliseconds since the epoch. Without it, the token is used until the service rejects it. */
  expiresAt?: number;
}

/** The vendors' libraries have no timeout in common, and a request that never ends would block every trial. */
function rejectAfterTimeout<T>(promise: Promise<T>): Promise<T> {
  const timeout = Promise.withResolvers<never>();
  const timer = setTimeout(() => timeout.reject(new Error('ETIMEDOUT: no token arrived')), ACQUISITION_TIMEOUT_MS);
  return Promise.race([promise, timeout.promise]).finally(() => clearTimeout(timer));
}

/**
 * Shares one short-lived token between all requests, and replaces it before it expires. Concurrent callers share one
 * call of `acquireToken`, which receives the arguments of the first of them.
 */
export function createTokenCache<T, Parameters extends unknown[]>(
  acquireToken: (...parameters: Parameters) => Promise<ExpiringToken<T>>,
) {
  let cached: { value: T; refreshAt: number; expiresAt: number } | undefined;
  let pendingRefresh: Promise<NonNullable<typeof cached>> | undefined;

  async function refreshToken(parameters: Parameters) {
    try {
      const { value, expiresAt = Infinity } = await rejectAfterTimeout(acquireToken(...parameters));
      const marginMs = Math.min(MAX_REFRESH_MARGIN_MS, (expiresAt - Date.now()) / 4);
      cached = { value, expiresAt, refreshAt: expiresAt - marginMs };
    } catch (error) {
      if (!cached || Date.now() >= cached.expiresAt) throw error;
      // The token is still valid, so the refresh is repeated after half of its remaining lifetime.
      cached.refreshAt = (Date.now() + cached.expiresAt) / 2;
    }
    return cached;
  }

  return async function getToken(...parameters: Parameters) {
    let token = cached;
    if (!token || Date.now() >= token.refreshAt) {
      pendingRefresh ??= refreshToken(parameters).finally(() => {
        pendingRefresh = undefined;
      });
      token = await pendingRefresh;
    }
    // A late rejection of an earlier token must not discard its replacement.
    const invalidateToken = () => {
      if (cached === token) cached = undefined;
    };
    return { value: token.value, invalidateToken };
  };
}
