// The one part of a kubelet that a port-forward needs, so that the real API server has something to forward to.
import { once } from "node:events";
import { createServer } from "node:https";
import { connect } from "node:net";
import type { AddressInfo } from "node:net";
import { createRequire } from "node:module";
import type { SharedControlPlane } from "keelson/controlplane";

const { WebSocketServer } = createRequire(createRequire(import.meta.url).resolve("@kubernetes/client-node"))("ws");

/** Registers a Node whose Pods share this machine's loopback. It forwards only to `port`. */
export async function startForwardingNode(
  plane: SharedControlPlane,
  name: string,
  port: number,
): Promise<AsyncDisposable> {
  const server = createServer(plane.servingCertificate).listen(0, "127.0.0.1");
  new WebSocketServer({ server }).on("connection", (socket: any, request: { url: string }) => {
    if (!request.url.endsWith(`?port=${port}`)) return socket.close();
    // Channel 0 carries data and channel 1 errors. Each begins with the port's number.
    for (const channel of [0, 1]) socket.send(Buffer.from([channel, port & 255, port >> 8]));
    const target = connect(port, "127.0.0.1");
    target.on("data", (data: Buffer) => socket.send(Buffer.concat([Buffer.from([0]), data])));
    target.on("error", (error) => socket.send(Buffer.from(`\x01${error.message}`))).on("close", () => socket.close());
    socket
      .on("message", (data: Buffer) => data[0] === 0 && target.write(data.subarray(1)))
      .on("close", () => target.destroy());
  });
  await once(server, "listening");
  const status = {
    addresses: [
      { type: "InternalIP", address: "127.0.0.1" },
      { type: "Hostname", address: "localhost" },
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: (server.address() as AddressInfo).port } },
  };
  await plane.request("POST", "/api/v1/nodes", { metadata: { name }, status });
  return {
    async [Symbol.asyncDispose]() {
      await plane.request("DELETE", `/api/v1/nodes/${name}`);
      server.close();
    },
  };
}
