import type { KubeConfig } from "@kubernetes/client-node";
import { Listeners, parseDuration, systemClock, TokenBucket } from "@keelson/api";
import type { Clock, Duration, Logger } from "@keelson/api";
import type { Credential, RestConfig } from "./config/config.ts";
import { Credentials, headerValue } from "./config/credentials.ts";
import { loadConfig, type ConfigOptions } from "./config/load.ts";
import { isLoopback, proxyFor } from "./config/proxy.ts";
import { ApiClient, type SharedState } from "./rest/client.ts";
import { Discovery } from "./rest/discovery.ts";
import type { CallObserver } from "./transport/call-observer.ts";
import { Encodings } from "./rest/encodings.ts";
import { Dialer } from "./transport/dialer.ts";
import { impersonationHeaders } from "./transport/headers.ts";
import { Transport, type RateLimit, type ResponseInfo } from "./transport/transport.ts";
import { loadHttpClient } from "./transport/undici.ts";
import { Warnings } from "./transport/warnings.ts";
import type { Client } from "./types.ts";

/** Options of `connect`. */
export interface ConnectOptions extends ConfigOptions {
  /** A bearer token to sign in with, in place of the credentials that come with the cluster. */
  readonly token?: string | undefined;
  /** The `User-Agent` of its requests. Default: `keelson`. */
  readonly userAgent?: string | undefined;
  /** The name under which the server records its writes. Default: the user agent, up to its first `/`. */
  readonly fieldManager?: string | undefined;
  /**
   * A limit on its requests. Default: none, which leaves fairness to the server. Watches and urgent clients are exempt.
   */
  readonly rateLimit?: RateLimit | undefined;
  /**
   * The deadline of a call that sets none, and of a credential plugin. By default a call has 60 s, which stand still
   * while a plugin runs, and a plugin has 10 minutes, since a person may be signing in.
   */
  readonly timeout?: Duration | undefined;
  /** The longest that a dead connection goes unnoticed. Default: 35 s. */
  readonly silenceTimeout?: Duration | undefined;
  /** Whether to ask for lists in gzip. Default: only from outside the cluster, for a server on another machine. */
  readonly compression?: boolean | undefined;
  /** Takes the server's warnings. */
  readonly log?: Logger | undefined;
  /** The clock of its deadlines and retries. Default: real time. */
  readonly clock?: Clock | undefined;
  /** Is called for every attempt, for metrics. */
  readonly onResponse?: ((response: ResponseInfo) => void) | undefined;
  /** @internal Hears of every call, for metrics and traces. */
  readonly calls?: CallObserver | undefined;
}

/** A client that owns its sockets. */
export interface Connection extends Client, AsyncDisposable {
  /** The API server's URL. */
  readonly server: string;
  /** The service account's or the context's namespace, else `default`. */
  readonly namespace: string;
  /** Whether it signs in as the pod's service account. */
  readonly inCluster: boolean;
  /** When the server was last heard from, by the clock's `now()`. */
  readonly lastResponseAt: number | undefined;
  /** The same cluster and credentials, for client-node's exec, logs and port-forward. It loads that library. */
  kubeConfig(): Promise<KubeConfig>;
  /** Fails the calls and watches under way, also those of derived clients, and closes the sockets. */
  close(): Promise<void>;
}

/**
 * Finds the cluster and reads its credentials' files. Nothing is sent, and no plugin runs, until the first call.
 *
 * @example
 * ```ts
 * await using client = await connect();
 * const { items } = await client.list(Pod, { namespace: "shop" });
 * ```
 */
export async function connect(options: ConnectOptions = {}): Promise<Connection> {
  const { env = process.env, clock = systemClock, userAgent = "keelson", log, rateLimit } = options;
  const timeout = positive(options.timeout ?? 60_000, "timeout");
  const silence = positive(options.silenceTimeout ?? 35_000, "silenceTimeout");
  const found = await loadConfig(options);
  const config = options.token === undefined ? found : withToken(found, options.token);
  const { server } = config;
  const proxy = proxyFor(config, env);
  const closing = new AbortController();
  const awaitsPlugin = options.timeout === undefined && config.exec !== undefined;
  const pluginTimeout = awaitsPlugin ? 600_000 : timeout;
  const credentials = new Credentials(config, { env, clock, timeout: pluginTimeout, signal: closing.signal }, log);
  await credentials.readFiles();

  const onListenerError = (err: unknown): void => log?.error({ err }, "A listener of the API client threw");
  const responseListeners = new Listeners<[ResponseInfo]>(onListenerError);
  if (options.onResponse) responseListeners.add(options.onResponse);
  const transport = new Transport({
    HttpClient: await loadHttpClient(),
    origin: server.origin,
    host: server.host,
    prefix: server.pathname.replace(/\/+$/, ""),
    userAgent: headerValue(userAgent, "The user agent"),
    dialer: new Dialer(config, proxy, clock, Math.min(10_000, silence)),
    limiter: rateLimit && limiterOf(rateLimit, clock),
    warnings: log && new Warnings(log),
    silence,
    direct: config.inCluster,
    timeout,
    awaitsPlugin,
    clock,
    credentials,
    calls: options.calls,
    onResponse: (response) => responseListeners.emit(response),
  });
  const gzip = options.compression ?? !(config.inCluster || config.disableCompression || isLoopback(server));
  const shared: SharedState = {
    transport,
    gzip,
    discovery: new Discovery(clock),
    encodings: new Encodings(clock, log),
    writeListeners: new Listeners(onListenerError),
  };
  const client: Client = new ApiClient(shared, {
    dryRun: false,
    urgent: false,
    fieldManager: options.fieldManager ?? userAgent.split("/")[0]!,
    impersonation: config.impersonate ? impersonationHeaders(config.impersonate) : [],
    signals: [],
    beforeSendHooks: [],
  });

  const signIn = async (): Promise<Credential> => credentials.fresh ?? credentials.load();
  const close = (): Promise<void> => {
    transport.close();
    closing.abort();
    return Promise.resolve();
  };
  const connection = Object.assign(client, {
    server: server.origin + transport.settings.prefix,
    namespace: config.namespace,
    inCluster: config.inCluster,
    lastResponseAt: undefined,
    kubeConfig: async () => (await import("./config/client-node.ts")).kubeConfigOf(config, signIn, proxy),
    close,
    [Symbol.asyncDispose]: close,
  });
  return Object.defineProperty(connection, "lastResponseAt", { get: () => transport.lastResponseAt });
}

function withToken(
  { basic, cert, key, exec, authProvider, impersonate, ...cluster }: RestConfig,
  text: string,
): RestConfig {
  return { ...cluster, token: { text } };
}

function positive(duration: Duration, name: string): number {
  const ms = parseDuration(duration);
  if (!(ms > 0 && ms < 2 ** 31)) throw new RangeError(`${name} must be above 0 and under 24 days, not ${duration}`);
  return ms;
}

function limiterOf({ qps, burst }: RateLimit, clock: Clock): TokenBucket {
  if (qps > 0 && burst >= 1) return new TokenBucket({ qps, burst }, clock);
  throw new RangeError(`rateLimit needs qps above 0 and a burst of 1 or more, not ${qps} and ${burst}`);
}
