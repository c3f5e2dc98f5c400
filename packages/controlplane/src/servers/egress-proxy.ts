// The thread that `startEgressProxy` starts: an HTTP CONNECT proxy, on a Unix socket, that reaches only this machine.
import { createServer } from "node:http";
import { connect, createServer as createRelay, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { parentPort, workerData } from "node:worker_threads";

/** Other names are not even looked up, since that would ask a DNS server. */
const reachable = /^(?:(localhost|127\.0\.0\.1)|\[(::1)\]):(\d+)$/i;

function tunnel(address: string, client: Socket): void {
  // The API server quotes the status line in its error.
  const refuse = (status: string): void => void client.end(`HTTP/1.1 ${status}\r\ncontent-length: 0\r\n\r\n`).resume();
  client.on("error", () => {});
  const [, name, ipv6, port] = reachable.exec(address) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    return refuse(
      "403 A local control plane dials only localhost, 127.0.0.1 and ::1. Use a URL there, or an ExternalName Service for localhost",
    );
  }
  const server = connect({ host: name ?? ipv6, port: Number(port), allowHalfOpen: true, noDelay: true });
  const failed = ({ code }: NodeJS.ErrnoException): void =>
    refuse(`502 ${code === "ECONNREFUSED" ? "connection refused" : code}`);
  client.once("close", () => server.destroy());
  server.once("error", failed).once("connect", () => {
    server.off("error", failed).on("error", () => client.destroy());
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(server).pipe(client);
  });
}

const { socket, port: proxyPort } = workerData as { socket: string; port?: number };

/** Hands a connection to another proxy on loopback, which decides for itself. */
function relay(client: Socket): void {
  const proxy = connect({ host: "127.0.0.1", port: proxyPort!, noDelay: true });
  pipeline(client, proxy, client, () => {});
}

const listener = proxyPort
  ? createRelay(relay)
  : createServer().on("connect", (request, client) => tunnel(request.url!, client as Socket));
listener.listen(socket, () => parentPort!.postMessage("listening"));
