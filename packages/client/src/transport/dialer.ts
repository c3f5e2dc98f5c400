import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import {
  checkServerIdentity,
  connect as connectTls,
  createSecureContext,
  getCACertificates,
  type ConnectionOptions,
  type SecureContext,
} from "node:tls";
import type { Clock } from "@keelson/api";
import type { Credential, RestConfig } from "../config/config.ts";
import { sameTls } from "../config/credentials.ts";
import { addressOf } from "../config/proxy.ts";
import { openTunnel } from "./tunnel.ts";

/** Opens sockets to the API server, through a proxy if there is one. */
export class Dialer {
  readonly #config: RestConfig;
  readonly #proxy: URL | undefined;
  readonly #clock: Clock;
  readonly #timeout: number;
  readonly #sockets = new Set<Socket>();
  readonly #contexts = new WeakMap<Credential, SecureContext>();
  #proxyContext: { readonly credential: Credential; readonly context: SecureContext } | undefined;
  #closed = false;

  constructor(config: RestConfig, proxy: URL | undefined, clock: Clock, timeout: number) {
    this.#config = config;
    this.#proxy = proxy;
    this.#clock = clock;
    this.#timeout = timeout;
  }

  /** A socket that is ready for HTTP. */
  async dial(credential: Credential): Promise<Socket> {
    const { server, serverName } = this.#config;
    const proxy = this.#proxy;
    const first = addressOf(proxy ?? server);
    let socket = this.#track(connect({ ...first, noDelay: true, keepAlive: true, keepAliveInitialDelay: 30_000 }));
    const cancel = this.#clock.after(this.#timeout, () => {
      socket.destroy(new Error(`no connection within ${Math.round(this.#timeout)} ms`));
    });
    let reached = !proxy;
    try {
      await once(socket, "connect");
      if (proxy?.protocol === "https:") {
        // As for kubectl, the cluster's TLS settings hold for the proxy too.
        socket = this.#startTls(socket, first.host, { secureContext: this.#proxyContextOf(credential) });
        await once(socket, "secureConnect");
      }
      reached = true;
      if (proxy) await openTunnel(socket, proxy, server);
      if (server.protocol === "http:") return socket;
      const tls = { secureContext: this.#contextOf(credential), ALPNProtocols: ["h2", "http/1.1"] };
      socket = this.#startTls(socket, serverName ?? addressOf(server).host, tls);
      await once(socket, "secureConnect");
      return socket;
    } catch (error) {
      socket.destroy();
      if (reached) throw error;
      const { message, code } = error as NodeJS.ErrnoException;
      throw new Error(`cannot reach the proxy ${proxy?.host}: ${message || code}`, { cause: error });
    } finally {
      cancel();
    }
  }

  /** Destroys every socket, open or opening. */
  close(): void {
    this.#closed = true;
    for (const socket of [...this.#sockets].reverse()) socket.destroy(new Error("the client is closed"));
  }

  /** The certificate must be for `host`, or for the configured server name. */
  #startTls(socket: Socket, host: string, options: ConnectionOptions): Socket {
    const { serverName = host, insecure } = this.#config;
    const tls = connectTls({
      ...options,
      socket,
      servername: isIP(host) ? undefined : host,
      checkServerIdentity: (_host, cert) => checkServerIdentity(host, cert) && checkServerIdentity(serverName, cert),
      rejectUnauthorized: !insecure,
    });
    return this.#track(tls);
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    // Whoever uses the socket gets its errors too. This covers the moments when nobody does.
    socket.on("error", () => {}).once("close", () => this.#sockets.delete(socket));
    if (this.#closed) this.close();
    return socket;
  }

  #contextOf(credential: Credential): SecureContext {
    const { ca, cert, key } = credential;
    const context =
      this.#contexts.get(credential) ?? createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
    this.#contexts.set(credential, context);
    return context;
  }

  /** A proxy may also have a certificate from an authority that Node trusts by default. */
  #proxyContextOf(credential: Credential): SecureContext {
    if (this.#proxyContext && sameTls(this.#proxyContext.credential, credential)) return this.#proxyContext.context;
    const { cert, key } = credential;
    const ca = credential.ca && [credential.ca, ...getCACertificates()];
    this.#proxyContext = { credential, context: createSecureContext({ ca, cert, key, allowPartialTrustChain: true }) };
    return this.#proxyContext.context;
  }
}
