// The fault proxy. A client's connection passes through a `Link`, where the network can fail, to an HTTP server that
// records each request and gives it to a `Relay`, where the request or its reply can fail.
//
// - A request is passed on with its sender's identity, so RBAC applies as it does without the proxy.
// - A request meets at most one rule: the oldest that matches.
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createSecureServer } from "node:http2";
import { Agent } from "node:https";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { PeerCertificate, TLSSocket } from "node:tls";
import type { Fault, WatchFault } from "./faults.ts";
import type { SharedControlPlane } from "../servers/handle.ts";
import { Link } from "./link.ts";
import { Relay, type RequestRecord } from "./relay.ts";
import { addressOf, type ProxiedRequest, type RequestFilter } from "./requests.ts";

/** A fault that is being injected. */
export interface FaultRule {
  /** How many requests have met it. */
  readonly hits: number;
  /** Spares later requests. */
  remove(): void;
}

/** Stands between clients and an API server, records what they ask, and fails on demand. */
export interface FaultProxy extends AsyncDisposable {
  /** Use it in place of the control plane's URL, with the same CA and credentials. */
  readonly url: string;
  /** The path of an administrator's kubeconfig that points here. */
  readonly kubeconfig: string;
  /** Every request so far, oldest first. Empty it to start counting afresh. */
  readonly requests: ProxiedRequest[];
  /** The watches that are open now. */
  readonly watches: readonly ProxiedRequest[];
  /** Makes the chosen requests meet a fault, from now on or `times` times. The oldest rule that fits is used. */
  inject(filter: RequestFilter, fault: Fault, options?: { readonly times?: number }): FaultRule;
  /**
   * Has each request wait for what `wait` gives, before it meets any rule. It takes the place of an earlier one.
   * @internal
   */
  gate(wait: (request: ProxiedRequest) => Promise<void> | undefined): void;
  /** Breaks the chosen open watches, or all of them, and returns how many that was. */
  breakWatches(fault: WatchFault, filter?: RequestFilter): number;
  /** Holds back the events of the chosen watches, open or yet to come. Returns a function that delivers them. */
  holdWatches(filter?: RequestFilter): () => void;
  /** Resets every connection. */
  cut(): void;
  /**
   * Makes the network silent: no byte or close passes. With `newConnections: false` only today's connections are
   * silent, as after a failover. Returns a function that ends the silence.
   */
  stall(options?: { readonly newConnections?: boolean }): () => void;
  /** Removes every rule, gate, hold and stall. */
  heal(): void;
  /** Stops listening and resets every connection. */
  close(): Promise<void>;
}

/**
 * Starts a fault proxy on a free loopback port. It speaks HTTP/2 and HTTP/1.1, but carries no exec or port-forward.
 *
 * @example
 * ```ts
 * const proxy = await startFaultProxy(await sharedControlPlane());
 * // Give proxy.kubeconfig to the code under test.
 * proxy.inject((request) => request.method === "PATCH", { type: "loseReply" }, { times: 1 });
 * await proxy.close();
 * ```
 */
export async function startFaultProxy(plane: SharedControlPlane): Promise<FaultProxy> {
  const requests: ProxiedRequest[] = [];
  const rules = new Set<{ filter: RequestFilter; fault: Fault; times: number; hits: number }>();
  const holds = new Set<{ filter: RequestFilter }>();
  const stalls = new Set<{ links: Link[]; newConnections: boolean; resume: () => void }>();
  const relays = new Set<Relay>();
  const links = new Set<Link>();
  const linksByPort = new Map<number | undefined, Link>();
  const agents = new Agents(plane);
  let gate: Parameters<FaultProxy["gate"]>[0] | undefined;
  let closed = false;

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const socket = request.socket as TLSSocket;
    const link = linksByPort.get(socket.remotePort);
    const cut = (): void => link?.cut();
    const peer = socket.getPeerCertificate();
    const subject = socket.authorized ? peer.subject : undefined;
    const record = recordOf(request);
    const held = (): boolean => [...holds].some(({ filter }) => filter(record));
    const relay = new Relay({ record, response, cut, held });
    relays.add(relay);
    response.once("close", () => relays.delete(relay));

    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    record.body = body.toString();
    requests.push(record);
    if (gate) await gate(record);

    const rule = [...rules].find(({ filter, hits, times }) => hits < times && filter(record));
    if (rule) rule.hits++;
    const fault = rule?.fault;
    if (fault?.type === "status") return relay.refuse(fault);
    if (fault?.type === "expire") return relay.expire();
    if (fault?.type === "cut") return cut();
    if (fault?.type === "hang") return;
    if (fault?.type === "delay") await sleep(fault.ms, undefined, { ref: false });

    const agent = await agents.for(subject);
    if (closed) return;
    const upstream = { url: plane.url, agent, target: request.url ?? "/", headers: request.headers, body };
    relay.forward(upstream, fault?.type === "delay" ? undefined : fault?.type);
  }

  // Clients reach the HTTP server through a plain TCP hop, which is where the network fails.
  const tls = { ...plane.servingCertificate, ca: plane.ca, requestCert: true, rejectUnauthorized: false };
  const inner = createSecureServer({ ...tls, allowHTTP1: true, maxSessionMemory: 1000, noDelay: true });
  // Node's HTTP/2 compatibility objects have all that is used here of their HTTP/1 counterparts.
  inner.on("request", (request: IncomingMessage, response: ServerResponse) => {
    // A filter that throws is the test's mistake; the client's error is where it will be seen.
    serve(request, response).catch((error: Error) => {
      if (!response.headersSent) response.writeHead(502);
      response.end(`The fault proxy failed: ${error.message}`);
    });
  });
  // `close` ends these itself, rather than rely on each one noticing that its link was reset.
  const accepted = new Set<Socket>();
  inner.on("connection", (socket: Socket) => {
    accepted.add(socket);
    socket.once("close", () => accepted.delete(socket));
  });
  await once(inner.listen(0, "127.0.0.1"), "listening");

  const outer = createServer({ allowHalfOpen: true }, (client) => {
    const hop = connect({ port: (inner.address() as AddressInfo).port, host: "127.0.0.1", allowHalfOpen: true });
    let port: number | undefined;
    const link = new Link(client, hop, () => {
      links.delete(link);
      if (linksByPort.get(port) === link) linksByPort.delete(port);
    });
    links.add(link);
    hop.once("connect", () => linksByPort.set((port = hop.localPort), link));
    for (const stall of stalls) {
      if (!stall.newConnections) continue;
      stall.links.push(link);
      link.freeze();
    }
  });
  await once(outer.listen(0, "127.0.0.1"), "listening");

  const url = `https://127.0.0.1:${(outer.address() as AddressInfo).port}`;
  const watching = (): Relay[] => [...relays].filter((relay) => relay.watching);
  const flush = (): void => watching().forEach((relay) => relay.flush());

  const proxy: FaultProxy = {
    url,
    kubeconfig: await plane.writeKubeconfig({ url }),
    requests,
    get watches() {
      return watching().map((relay) => relay.record);
    },
    inject(filter, fault, { times = Infinity } = {}) {
      const rule = { filter, fault, times, hits: 0, remove: () => void rules.delete(rule) };
      rules.add(rule);
      return rule;
    },
    gate: (wait) => void (gate = wait),
    breakWatches(fault, filter = () => true) {
      const chosen = watching().filter((relay) => filter(relay.record));
      for (const relay of chosen) relay.break(fault);
      return chosen.length;
    },
    holdWatches(filter = () => true) {
      const hold = { filter };
      holds.add(hold);
      return () => {
        holds.delete(hold);
        flush();
      };
    },
    cut: () => links.forEach((link) => link.cut()),
    stall({ newConnections = true } = {}) {
      const resume = (): void => {
        if (stalls.delete(stall)) for (const link of stall.links) link.thaw();
      };
      const stall = { links: [...links], newConnections, resume };
      stalls.add(stall);
      for (const link of links) link.freeze();
      return resume;
    },
    heal() {
      gate = undefined;
      rules.clear();
      holds.clear();
      for (const stall of stalls) stall.resume();
      flush();
    },
    async close() {
      closed = true;
      const stopped = [outer, inner].map((server) => new Promise((resolve) => server.close(resolve)));
      proxy.cut();
      for (const socket of accepted) socket.destroy();
      await Promise.all([...stopped, agents.destroy()]);
    },
    [Symbol.asyncDispose]: () => proxy.close(),
  };
  return proxy;
}

function recordOf({ method = "GET", url = "/", headers, httpVersion }: IncomingMessage): RequestRecord {
  const [path = ""] = url.split("?", 1);
  const query = new URLSearchParams(url.slice(path.length));
  const { authorization, ...shown } = headers;
  const watch = query.has("watch") && !["0", "false"].includes(query.get("watch")!.toLowerCase());
  return { method, path, query, headers: shown, httpVersion, body: "", watch, ...addressOf(path), time: Date.now() };
}

/** Connections to the API server. A client certificate cannot be passed on, so one is made for the same subject. */
class Agents {
  readonly #plane: SharedControlPlane;
  readonly #agents = new Map<string, Promise<Agent>>();

  constructor(plane: SharedControlPlane) {
    this.#plane = plane;
  }

  for(subject: PeerCertificate["subject"] | undefined): Promise<Agent> {
    const key = JSON.stringify(subject ?? null);
    if (!this.#agents.has(key)) this.#agents.set(key, this.#create(subject));
    return this.#agents.get(key)!;
  }

  async destroy(): Promise<void> {
    for (const agent of this.#agents.values()) (await agent).destroy();
  }

  async #create(subject: PeerCertificate["subject"] | undefined): Promise<Agent> {
    const identity = subject && (await this.#plane.clientCertificate(String(subject.CN), [subject.O ?? []].flat()));
    // Idle connections are closed before the API server would, so that the proxy adds no faults of its own.
    return new Agent({ ca: this.#plane.ca, keepAlive: true, timeout: 30_000, ...identity });
  }
}
