/** Converts the value of a proxy setting to a URL. Like curl, it assumes `http://` for a value without a scheme. */
export const getProxyUrl = (proxy: string) => (proxy.includes('://') ? proxy : `http://${proxy}`);
