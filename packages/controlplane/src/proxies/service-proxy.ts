import { once } from "node:events";
import { connect, createServer, type AddressInfo } from "node:net";
import { Link } from "./link.ts";

/** Stands in for a Service: hands each new connection to the next backend, and never looks inside TLS. */
export interface ServiceProxy extends AsyncDisposable {
  /** Its port on 127.0.0.1. */
  readonly port: number;
  /** How many connections it has accepted. */
  readonly connections: number;
  /** Adds a backend by its port on 127.0.0.1, as when a Pod becomes ready. */
  add(port: number): void;
  /** Sends a backend no new connections. Those that it has stay open, as with a Service. */
  remove(port: number): void;
  /**
   * Closes every connection, and resolves once the callers have noticed, so that the next call makes a new TLS
   * handshake. Await it between writes. No timer could do this safely: the API server does not repeat a webhook call
   * that it sent just as the connection closed.
   */
  closeConnections(): Promise<void>;
  /** Stops listening and resets every connection. */
  close(): Promise<void>;
}

/**
 * Starts a round-robin TCP proxy on a free loopback port. Like a Service, it never tries a second backend.
 *
 * @example
 * ```ts
 * const service = await startServiceProxy({ backends: [9443, 9444] });
 * service.remove(9443);
 * await service.close();
 * ```
 */
export async function startServiceProxy(
  options: { readonly backends?: readonly number[] } = {},
): Promise<ServiceProxy> {
  const backends = new Set(options.backends);
  const links = new Set<Link>();
  let connections = 0;

  const server = createServer({ allowHalfOpen: true }, (client) => {
    const port = [...backends][connections++ % backends.size];
    if (port === undefined) return void client.on("error", () => {}).resetAndDestroy();
    const backend = connect({ port, host: "127.0.0.1", allowHalfOpen: true });
    const link = new Link(client, backend, () => links.delete(link));
    links.add(link);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  async function close(): Promise<void> {
    const closed = new Promise((resolve) => server.close(resolve));
    for (const link of links) link.cut();
    await closed;
  }

  return {
    port: (server.address() as AddressInfo).port,
    get connections() {
      return connections;
    },
    add: (port) => void backends.add(port),
    remove: (port) => void backends.delete(port),
    async closeConnections() {
      await Promise.all([...links].map((link) => link.hangUp()));
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
