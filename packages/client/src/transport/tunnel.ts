import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { addressOf } from "../config/proxy.ts";

/** Asks a proxy, over a socket that is open to it, to join that socket to `server`. */
export function openTunnel(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const login = proxy.username ? [proxy.username, proxy.password].map(decodeURIComponent) : [];
  return proxy.protocol.startsWith("socks") ? socks(socket, proxy, server, login) : httpConnect(socket, server, login);
}

async function httpConnect(socket: Socket, server: URL, login: string[]): Promise<void> {
  const path = `${server.hostname}:${addressOf(server).port}`;
  const { request } = await import("node:http");
  assertOpen(socket);
  // Some proxies end their lines with a bare LF.
  const connect = request({ method: "CONNECT", path, createConnection: () => socket, insecureHTTPParser: true });
  connect.setHeader("Host", path).removeHeader("Connection");
  if (login.length > 0)
    connect.setHeader("Proxy-Authorization", `Basic ${Buffer.from(login.join(":")).toString("base64")}`);
  const [{ statusCode = 0 }] = (await once(connect.end(), "connect").catch(noTunnel)) as [IncomingMessage];
  if (statusCode < 200 || statusCode > 299) throw new Error(`the proxy refused a tunnel with status ${statusCode}`);
}

async function socks(socket: Socket, proxy: URL, server: URL, login: string[]): Promise<void> {
  // The library would throw from a listener of the socket, which ends the process.
  if (login.some((text) => Buffer.byteLength(text) > 255))
    throw new Error("a SOCKS5 user or password is at most 255 bytes");
  const [userId, password] = login;
  const { SocksClient } = await import("socks");
  assertOpen(socket);
  await SocksClient.createConnection({
    existing_socket: socket,
    proxy: { ...addressOf(proxy), type: 5, userId, password },
    command: "connect",
    destination: addressOf(server),
  }).catch(noTunnel);
}

/** Neither library notices a socket that closed while it was loading. */
function assertOpen(socket: Socket): void {
  if (socket.destroyed) noTunnel(socket.errored ?? new Error("it closed the connection"));
}

/** Only the message is kept: the errors of `socks` hold the password. */
function noTunnel({ message }: Error): never {
  throw new Error(`the proxy gave no tunnel: ${message}`);
}
