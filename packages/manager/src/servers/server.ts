// What the manager's own endpoints share. They have no schemas, and closing one ends its connections at once.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import type { FastifyInstance, FastifyReply } from "fastify";
import type { KeyPair } from "../tls/certificate.ts";
import { parseAddress } from "../config/address.ts";

/** A server that is listening. */
export interface Listening {
  readonly port: number;
  /** Ends its connections too. */
  close(this: void): Promise<void>;
}

interface ServerOptions {
  /** What it serves, and the flag that moves it, for the error when it cannot listen. */
  readonly what: string;
  readonly flag: string;
  readonly address: string;
  readonly tls?: KeyPair;
}

function noSchemas(): never {
  throw new Error("These routes take no schemas");
}

/** Starts a fastify server with the routes that `route` adds. */
export async function serve(options: ServerOptions, route: (app: FastifyInstance) => void): Promise<Listening> {
  const { what, flag, address, tls } = options;
  const bind = parseAddress(address);
  if (!bind) throw new Error(`Cannot serve ${what}: ${flag} is off`);
  const { default: fastify } = await import("fastify");
  const app = fastify({
    https: tls ?? null,
    requestTimeout: 30_000,
    // Otherwise fastify loads Ajv and a serializer compiler, which no route here uses.
    schemaController: { compilersFactory: { buildValidator: () => noSchemas, buildSerializer: () => noSchemas } },
  });
  app.setNotFoundHandler((_, reply) => sendText(reply, 404, "404 page not found\n"));
  route(app);
  await app.ready();

  const { server } = app;
  // closeAllConnections misses a client that has not finished its TLS handshake.
  const sockets = new Set<{ destroy(): void }>();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  try {
    // Given no host, Node takes every interface with or without IPv6. fastify's own listen would take loopback.
    await once(server.listen(bind), "listening");
  } catch (cause) {
    const why = (cause as NodeJS.ErrnoException).code === "EADDRINUSE" ? "the port is taken" : (cause as Error).message;
    throw new Error(`Cannot serve ${what} on ${address}: ${why}. Choose another with ${flag}, or 0 for off.`, {
      cause,
    });
  }
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      for (const socket of sockets) socket.destroy();
      await closed;
    },
  };
}

/** Answers with plain text that no browser will take for anything else. */
export function sendText(reply: FastifyReply, code: number, text: string): FastifyReply {
  return reply.code(code).type("text/plain; charset=utf-8").header("x-content-type-options", "nosniff").send(text);
}

/** The query of a request's URL. */
export function queryOf(url: string): URLSearchParams {
  const mark = url.indexOf("?");
  return new URLSearchParams(mark < 0 ? "" : url.slice(mark));
}
