import { createServer as createHttp } from "node:http";
import { createServer, Socket } from "node:net";
import { inspect } from "node:util";
import { expect, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import { connect } from "../../src/index.ts";
import { openTunnel } from "../../src/transport/tunnel.ts";
import { failure, kubeconfigOf, listen } from "../support.ts";

/** Reads through a proxy that gives these answers in turn, and then plays the API server itself. */
async function through(scheme: string, answers: string[], password = "hunter%202") {
  const received: string[] = [];
  const api = createHttp((_, response) => response.end('{"metadata":{"name":"b"}}'));
  const answer = (socket: Socket): void =>
    void socket.once("data", (bytes) => {
      const next = answers[received.push(bytes.toString("latin1")) - 1]!;
      if (next === "close") return socket.destroy();
      if (next === "hang") return;
      socket.write(next, "latin1");
      if (received.length < answers.length) answer(socket);
      else api.emit("connection", socket);
    });
  const port = await listen(createServer((socket) => answer(socket.on("error", () => {}))));
  const cluster = { server: "http://api.test:81", "proxy-url": `${scheme}://me:${password}@127.0.0.1:${port}` };
  const silenceTimeout = answers.includes("hang") ? 1000 : undefined;
  await using client = await connect({ kubeconfig: kubeconfigOf(cluster, {}), silenceTimeout });
  return { error: await failure(client.get(ConfigMap, { namespace: "a", name: "b" })), received };
}

test.each(["HTTP/1.1 200 OK\r\n\r\n", "HTTP/1.0 200 OK\nVia: a\n\n"])(
  "CONNECT signs in, and takes %j",
  async (reply) => {
    const head = `CONNECT api.test:81 HTTP/1.1\r\nHost: api.test:81\r\nProxy-Authorization: Basic ${btoa("me:hunter 2")}\r\n\r\n`;
    expect(await through("http", [reply])).toEqual({ error: undefined, received: [head] });
  },
);

test("SOCKS5 signs in, and leaves the name for the proxy to resolve", async () => {
  expect(await through("socks5", ["\x05\x02", "\x01\0", "\x05\0\0\x01\0\0\0\0\0\0"])).toEqual({
    error: undefined,
    received: ["\x05\x02\0\x02", "\x01\x02me\x08hunter 2", "\x05\x01\0\x03\x08api.test\0Q"],
  });
});

test.each([
  ["http", ["HTTP/1.1 407 No\r\n\r\n"], "refused a tunnel with status 407"],
  ["http", ["nonsense\r\n\r\n"], "the proxy gave no tunnel"],
  ["http", ["close"], "the proxy gave no tunnel"],
  ["http", ["hang"], "no connection within 1000 ms"],
  ["socks5", ["\x05\x02", "\x01\x01"], "Authentication failed"],
  ["socks5", ["\x05\0", "\x05\x02\0\x01\0\0\0\0\0\0"], "NotAllowed"],
  ["socks5", ["close"], "the proxy gave no tunnel"],
  ["socks5", ["hang"], "no connection within 1000 ms"],
])("a proxy on %s that answers %j is reported, without the password", async (scheme, answers, problem) => {
  const { error } = await through(scheme, answers);
  expect(error).toMatchObject({ name: "ConnectionError", sent: false, message: expect.stringContaining(problem) });
  expect(inspect(error, { depth: 9 })).not.toContain("hunter");
});

test("a password that SOCKS5 cannot carry is refused", async () => {
  const { error } = await through("socks5", ["\x05\x02"], "x".repeat(256));
  expect(error.message).toContain("at most 255 bytes");
});

test.each(["http", "socks5"])("a %s proxy that has closed before the handshake fails it at once", async (scheme) => {
  const opening = openTunnel(new Socket().destroy(), new URL(`${scheme}://127.0.0.1:1`), new URL("http://api.test"));
  await expect(opening).rejects.toThrow("the proxy gave no tunnel: it closed the connection");
});
