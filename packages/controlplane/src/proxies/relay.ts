import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { request, type Agent } from "node:https";
import { finalBytes, statusOf, type Fault, type WatchFault } from "./faults.ts";
import { framingOf, type Framing } from "./framing.ts";
import type { ProxiedRequest } from "./requests.ts";

/** A record that its relay fills in. */
export type RequestRecord = { -readonly [Key in keyof ProxiedRequest]: ProxiedRequest[Key] };

/** What a relay needs from its proxy. */
export interface RelayOptions {
  readonly record: RequestRecord;
  readonly response: ServerResponse;
  /** Drops the client's connection. */
  readonly cut: () => void;
  /** Whether this watch's events are being held back. */
  readonly held: () => boolean;
}

/** The request to make of the API server. */
export interface Upstream {
  readonly url: string;
  readonly agent: Agent;
  readonly target: string;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

const HOP_BY_HOP = new Set(["connection", "host", "keep-alive", "te", "transfer-encoding", "upgrade"]);

/** One request's way through a fault proxy. */
export class Relay {
  readonly record: RequestRecord;
  readonly #options: RelayOptions;
  #reply: IncomingMessage | undefined;
  /** Of a watch: what has come and is not yet passed on, and what to do after it. */
  #backlog: Buffer[] = [];
  #ending: (() => void) | undefined;

  constructor(options: RelayOptions) {
    this.record = options.record;
    this.#options = options;
    options.response.once("close", () => this.#finish());
  }

  /** Whether this is a watch that was accepted and has not ended. */
  get watching(): boolean {
    return this.record.watch && this.record.status === 200 && this.record.endTime === undefined;
  }

  /** Answers with an error, in place of the API server. */
  refuse(fault: Fault & { type: "status" }): void {
    this.#head(fault.code, {
      "content-type": "application/json",
      ...(fault.retryAfter !== undefined && { "retry-after": String(fault.retryAfter) }),
    });
    this.#options.response.end(JSON.stringify(statusOf(fault)));
  }

  /** Answers as a watch that has expired. */
  expire(): void {
    this.#head(200, { "content-type": "application/json" });
    this.break("expire");
  }

  /** Passes the request on and the reply back. When the API server is away, the client's connection is dropped. */
  forward({ url, agent, target, headers, body }: Upstream, fault?: "loseReply" | "tear"): void {
    const { record, response, cut } = this.#options;
    const sent = endToEnd(headers);
    if (record.watch) delete sent["accept-encoding"];
    if (body.length > 0) sent["content-length"] = String(body.length);
    const fail = (): void => {
      if (record.endTime === undefined) cut();
    };

    const call = request(url, { agent, path: target, method: record.method, headers: sent }, (reply) => {
      this.#reply = reply;
      record.status = reply.statusCode;
      reply.on("error", () => (record.watch ? this.#endWith(fail) : fail()));
      if (record.endTime !== undefined) return void reply.destroy();
      if (fault === "loseReply") return cut();

      this.#head(reply.statusCode ?? 502, endToEnd(reply.headers));
      if (this.watching) response.flushHeaders();
      if (fault === "tear") reply.once("data", (chunk: Buffer) => this.#tear(chunk));
      else if (this.watching) this.#stream(reply);
      else reply.pipe(response);
    });
    call.on("error", () => this.#reply ?? fail()).end(body);
  }

  /** Ends an open watch. Events that were held back are lost. */
  break(fault: WatchFault): void {
    this.#finish();
    if (fault === "cut") this.#options.cut();
    else this.#options.response.end(finalBytes(fault, this.#framing));
  }

  /** Passes on a watch's whole events, unless they are being held back. */
  flush(): void {
    if (!this.watching || this.#options.held()) return;
    const bytes = Buffer.concat(this.#backlog);
    let whole = 0;
    for (let end; (end = this.#framing.endOf(bytes, whole));) whole = end;
    this.#backlog = [bytes.subarray(whole)];
    if (whole > 0) this.#options.response.write(bytes.subarray(0, whole));
    this.#ending?.();
    this.#ending = undefined;
  }

  get #framing(): Framing {
    return framingOf(this.#reply?.headers["content-type"]);
  }

  #stream(reply: IncomingMessage): void {
    const { response } = this.#options;
    if (!/json|protobuf/.test(reply.headers["content-type"] ?? "")) return void reply.pipe(response);
    reply.on("data", (chunk: Buffer) => {
      this.#backlog.push(chunk);
      this.flush();
    });
    reply.once("end", () => this.#endWith(() => response.end()));
  }

  #endWith(ending: () => void): void {
    if (!this.watching) return ending();
    this.#ending = ending;
    this.flush();
  }

  #tear(chunk: Buffer): void {
    const first = (this.record.watch && this.#framing.endOf(chunk, 0)) || chunk.length;
    this.#finish();
    // The pause lets the half arrive before the reset, which would discard it.
    this.#options.response.write(chunk.subarray(0, first >> 1), () => setTimeout(this.#options.cut, 50));
  }

  #head(status: number, headers: IncomingHttpHeaders): void {
    this.record.status = status;
    this.#options.response.writeHead(status, headers);
  }

  #finish(): void {
    this.record.endTime ??= Date.now();
    if (this.#reply?.complete === false) this.#reply.destroy();
    else this.#reply?.resume();
  }
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !name.startsWith(":") && !HOP_BY_HOP.has(name)));
}
