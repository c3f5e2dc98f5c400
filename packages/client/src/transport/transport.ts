import { parseDuration, type Clock } from "@keelson/api";
import { Call, Calls, Stop } from "./request-scope.ts";
import { sameTls, type Credential, type Credentials } from "../config/credentials.ts";
import { ConnectionError, describeRequest, type ApiError } from "../errors/errors.ts";
import { Exchange, type Sink } from "./attempt.ts";
import { retryAfter } from "./headers.ts";
import { Pool, type Lane, type Link, type PoolSettings } from "./pool.ts";
import type { RateLimiter } from "./rate-limit.ts";
import { errorOfReply, isWrite } from "../errors/status.ts";
import type { ApiRequest, CallOptions } from "../types.ts";
import type { Warnings } from "./warnings.ts";

const mostAttempts = 10;
const pausesAfterBreaks = [0, 100, 400];

/** One attempt's result, for metrics. */
export interface ResponseInfo {
  readonly method: string;
  /** The HTTP status code, or 0 if no reply came. */
  readonly code: number;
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
  readonly limiter: RateLimiter | undefined;
  readonly warnings: Warnings | undefined;
  readonly onResponse: (response: ResponseInfo) => void;
}

/** What one client adds to all of its calls. */
export interface Sender {
  readonly signals: readonly AbortSignal[];
  readonly fences: readonly ((request: ApiRequest) => void)[];
  /** Names and values, alternating. */
  readonly impersonation: readonly string[];
  readonly urgent: boolean;
}

/** Takes a reply as it arrives, as a watch does. Once open it owns the call, and ends it. */
export interface Stream extends Sink {
  /** Prepares for an attempt on this link, and gives the path for it. */
  prepare(call: Call, link: Link, path: string): string;
}

/** A request as it goes on the wire. */
export interface Message {
  readonly request: ApiRequest | undefined;
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly accept?: string | undefined;
  readonly gzip?: boolean;
  /** The server answers 304 if this is still the content's tag. */
  readonly etag?: string | undefined;
  readonly contentType?: string | undefined;
  readonly body?: Buffer | undefined;
  readonly stream?: Stream;
  /** Set by the transport: an attempt may have taken effect without a reply that says so. */
  inDoubt?: boolean;
}

/** A successful reply. */
export type Reply = Pick<Exchange, "headers" | "body">;

/** Gets requests to the server and replies back: deadlines, the rate limit, credentials, connections and retries. */
export class Transport {
  readonly settings: TransportSettings;
  lastResponseAt: number | undefined;
  readonly #calls: Calls;
  readonly #pools: Readonly<Record<Lane, Pool>>;
  readonly #onHeard = (): void => void (this.lastResponseAt = this.settings.clock.now());
  #closed = false;

  constructor(settings: TransportSettings) {
    this.settings = settings;
    this.#calls = new Calls(settings.clock);
    const pool = (lane: Lane): Pool => new Pool(settings, lane);
    this.#pools = { call: pool("call"), watch: pool("watch"), urgent: pool("urgent") };
  }

  /** Sends a message until it succeeds, or it is not safe or useful to try again. */
  async send(message: Message, sender: Sender, options: CallOptions | undefined): Promise<Reply> {
    const { credentials, limiter } = this.settings;
    const timeout = options?.timeout === undefined ? this.settings.timeout : parseDuration(options.timeout);
    const call = new Call(this.#calls, options?.signal ? [...sender.signals, options.signal] : sender.signals, timeout);
    if (this.#closed) call.stop("closed");
    const pool = this.#pools[message.stream ? "watch" : sender.urgent ? "urgent" : "call"];
    let streaming = false;
    let breaks = 0;
    let renewed = false;
    try {
      for (let attempt = 1; ; attempt++) {
        call.check();
        const turn = sender.urgent || message.request?.verb === "watch" ? 0 : (limiter?.reserve() ?? 0);
        if (turn > 0) await this.#waitForTurn(call, turn);
        const credential = credentials.fresh ?? (await this.#signIn(call, message, options));
        pool.use(credential);
        let link = pool.take();
        while (!link) {
          await this.#grow(pool, call, message);
          link = pool.take();
        }
        call.check();

        const exchange = this.#begin(link, call, message, sender, credential);
        await exchange.settled;
        if (exchange.refusal) throw exchange.refusal.thrown;
        this.#observe(exchange, message);
        const { code, error } = exchange;
        if (!error && code < 300 && (!message.stream || code === 200)) {
          streaming = message.stream !== undefined;
          return exchange;
        }

        let pause: number | undefined;
        let failure: Error;
        if (error) {
          message.inDoubt ||= exchange.sent;
          const gaveUp = call.stopped && (call.stopped.why === "deadline" || sender.urgent);
          if ((gaveUp && exchange.unanswered) || isSilence(error)) pool.distrust(link);
          call.check();
          failure = this.connectionError(message, error);
          if (!exchange.sent || !isWrite(message.request)) pause = pausesAfterBreaks[breaks++];
        } else {
          const refusal = errorOfReply(code, exchange.body.text(), message.request);
          failure = refusal;
          message.inDoubt ||= code >= 500;
          if (code !== 401) pause = this.#pauseAfter(refusal, exchange, attempt);
          else if (!renewed) {
            renewed = true;
            credentials.refused(credential);
            const next = credentials.fresh ?? (await this.#signIn(call, message, options));
            if (next.authorization !== credential.authorization || !sameTls(next, credential)) pause = 0;
          }
        }
        if (pause === undefined || attempt >= mostAttempts || pause >= call.remaining) throw failure;
        if (pause > 0) await call.sleep(pause);
      }
    } catch (error) {
      throw error instanceof Stop ? this.errorOfStop(error, message, timeout) : error;
    } finally {
      if (!streaming) call.end();
    }
  }

  /** Fails every call, now and from now on, and closes the sockets. */
  close(): void {
    this.#closed = true;
    this.#calls.close();
    for (const pool of Object.values(this.#pools)) pool.close();
    this.settings.dialer.close();
  }

  /** What a stopped call throws. */
  errorOfStop({ why, reason }: Stop, message: Message, timeout: number): unknown {
    if (why === "aborted") return reason;
    const late = `${this.settings.host} did not answer within ${Math.max(0, Math.round(timeout))} ms`;
    return failureOf(message, why === "closed" ? "the client is closed" : late, { timedOut: why === "deadline" });
  }

  /** What a call throws when its connection fails. */
  connectionError(message: Message, error: Error): ConnectionError {
    const { code } = error as NodeJS.ErrnoException;
    const problem = `the connection to ${this.settings.host} failed: ${error.message || code}`;
    // A parser's error holds the bytes that it could not read.
    return failureOf(message, problem, { cause: "data" in error ? undefined : error });
  }

  async #waitForTurn(call: Call, ms: number): Promise<void> {
    try {
      await call.sleep(ms);
    } catch (stop) {
      this.settings.limiter?.refund();
      throw stop;
    }
  }

  async #grow(pool: Pool, call: Call, message: Message): Promise<void> {
    try {
      await call.wait(pool.grow());
    } catch (error) {
      if (error instanceof Stop) throw error;
      // The authority may have been replaced, or a key read between two writes.
      this.settings.credentials.reread();
      this.settings.onResponse({ method: message.method, code: 0, host: this.settings.host });
      throw this.connectionError(message, error as Error);
    }
  }

  #begin(link: Link, call: Call, message: Message, sender: Sender, { authorization }: Credential): Exchange {
    const { request, method, body, stream } = message;
    const headers = ["accept", message.accept ?? "application/json", "user-agent", this.settings.userAgent];
    if (authorization) headers.push("authorization", authorization);
    if (body) headers.push("content-type", message.contentType ?? "application/json");
    if (message.gzip) headers.push("accept-encoding", "gzip");
    if (message.etag) headers.push("if-none-match", message.etag);
    headers.push(...sender.impersonation);
    const path = this.settings.prefix + (stream ? stream.prepare(call, link, message.path) : message.path);
    const fence = (): void => {
      if (request) for (const check of sender.fences) check(request);
      call.check();
    };
    const exchange = new Exchange(
      link,
      { method, path, headers, body },
      { fence, onHeard: this.#onHeard, sink: stream },
    );
    call.onStop = () => exchange.cancel();
    return exchange;
  }

  #observe({ code, sent, headers }: Exchange, { method, request }: Message): void {
    if (sent) this.settings.onResponse({ method, code, host: this.settings.host });
    if (headers.warning) this.settings.warnings?.report(headers.warning, request);
  }

  /** Waits for credentials. A failure counts as an attempt that got no reply. */
  async #signIn(call: Call, message: Message, options: CallOptions | undefined): Promise<Credential> {
    const { credentials, awaitsPlugin, onResponse, host } = this.settings;
    const left = awaitsPlugin && options?.timeout === undefined ? call.remaining : undefined;
    if (left !== undefined) call.limit(Infinity);
    try {
      const credential = await call.wait(credentials.load());
      if (left !== undefined) call.limit(left);
      return credential;
    } catch (error) {
      if (error instanceof Stop && error.why !== "deadline") throw error;
      onResponse({ method: message.method, code: 0, host });
      if (!(error instanceof Stop)) throw error;
      throw failureOf(message, `the time ran out while waiting for ${credentials.source}`, { timedOut: true });
    }
  }

  /** How long to wait before repeating a refused request, if it is to be repeated. */
  #pauseAfter({ code, reason, request, causes }: ApiError, { headers }: Exchange, attempt: number): number | undefined {
    const asked = retryAfter(headers["retry-after"], this.settings.clock.now());
    if (code === 429) {
      // A disruption budget's refusal is an answer, not overload.
      if (causes.some((cause) => cause.reason === "DisruptionBudget")) return undefined;
      return asked ?? Math.min(5000, 125 * 2 ** attempt) * (1 + Math.random() / 4);
    }
    // After any other failure a write may have happened.
    return code >= 500 && reason !== "ResourceVersionTooLarge" && !isWrite(request) ? asked : undefined;
  }
}

function isSilence(error: NodeJS.ErrnoException): boolean {
  return error.code === "UND_ERR_HEADERS_TIMEOUT" || error.code === "UND_ERR_BODY_TIMEOUT";
}

function failureOf(
  message: Message,
  problem: string,
  details: { timedOut?: boolean; cause?: unknown },
): ConnectionError {
  const { request, inDoubt: sent = false } = message;
  const doubt = sent && isWrite(request) && !request.dryRun ? ". The write may have happened" : "";
  return new ConnectionError(`Cannot ${describeRequest(request)}: ${problem}${doubt}`, { ...details, request, sent });
}
