// TLS and HTTP for the webhooks: it admits callers, reads each body within the memory budget and its deadline, and
// hands it to a route. A new certificate is served without a restart, and a stop answers the calls that have begun.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Server } from "node:https";
import { Server as NetServer, type AddressInfo, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import type { SecureContextOptions, TLSSocket } from "node:tls";
import fastify, { type FastifyInstance } from "fastify";
import { parseDuration, sleep, systemClock } from "@keelson/api";
import type { Logger } from "@keelson/api";
import type { KeyPair } from "@keelson/manager";
import { BodyReader, checkInterval, tooLarge } from "./body.ts";
import { BadRequest } from "../json/parse.ts";
import type { MemoryBudget } from "../review/memory.ts";
import { unknownPath, type Refusals } from "./refusals.ts";

/** What answers on one path. */
export interface Route {
  readonly maxBytes: number;
  /** How long the caller waits, in milliseconds, unless the request names a shorter time. */
  readonly timeout: number;
  /** The JSON to send back by `deadline`, in monotonic time: whole, or in pieces. `body` lasts until it has been sent. */
  answer(
    body: Buffer,
    deadline: number,
    request: Pick<IncomingMessage, "headers">,
  ): string | Promise<string> | AsyncGenerator<string, string>;
  onStart(): void;
  /** `code` is 0 if the caller left first. */
  onEnd(code: number, seconds: number): void;
}

/** Which callers are let in. */
export interface ClientCertificates {
  /** The authorities, as PEM, one of which must have signed the caller's certificate. */
  readonly ca: string;
  /** The common names that are accepted. Default: any. */
  readonly names?: readonly string[];
}

/**
 * The API server does not repeat a call that it sent just as we closed the connection. It drops its idle connections,
 * used or not, after 90 s, so we wait longer.
 */
const idleTimeout = 120_000;

/**
 * The last words on an idle connection. If a call is already on its way, the API server takes them for the answer, and
 * repeats the call on another connection. Otherwise it logs an unsolicited response.
 */
const callAgain = "HTTP/1.1 503 Stopping\r\nretry-after: 0\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/** No more answers wait for the end of a turn, so that their callers can work while the rest are made. */
const mostReady = 8;

/** What a listener works with. */
export interface ListenerOptions {
  readonly log: Logger;
  readonly bodies: MemoryBudget;
  readonly refusals: Refusals;
  readonly clients: ClientCertificates | undefined;
  /** What answers a review that is posted to a path with no route. */
  readonly otherPaths?: (path: string) => Route;
}

interface InFlightCall {
  readonly route: Route;
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly start: number;
  readonly deadline: number;
  body?: BodyReader;
}

/** The HTTPS side of a webhook server. It speaks HTTP/1.1, which is all that the API server uses behind a Service. */
export class Listener {
  readonly #app: FastifyInstance<Server>;
  readonly #server: Server;
  readonly #clients: ClientCertificates | undefined;
  readonly #log: Logger;
  readonly #bodies: MemoryBudget;
  readonly #refusals: Refusals;
  readonly #otherPaths: ListenerOptions["otherPaths"];
  readonly #sockets = new Set<Socket>();
  /** The same connections, once their handshake has ended. */
  readonly #secured = new Set<TLSSocket>();
  /** Requests whose bodies are still arriving. */
  readonly #receiving = new Set<InFlightCall>();
  readonly #ready: [InFlightCall, string][] = [];
  #inFlight = 0;
  /** When a call was last answered, or a connection made, whose first call is then on its way. */
  #lastActive = -Infinity;
  #closing = false;
  #bodyChecker: NodeJS.Timeout | undefined;
  #lastQuery = { text: "", timeout: Infinity };

  constructor(routes: ReadonlyMap<string, Route>, pair: KeyPair, options: ListenerOptions) {
    const { log, bodies, refusals, clients } = options;
    this.#otherPaths = options.otherPaths;
    this.#clients = clients;
    this.#log = log;
    this.#bodies = bodies;
    this.#refusals = refusals;
    this.#app = fastify({
      https: {
        ...this.#secureOptions(pair),
        requestCert: clients !== undefined,
        handshakeTimeout: 10_000,
        headersTimeout: idleTimeout,
      },
      keepAliveTimeout: idleTimeout,
      requestTimeout: idleTimeout,
      // Otherwise fastify loads Ajv and a serializer compiler, which no route here uses.
      schemaController: { compilersFactory: { buildValidator: () => unused, buildSerializer: () => unused } },
    });
    for (const path of routes.keys()) this.#app.all(path, unused);
    // Bodies are taken from the raw stream, where their deadline and the memory that they share can be enforced.
    this.#app.addHook("onRequest", (request, reply, _done) => {
      reply.hijack();
      this.#receive(routes.get(request.routeOptions.url ?? ""), request.raw, reply.raw);
    });
    this.#server = this.#app.server;
    this.#server.on("connection", (socket: Socket) => {
      this.#lastActive = performance.now();
      this.#sockets.add(socket);
      socket.once("close", () => this.#sockets.delete(socket));
    });
    this.#server.on("secureConnection", (socket) => {
      this.#lastActive = performance.now();
      this.#secured.add(socket);
      socket.once("close", () => this.#secured.delete(socket));
    });
    this.#server.on("tlsClientError", (error) => refusals.handshake(error));
  }

  /** How many requests are being received or answered. */
  get inFlight(): number {
    return this.#inFlight;
  }

  /** Listens on every address, and gives the port. */
  async listen(port: number): Promise<number> {
    await this.#app.ready();
    try {
      await once(this.#server.listen(port), "listening");
    } catch (cause) {
      const problem = (cause as Error).message;
      throw new Error(`Cannot serve webhooks on port ${port} (${problem}). Choose another with --webhook-port.`, {
        cause,
      });
    }
    this.#server.on("error", (error) => this.#log.error({ err: error }, "Cannot accept a connection"));
    this.#bodyChecker = setInterval(() => this.#checkBodies(), checkInterval);
    return (this.#server.address() as AddressInfo).port;
  }

  /** Serves new connections with another certificate. */
  use(pair: KeyPair): void {
    this.#server.setSecureContext(this.#secureOptions(pair));
  }

  /**
   * Stops without failing a call: each further answer asks the caller to close its connection, and idle connections are
   * closed, with `callAgain`, only once no call or connection has come for a moment. `force` cuts that short.
   */
  async close(force: AbortSignal): Promise<void> {
    this.#closing = true;
    const quiet = (): boolean => this.#inFlight === 0 && performance.now() - this.#lastActive > 500;
    // `close` on an HTTP server would also drop the idle connections at once.
    const closed = new Promise((resolve) => NetServer.prototype.close.call(this.#server, resolve));
    while (this.#sockets.size > 0 && !quiet() && !force.aborted) await sleep(systemClock, 20, force);
    if (!force.aborted) for (const socket of this.#secured) if (socket.writable) socket.end(callAgain);
    // A call that met a destroyed socket would reset the connection, and the answer with it.
    const patience = performance.now() + 1000;
    while (this.#secured.size > 0 && performance.now() < patience && !force.aborted)
      await sleep(systemClock, 20, force);
    for (const socket of this.#sockets) socket.destroy();
    clearInterval(this.#bodyChecker);
    await closed;
    this.#server.close();
  }

  #secureOptions({ cert, key }: KeyPair): SecureContextOptions {
    return { cert, key, ca: this.#clients?.ca, minVersion: "TLSv1.2" };
  }

  #receive(route: Route | undefined, request: IncomingMessage, response: ServerResponse): void {
    // `callAgain` has answered it.
    if (request.socket.writableEnded) return void request.resume();
    const url = request.url!;
    const mark = url.indexOf("?");
    if (!this.#acceptsClient(request)) {
      return this.#refuse(request, response, 403, "this client certificate is not accepted");
    }
    const isJson = /^application\/json\s*(;|$)/i.test(request.headers["content-type"] ?? "");
    if (request.method === "POST" && isJson) route ??= this.#otherPaths?.(mark < 0 ? url : url.slice(0, mark));
    if (!route) return this.#refuse(request, response, 404, unknownPath);

    const start = performance.now();
    const timeout = Math.min(route.timeout, mark < 0 ? Infinity : this.#timeoutIn(url.slice(mark + 1)));
    // The caller's clock started first, and the answer has to travel.
    const deadline = start + timeout - Math.min(timeout / 4, 1000);
    const call: InFlightCall = { route, request, response, start, deadline };
    this.#inFlight++;
    route.onStart();

    if (request.method !== "POST") {
      response.setHeader("allow", "POST");
      return this.#end(call, 405, "the method must be POST");
    }
    if (!isJson) return this.#end(call, 415, "the content type must be application/json");
    if (Number(request.headers["content-length"]) > route.maxBytes) return this.#fail(call, tooLarge(route.maxBytes));

    this.#receiving.add(call);
    call.body = new BodyReader(request, { budget: this.#bodies, maxBytes: route.maxBytes, deadline }, (outcome) => {
      this.#receiving.delete(call);
      if (outcome instanceof BadRequest) this.#fail(call, outcome);
      else this.#answer(call, outcome);
    });
  }

  #acceptsClient(request: IncomingMessage): boolean {
    const names = this.#clients?.names;
    if (!names) return true;
    const subject = (request.socket as TLSSocket).getPeerX509Certificate()?.subject ?? "";
    return subject.split("\n").some((part) => part.startsWith("CN=") && names.includes(part.slice(3)));
  }

  #timeoutIn(query: string): number {
    if (query !== this.#lastQuery.text) {
      let timeout = Infinity;
      try {
        timeout = parseDuration(new URLSearchParams(query).get("timeout") ?? "");
      } catch {
        // The route's own timeout holds.
      }
      this.#lastQuery = { text: query, timeout: timeout > 0 ? timeout : Infinity };
    }
    return this.#lastQuery.timeout;
  }

  #checkBodies(): void {
    const now = performance.now();
    for (const { body } of this.#receiving) body?.check(now);
  }

  #answer(call: InFlightCall, body: Buffer): void {
    try {
      const answer = call.route.answer(body, call.deadline, call.request);
      if (typeof answer === "string") return this.#queue(call, answer);
      const sent =
        answer instanceof Promise ? answer.then((text) => this.#queue(call, text)) : this.#stream(call, answer);
      sent.catch((error: unknown) => this.#fail(call, error));
    } catch (error) {
      this.#fail(call, error);
    }
  }

  /**
   * Answers that are ready in one turn of the event loop leave together. A write that wakes its reader costs several
   * times one that finds it awake.
   */
  #queue(call: InFlightCall, text: string): void {
    const waiting = this.#ready.push([call, text]);
    if (waiting >= mostReady) this.#flush();
    else if (waiting === 1) setImmediate(() => this.#flush());
  }

  #flush(): void {
    for (const [call, text] of this.#ready.splice(0)) this.#end(call, 200, text);
  }

  /** Sends an answer as fast as the caller reads it. */
  async #stream(call: InFlightCall, pieces: AsyncGenerator<string, string>): Promise<void> {
    const first = await pieces.next();
    if (first.done) return this.#end(call, 200, first.value);
    async function* all(): AsyncGenerator<string> {
      yield first.value;
      yield yield* pieces;
    }
    const { request, response, deadline } = call;
    const signal = AbortSignal.timeout(Math.max(Math.ceil(deadline - performance.now()), 0) + 1000);
    const code = await pipeline(all, response.writeHead(200, this.#headers()), { signal }).then(
      () => 200,
      () => (signal.aborted ? 408 : 0),
    );
    if (code === 408) this.#refusals.request(request.url!, code, "the answer was not read in time");
    this.#recordEnd(call, code);
  }

  #fail(call: InFlightCall, error: unknown): void {
    if (error instanceof BadRequest) return this.#end(call, error.code, error.message);
    this.#log.error({ err: error }, "Cannot answer a review");
    this.#end(call, 500, "the review could not be answered: see the operator's log");
  }

  #end(call: InFlightCall, code: number, text: string): void {
    if (code === 200) this.#send(call.response, code, text);
    else if (code !== 0) this.#refuse(call.request, call.response, code, text);
    this.#recordEnd(call, code);
  }

  #recordEnd({ route, start, body }: InFlightCall, code: number): void {
    body?.release();
    this.#inFlight--;
    this.#lastActive = performance.now();
    route.onEnd(code, (this.#lastActive - start) / 1000);
  }

  /** Answers with a Status, whose message the API server passes on. */
  #refuse(request: IncomingMessage, response: ServerResponse, code: number, message: string): void {
    this.#refusals.request(request.url!, code, message);
    this.#send(response, code, JSON.stringify({ apiVersion: "v1", kind: "Status", status: "Failure", code, message }));
    // Closing on a caller that is still sending would lose the answer, so the rest is discarded for a moment.
    if (!request.complete) setTimeout(() => request.complete || request.socket.destroy(), 2000).unref();
  }

  #send(response: ServerResponse, code: number, text: string): void {
    response.writeHead(code, this.#headers("content-length", `${Buffer.byteLength(text)}`)).end(text);
  }

  #headers(...more: string[]): string[] {
    if (this.#closing) more.push("connection", "close");
    return ["content-type", "application/json", ...more];
  }
}

function unused(): never {
  throw new Error("Every request is answered from the onRequest hook");
}
