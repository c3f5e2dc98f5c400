import { getEventListeners } from "node:events";
import { constants, createSecureServer, type ServerHttp2Stream } from "node:http2";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import { freshNamespace } from "@keelson/controlplane/test/support";
import { connect, type ConnectOptions } from "../../src/index.ts";
import { failure, kubeconfigOf, listen } from "../support.ts";

const plane = await sharedControlPlane();
const namespace = await freshNamespace(plane);
const key = { namespace, name: "absent" };
const fresh = { metadata: { namespace, generateName: "a" } };

async function setup(options: ConnectOptions = {}) {
  const proxy = await startFaultProxy(plane);
  const client = await connect({ kubeconfig: proxy.kubeconfig, ...options });
  onTestFinished(() => client.close().then(() => proxy.close()));
  const { resourceVersion } = await client.list(ConfigMap, { namespace });
  proxy.requests.length = 0;
  return { proxy, client, watch: () => client.watch(ConfigMap, { namespace, resourceVersion }) };
}

test("a 429 is retried after Retry-After, and the fence runs before each attempt", async () => {
  const { proxy, client } = await setup();
  proxy.inject(() => true, { type: "status", code: 429, retryAfter: 1 });
  let attempts = 0;
  const beforeSend = () => {
    if (++attempts === 3) throw new Error("not leading");
  };
  await expect(client.with({ beforeSend }).create(ConfigMap, fresh)).rejects.toThrow("not leading");
  expect(proxy.requests.length).toBe(2);
  expect(proxy.requests[1]!.time - proxy.requests[0]!.time).toBeGreaterThan(950);
});

test("a read is repeated after a lost reply, and a write is reported unknown instead", async () => {
  const { proxy, client } = await setup();
  const outcomes: string[] = [];
  client.onWrite((report) => outcomes.push(report.outcome));
  proxy.inject(() => true, { type: "loseReply" }, { times: 2 });
  expect(await failure(client.create(ConfigMap, fresh))).toMatchObject({ name: "ConnectionError", sent: true });
  expect(await client.get(ConfigMap, key)).toBeUndefined();
  expect([proxy.requests.map((request) => request.method), outcomes]).toEqual([["POST", "GET", "GET"], ["unknown"]]);
});

test("deadlines and signals end a call, and leave no listener", async () => {
  const { proxy, client } = await setup();
  proxy.inject(() => true, { type: "hang" });
  const stop = new AbortController();
  const bound = client.with({ signal: stop.signal });
  expect(await failure(bound.get(ConfigMap, key, { timeout: "100ms" }))).toMatchObject({ timedOut: true });
  expect(getEventListeners(stop.signal, "abort")).toEqual([]);
  const call = failure(bound.list(ConfigMap));
  stop.abort("enough");
  expect(await call).toBe("enough");
});

test.each([
  ["expire", { reason: "Expired", code: 410 }],
  ["tear", { name: "ConnectionError" }],
  ["cut", { name: "ConnectionError" }],
] as const)("a watch that meets %s throws", async (fault, expected) => {
  const { proxy, watch } = await setup();
  const events = await watch();
  proxy.breakWatches(fault);
  expect(await failure(Array.fromAsync(events))).toMatchObject(expected);
});

test("a silent HTTP/2 connection is noticed and replaced", async () => {
  const { proxy, client, watch } = await setup({ silenceTimeout: "3s" });
  const events = await watch();
  proxy.stall({ newConnections: false });
  const read = client.get(ConfigMap, key);
  expect((await failure(Array.fromAsync(events))).name).toBe("ConnectionError");
  expect(await read).toBeUndefined();
});

test("a watch is given up on when a proxy answers pings but forwards nothing", async () => {
  const { proxy, watch } = await setup({ silenceTimeout: "2s" });
  proxy.holdWatches();
  expect((await failure(Array.fromAsync(await watch()))).name).toBe("ConnectionError");
  expect(proxy.requests[0]?.httpVersion).toBe("2.0");
});

test("a silent HTTP/1.1 watch is noticed", async () => {
  const port = await listen(createServer((_, response) => response.flushHeaders()));
  await using client = await connect({
    kubeconfig: kubeconfigOf({ server: `http://127.0.0.1:${port}` }, {}),
    silenceTimeout: "2s",
  });
  const events = await client.watch(ConfigMap, { resourceVersion: "1" });
  expect((await failure(Array.fromAsync(events))).name).toBe("ConnectionError");
});

test("250 watches and a spent rate limit do not starve an urgent call", async () => {
  await using client = await connect({ kubeconfig: plane.kubeconfig, rateLimit: { qps: 0.001, burst: 1 } });
  const { resourceVersion } = await client.list(ConfigMap, { namespace });
  const open = () => client.watch(ConfigMap, { namespace, resourceVersion });
  const watches = await Promise.all(Array.from({ length: 250 }, open));
  expect(await failure(client.get(ConfigMap, key, { timeout: 50 }))).toMatchObject({ timedOut: true, sent: false });
  await client.with({ urgent: true }).create(ConfigMap, fresh);
  for (const events of watches) expect((await events[Symbol.asyncIterator]().next()).value.type).toBe("ADDED");
});

test("a write is resent after a refused stream or a GOAWAY that did not cover it", async () => {
  let streams = 0;
  const server = createSecureServer({ ...plane.servingCertificate }).on("stream", (stream: ServerHttp2Stream) => {
    stream.on("error", () => {}).resume();
    if (++streams === 2) return stream.session!.goaway(0, 1);
    if (streams === 4 || streams === 5) return stream.close(constants.NGHTTP2_REFUSED_STREAM);
    stream.respond({ ":status": 201 });
    stream.end('{"metadata":{"name":"a"}}');
  });
  const cluster = { server: `https://127.0.0.1:${await listen(server)}`, "certificate-authority-data": btoa(plane.ca) };
  await using client = await connect({ kubeconfig: kubeconfigOf(cluster, {}), timeout: "20s" });
  for (let count = 0; count < 3; count++) await client.create(ConfigMap, fresh);
  expect(streams).toBe(6);
});
