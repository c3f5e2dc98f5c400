// HTTP to one server. `Transport.send` is the retry loop: each `Attempt` takes a connection from a `Pool`, within the
// deadline and signals of one `RequestLifetime`.
//
// - A write is sent again only if the server cannot have acted on it. Otherwise the request is marked `inDoubt`.
// - The `beforeSend` hooks run as each attempt is written, with nothing awaited in between.
// - Watches, urgent calls and other calls have separate pools, so that none can hold up another.
import { backoffDelay, parseDuration, type Backoff, type Clock, type TokenBucket } from "@keelson/api";
import type { EncodedBody } from "../codec/codec.ts";
import type { Credential } from "../config/config.ts";
import { sameTls, type Credentials } from "../config/credentials.ts";
import { ConnectionError, describeRequest, type ApiError } from "../errors/errors.ts";
import { errorOfReply, isWrite } from "../errors/status.ts";
import type { ApiRequest, CallOptions } from "../types.ts";
import { Attempt, type ResponseStream } from "./attempt.ts";
import type { CallObserver } from "./call-observer.ts";
import { retryAfter } from "./headers.ts";
import { Pool, type PoolKind, type PoolSettings } from "./pool.ts";
import { RequestLifetime, ActiveRequests, Cancellation } from "./request-lifetime.ts";
import { isParserError, isSilence, type HttpConnection } from "./undici.ts";
import type { Warnings } from "./warnings.ts";

const maxAttempts = 10;
const reconnectDelays = [0, 100, 400];
const overloadBackoff: Backoff = { initial: 250, max: 5000, jitter: [1, 1.25] };

/** How fast requests may leave. */
export interface RateLimit {
  /** Requests a second, in the long run. */
  readonly qps: number;
  /** Requests that may leave at once after a quiet time. */
  readonly burst: number;
}

/** One attempt's result, for metrics. */
export interface ResponseInfo {
  /** The HTTP method. */
  readonly method: string;
  /** The HTTP status code, or 0 if no reply came. */
  readonly code: number;
  /** The API server's host. */
  readonly host: string;
}

/** What a transport is made from. */
export interface TransportSettings extends PoolSettings {
  /** Whether the connections are known to end at the API server itself. */
  readonly direct: boolean;
  readonly host: string;
  /** Put before every path. */
  readonly prefix: string;
  readonly userAgent: string;
  readonly timeout: number;
  /** Whether `timeout` stands still while credentials load. */
  readonly awaitsPlugin: boolean;
  readonly clock: Clock;
  readonly credentials: Credentials;
  readonly limiter: TokenBucket | undefined;
  readonly warnings: Warnings | undefined;
  readonly onResponse: (response: ResponseInfo) => void;
  readonly calls?: CallObserver | undefined;
}

/** What one client adds to all of its calls. */
export interface ClientSettings {
  readonly signals: readonly AbortSignal[];
  readonly beforeSendHooks: readonly ((request: ApiRequest) => void)[];
  /** Names and values, alternating. */
  readonly impersonation: readonly string[];
  readonly urgent: boolean;
}

/** A request as it goes on the wire. */
export interface HttpRequest {
  readonly request: ApiRequest | undefined;
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly accept: string;
  readonly gzip?: boolean;
  /** The server answers 304 if this is still the content's tag. */
  readonly etag?: string | undefined;
  readonly content?: EncodedBody;
  readonly stream?: ResponseStream;
  /** Set by the transport: an attempt may have taken effect without a reply that says so. */
  inDoubt?: boolean;
}

type FailedRequest = Pick<HttpRequest, "request" | "inDoubt">;

/** A successful reply. */
export type Reply = Pick<Attempt, "headers" | "body" | "codec" | "decode">;

/** Gets requests to the server and replies back: deadlines, the rate limit, credentials, connections and retries. */
export class Transport {
  readonly settings: TransportSettings;
  lastResponseAt: number | undefined;
  readonly #active: ActiveRequests;
  readonly #pools: Readonly<Record<PoolKind, Pool>>;
  readonly #onAlive = (): void => void (this.lastResponseAt = this.settings.clock.now());
  #closed = false;

  constructor(settings: TransportSettings) {
    this.settings = settings;
    this.#active = new ActiveRequests(settings.clock);
    const pool = (kind: PoolKind): Pool => new Pool(settings, kind);
    this.#pools = { call: pool("call"), watch: pool("watch"), urgent: pool("urgent") };
  }

  /** Sends a request until it succeeds, or it is not safe or useful to try again. */
  async send(http: HttpRequest, client: ClientSettings, options: CallOptions | undefined): Promise<Reply> {
    const { credentials, limiter } = this.settings;
    const timeout = options?.timeout === undefined ? this.settings.timeout : parseDuration(options.timeout);
    const signals = options?.signal ? [...client.signals, options.signal] : client.signals;
    const scope = new RequestLifetime(this.#active, signals, timeout);
    if (this.#closed) scope.cancel("closed");
    const pool = this.#pools[http.stream ? "watch" : client.urgent ? "urgent" : "call"];
    const calls = http.stream ? undefined : this.settings.calls;
    const began = calls ? this.settings.clock.monotonic() : 0;
    const span = calls?.start?.(http);
    let lastCode = 0;
    let failed = false;
    let streaming = false;
    let reconnects = 0;
    let renewed = false;
    try {
      for (let attempts = 1; ; attempts++) {
        scope.throwIfCancelled();
        const wait = client.urgent || http.request?.verb === "watch" ? 0 : (limiter?.reserve() ?? 0);
        if (wait > 0) await this.#waitForToken(scope, wait);
        const credential = credentials.fresh ?? (await this.#signIn(scope, http, options));
        pool.use(credential);
        let connection = pool.take();
        while (!connection) {
          await this.#grow(pool, scope, http);
          connection = pool.take();
        }
        scope.throwIfCancelled();

        const attempt = this.#startAttempt(connection, scope, http, client, credential, span?.headers);
        await attempt.settled;
        if (attempt.refusal) throw attempt.refusal.thrown;
        this.#observe(attempt, http);
        const { code, error } = attempt;
        lastCode = code;
        if (!error && code < 300 && (!http.stream || code === 200)) {
          streaming = http.stream !== undefined;
          return attempt;
        }

        let delay: number | undefined;
        let failure: Error;
        if (error) {
          http.inDoubt ||= attempt.sent;
          const gaveUp = scope.cancelled && (scope.cancelled.why === "deadline" || client.urgent);
          if ((gaveUp && attempt.unanswered) || isSilence(error)) pool.evict(connection);
          scope.throwIfCancelled();
          failure = this.connectionError(http, error);
          if (!attempt.sent || !isWrite(http.request)) delay = reconnectDelays[reconnects++];
        } else {
          const refusal = errorOfReply(code, attempt.decode(), attempt.body.bytes().toString(), http.request);
          failure = refusal;
          http.inDoubt ||= code >= 500;
          if (code !== 401) delay = this.#retryDelay(refusal, attempt, attempts);
          else if (!renewed) {
            renewed = true;
            credentials.invalidate(credential);
            const next = credentials.fresh ?? (await this.#signIn(scope, http, options));
            if (next.authorization !== credential.authorization || !sameTls(next, credential)) delay = 0;
          }
        }
        if (delay === undefined || attempts >= maxAttempts || delay >= scope.remaining) throw failure;
        if (delay > 0) await scope.sleep(delay);
      }
    } catch (error) {
      failed = true;
      throw error instanceof Cancellation ? this.errorOfCancellation(error, http, timeout) : error;
    } finally {
      if (!streaming) scope.end();
      span?.end(lastCode, failed);
      calls?.ended(http.method, this.settings.host, (this.settings.clock.monotonic() - began) / 1000);
    }
  }

  /** Fails every call, now and from now on, and closes the sockets. */
  close(): void {
    this.#closed = true;
    this.#active.close();
    for (const pool of Object.values(this.#pools)) pool.close();
    this.settings.dialer.close();
  }

  /** What a cancelled call throws. */
  errorOfCancellation({ why, reason }: Cancellation, http: FailedRequest, timeout: number): unknown {
    if (why === "aborted") return reason;
    const overdue = `${this.settings.host} did not answer within ${Math.max(0, Math.round(timeout))} ms`;
    return failureOf(http, why === "closed" ? "the client is closed" : overdue, { timedOut: why === "deadline" });
  }

  /** What a call throws when its connection fails. */
  connectionError(http: FailedRequest, error: Error): ConnectionError {
    const { code } = error as NodeJS.ErrnoException;
    const problem = `the connection to ${this.settings.host} failed: ${error.message || code}`;
    return failureOf(http, problem, { cause: isParserError(error) ? undefined : error });
  }

  async #waitForToken(scope: RequestLifetime, ms: number): Promise<void> {
    try {
      await scope.sleep(ms);
    } catch (cancellation) {
      this.settings.limiter?.refund();
      throw cancellation;
    }
  }

  async #grow(pool: Pool, scope: RequestLifetime, http: HttpRequest): Promise<void> {
    try {
      await scope.wait(pool.grow());
    } catch (error) {
      if (error instanceof Cancellation) throw error;
      // The authority may have been replaced, or a key read between two writes.
      this.settings.credentials.reread();
      this.settings.onResponse({ method: http.method, code: 0, host: this.settings.host });
      throw this.connectionError(http, error as Error);
    }
  }

  #startAttempt(
    connection: HttpConnection,
    scope: RequestLifetime,
    http: HttpRequest,
    client: ClientSettings,
    { authorization }: Credential,
    traceHeaders: readonly string[] | undefined,
  ): Attempt {
    const { request, method, content, stream } = http;
    const headers = ["accept", http.accept, "user-agent", this.settings.userAgent];
    if (authorization) headers.push("authorization", authorization);
    if (content) headers.push("content-type", content.type);
    if (http.gzip) headers.push("accept-encoding", "gzip");
    if (http.etag) headers.push("if-none-match", http.etag);
    headers.push(...client.impersonation);
    if (traceHeaders) headers.push(...traceHeaders);
    const path = this.settings.prefix + (stream ? stream.prepare(scope, connection, http.path) : http.path);
    const beforeSend = (): void => {
      if (request) for (const hook of client.beforeSendHooks) hook(request);
      scope.throwIfCancelled();
    };
    const attempt = new Attempt(
      connection,
      { method, path, headers, body: content?.bytes },
      { beforeSend, onAlive: this.#onAlive, stream },
    );
    scope.onCancel = () => attempt.cancel();
    return attempt;
  }

  #observe({ code, sent, headers }: Attempt, { method, request }: HttpRequest): void {
    if (sent) this.settings.onResponse({ method, code, host: this.settings.host });
    if (headers.warning) this.settings.warnings?.report(headers.warning, request);
  }

  /** Waits for credentials. A failure counts as an attempt that got no reply. */
  async #signIn(scope: RequestLifetime, http: HttpRequest, options: CallOptions | undefined): Promise<Credential> {
    const { credentials, awaitsPlugin, onResponse, host } = this.settings;
    const left = awaitsPlugin && options?.timeout === undefined ? scope.remaining : undefined;
    if (left !== undefined) scope.setDeadline(Infinity);
    try {
      const credential = await scope.wait(credentials.load());
      if (left !== undefined) scope.setDeadline(left);
      return credential;
    } catch (error) {
      if (error instanceof Cancellation && error.why !== "deadline") throw error;
      onResponse({ method: http.method, code: 0, host });
      if (!(error instanceof Cancellation)) throw error;
      throw failureOf(http, `the time ran out while waiting for ${credentials.source}`, { timedOut: true });
    }
  }

  /** How long to wait before repeating a refused request, if it is to be repeated. */
  #retryDelay({ code, reason, request, causes }: ApiError, { headers }: Attempt, attempts: number): number | undefined {
    const asked = retryAfter(headers["retry-after"], this.settings.clock.now());
    if (code === 429) {
      // A disruption budget's refusal is an answer, not overload.
      if (causes.some((cause) => cause.reason === "DisruptionBudget")) return undefined;
      return asked ?? backoffDelay(overloadBackoff, attempts - 1);
    }
    // After any other failure a write may have happened.
    return code >= 500 && reason !== "ResourceVersionTooLarge" && !isWrite(request) ? asked : undefined;
  }
}

function failureOf(
  http: FailedRequest,
  problem: string,
  details: { timedOut?: boolean; cause?: unknown },
): ConnectionError {
  const { request, inDoubt: sent = false } = http;
  const doubt = sent && isWrite(request) && !request.dryRun ? ". The write may have happened" : "";
  return new ConnectionError(`Cannot ${describeRequest(request)}: ${problem}${doubt}`, { ...details, request, sent });
}
