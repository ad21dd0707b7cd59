import { setImmediate } from 'node:timers/promises';
import type { Selection } from '../../catalog/changes/select.ts';
import { type Case, getTestFiles } from '../../catalog/evals/case.ts';
import { FaultError } from '../../core/errors.ts';
import { FaultController, INTERRUPTED } from '../../core/fault-controller.ts';
import { removeAbandonedDirectories } from '../../core/temporary-directory.ts';
import { NO_USAGE, type Usage } from '../../record/trial.ts';
import type { Settings } from '../../settings/schema.ts';
import { type AgentConfig, resolveAgentConfigs } from '../agents/index.ts';
import type { Provider } from '../providers/provider.ts';
import { applyProviderSetting } from '../providers/services/index.ts';
import type { Relay } from '../relay/server.ts';
import type { ServiceHandler } from '../relay/services.ts';
import type { RelaySession, RelaySessionOptions } from '../relay/session.ts';
import { hasSpareDiskSpace } from '../sandbox/disk.ts';
import { createSandboxFactory } from '../sandbox/factory.ts';
import type { Sandbox, SandboxFactory } from '../sandbox/sandbox.ts';
import { type Credentials, classifyCredentials } from '../secrets/grants.ts';
import { createRedactor } from '../secrets/redact.ts';
import { ProgramCache } from './program-cache.ts';
import { openQueues } from './queues.ts';

const MIN_API_TIMEOUT_SECONDS = 5;

export interface RuntimeOptions {
  root: string;
  /** Holds the model keys, PATH and the network settings. No trial inherits it. */
  env: NodeJS.ProcessEnv;
  settings: Settings;
  /** The granted secrets, by name. */
  secrets: Record<string, string>;
  /** Ends the run early, with a valid record of what finished. */
  signal: AbortSignal;
  /** The output directory. Absolute, like `cacheDir`. */
  out?: string;
  /** If it is not set, nothing is cached. */
  cacheDir?: string;
  selection?: Selection;
}

/** What all the work of one run shares. The sandbox and the relay start when they are first needed. */
export class Runtime {
  readonly agentConfigs: AgentConfig[];
  readonly credentials: Credentials;
  /** Copies a JSON value without any key or secret in it. */
  readonly redact = <T>(value: T): T => this.#redact(value);
  readonly queues: ReturnType<typeof openQueues>;
  /** Stops everything: an interruption, or a full disk. */
  readonly faultController = new FaultController();
  /** Stops new work that costs money. Running work fails at its next model call. */
  readonly overspent = new FaultController();
  readonly notes = new Set<string>();
  /** Disposed of when the run ends. */
  readonly resources = new AsyncDisposableStack();

  /** The values that `redact` removes, by name. */
  redactedValues: Record<string, string>;
  #redact: ReturnType<typeof createRedactor>;
  #sandboxFactory?: Promise<SandboxFactory>;
  #relay?: Promise<Relay>;
  #startedRelay?: Relay;

  readonly request: RuntimeOptions;
  readonly maxUsd: number;

  constructor(request: RuntimeOptions, maxUsd = request.settings['max-cost']) {
    this.request = request;
    this.maxUsd = maxUsd;
    const { settings, env, secrets, signal } = request;
    this.agentConfigs = resolveAgentConfigs(settings);
    const agents = this.agentConfigs.map(({ agent }) => agent);
    this.credentials = classifyCredentials(
      applyProviderSetting(env, settings.provider),
      secrets,
      agents.map(({ provider }) => provider),
    );
    this.redactedValues = this.credentials.confidential;
    this.#redact = createRedactor(this.redactedValues);
    this.queues = openQueues({ ...settings, memoryMb: Math.max(...agents.map(({ memoryMb }) => memoryMb)) });
    if (signal.aborted) this.faultController.abort(INTERRUPTED);
    signal.addEventListener('abort', () => this.faultController.abort(INTERRUPTED));
  }

  get spent(): Usage {
    return this.#startedRelay?.budget.usage ?? NO_USAGE;
  }

  /** Throws a FaultError where no sandbox works. */
  getSandboxFactory(): Promise<SandboxFactory> {
    this.#sandboxFactory ??= this.#openSandbox();
    return this.#sandboxFactory;
  }

  async #openSandbox(): Promise<SandboxFactory> {
    const { root, env, settings, out, cacheDir, selection } = this.request;
    const getTestFilePaths = (evalCase: Case) =>
      getTestFiles(evalCase).flatMap((file) => ('from' in file ? file.from : []));
    const evalPaths =
      selection?.skills.flatMap((skill) => [...skill.evalFiles, ...skill.cases.flatMap(getTestFilePaths)]) ?? [];
    // google-github-actions/auth writes its credential file into the checkout.
    const secretPaths = [...settings['env-file'], ...this.credentials.paths];
    const [relay] = await Promise.all([this.#getRelay(), removeAbandonedDirectories()]);
    const agents = this.agentConfigs.map(({ agent }) => agent);
    const programCache = this.resources.use(new ProgramCache(agents, this.faultController.signal));
    const pendingFactory = createSandboxFactory({
      env,
      root,
      confined: !settings['no-sandbox'],
      readable: [...settings.readable, ...programCache.directories],
      allowedHosts: settings['allow-host'],
      relayPort: relay.port,
      envFiles: secretPaths,
      base: selection?.base,
      programs: agents.flatMap(({ program }) => program?.command ?? []),
      hidden: [...secretPaths, ...evalPaths],
      written: [out ?? [], cacheDir ?? []].flat(),
    });
    // The HTTP client loads while this process waits for the sandbox's probe.
    const [sandboxFactory] = await Promise.all([pendingFactory, setImmediate().then(relay.preloadHttpClient)]);
    this.redactedValues = { ...sandboxFactory.secrets, ...this.credentials.confidential };
    this.#redact = createRedactor(this.redactedValues);
    return programCache.attach(sandboxFactory);
  }

  /** Runs `callback` in a new sandbox, and then removes the sandbox. */
  async withSandbox<T>(callback: (sandbox: Sandbox) => Promise<T>): Promise<T> {
    const sandbox = await (await this.getSandboxFactory()).openSandbox();
    try {
      return await callback(sandbox);
    } finally {
      await this.#removeSandbox(sandbox);
    }
  }

  /** While agents are starting, the deletion is deferred so that it does not compete with them for the processor. */
  async #removeSandbox(sandbox: Sandbox): Promise<void> {
    if (this.queues.starts.pending === 0 || this.resources.disposed || !hasSpareDiskSpace()) return sandbox.remove();
    sandbox.close();
    const removal = this.queues.waitForIdleStartQueue().then(sandbox.remove);
    // `close` rethrows the error.
    removal.catch(() => {});
    this.resources.defer(() => removal);
  }

  async #getRelay(): Promise<Relay> {
    const { settings } = this.request;
    const skillTimeouts = Object.values(settings['per-skill']).map(({ timeout = 0 }) => timeout);
    const timeoutMs = Math.round(Math.max(settings.timeout, ...skillTimeouts, MIN_API_TIMEOUT_SECONDS) * 1000);
    const redact = (text: string, tokens = {}) => createRedactor(tokens)(this.redact(text));
    this.#relay ??= import('../relay/server.ts').then(({ startRelay }) =>
      startRelay({ env: this.credentials.env, maxUsd: this.maxUsd, timeoutMs, redact }),
    );
    this.#startedRelay = await this.#relay;
    return this.#startedRelay;
  }

  /** Serves `handler` to trials on the relay's port until `signal` aborts, and returns its URL. */
  async serveOnRelay(handler: ServiceHandler, signal: AbortSignal): Promise<string> {
    return (await this.#getRelay()).serve(handler, signal);
  }

  /** Opens a session for model calls, with one trial's budget. The caller closes it. */
  async openRelaySession({
    onLastingFault,
    maxUsd = this.request.settings['max-trial-cost'],
    ...options
  }: Omit<RelaySessionOptions, 'maxUsd'> & { maxUsd?: number }): Promise<RelaySession> {
    return (await this.#getRelay()).open({
      ...options,
      maxUsd,
      onLastingFault: (fault) => (fault.kind === 'budget' ? this.overspent.abort(fault) : onLastingFault?.(fault)),
    });
  }

  /** Runs a set-up or test command when a core is free. Its signal ends it when the timeout has passed. */
  async enqueueCommand<T>(
    command: (signal: AbortSignal) => Promise<T>,
    { timeout } = this.request.settings,
  ): Promise<T> {
    const result = await this.queues.commands.add(async () => {
      const timedOut = new AbortController();
      const timer = setTimeout(() => timedOut.abort(), timeout * 1000);
      return command(AbortSignal.any([timedOut.signal, this.faultController.signal])).finally(() =>
        clearTimeout(timer),
      );
    });
    // A command that was interrupted has neither passed nor timed out.
    if (this.faultController.fault) throw new FaultError(this.faultController.fault);
    return result;
  }

  async close(): Promise<void> {
    await (await this.#relay?.catch(() => undefined))?.close();
    await this.resources.disposeAsync();
  }
}

/** Distinguishes a scripted model, a gateway, a cloud and the real API. It omits the port, which changes too often. */
export function getApiHost(runtime: Runtime, provider: Provider): string {
  const url =
    provider.findCredential(runtime.credentials.env)?.baseUrl ??
    provider.findCredential({ [provider.keyNames[0]]: '-' })?.baseUrl;
  const parsed = URL.parse(url ?? '');
  return parsed ? parsed.hostname + parsed.pathname.replace(/\/$/, '') : '';
}
