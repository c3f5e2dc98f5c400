// Behaviour towards things that stand in front of an API server or beside it: gateways, aggregated APIs and plugins.
import { createServer, type RequestListener } from "node:http";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import { connect, countCalls, type ConnectOptions } from "../../src/index.ts";
import { failure, kubeconfigOf, listen } from "../support.ts";

async function clientOf(listener: RequestListener, options?: ConnectOptions) {
  const server = `http://127.0.0.1:${await listen(createServer(listener))}/k8s/c1/`;
  return connect({ kubeconfig: kubeconfigOf({ server }, { token: "t" }), ...options });
}

test("a gateway with a path prefix that compresses and ignores the limit still gives pages", async () => {
  const items = Array.from({ length: 5 }, (_, index) => ({ metadata: { name: `${index}` } }));
  const seen: unknown[] = [];
  const gateway: RequestListener = ({ url, headers }, response) => {
    if (url === "/k8s/c1/version") return void response.writeHead(404).end();
    seen.push(url, headers["accept-encoding"], headers.authorization);
    const body = JSON.stringify({ items, metadata: { resourceVersion: "7" } });
    response.setHeader("content-encoding", "gzip").end(gzipSync(body));
  };
  await using client = await clientOf(gateway, { compression: true });
  const pages = await Array.fromAsync(client.pages(ConfigMap, { pageSize: 2 }));
  expect(pages.map((page) => `${page.items.length}@${page.resourceVersion}`)).toEqual(["2@7", "2@7", "1@7"]);
  expect(seen).toEqual(["/k8s/c1/api/v1/configmaps?limit=2", "gzip", undefined]);
});

test("a list whose snapshot expires starts over", async () => {
  await using client = await clientOf(({ url = "" }, response) => {
    if (url.includes("continue")) return void response.writeHead(410).end();
    const paged = url.includes("limit");
    const items = [{ metadata: { name: paged ? "old" : "new" } }];
    response.end(JSON.stringify({ items, metadata: { resourceVersion: "7", continue: paged ? "more" : "" } }));
  });
  expect((await client.list(ConfigMap)).items.map((item) => item.metadata.name)).toEqual(["new"]);
});

test("a broken API group is an error, not an absence, and spares the others", async () => {
  await using client = await clientOf(({ url = "" }, response) => {
    if (url.includes("broken")) response.writeHead(503).end("service unavailable\n");
    else response.end(JSON.stringify({ resources: [{ name: "mice", kind: "Mouse", namespaced: true }] }));
  });
  await expect(client.discover({ apiVersion: "broken/v1", kind: "A" })).rejects.toThrow(
    "broken/v1: ServiceUnavailable",
  );
  expect((await client.discover({ apiVersion: "fine/v1", kind: "Mouse" }))?.plural).toBe("mice");
});

test("a reply that is not JSON is an error that does not quote it", async () => {
  await using client = await clientOf((_, response) => response.end('{"data": hunter2'));
  for (const call of [() => client.list(ConfigMap), () => client.get(ConfigMap, { namespace: "a", name: "b" })]) {
    const error = await failure(call());
    expect(error.name).toBe("ConnectionError");
    expect(inspect(error)).not.toContain("hunter2");
  }
});

test("a slow consumer holds a watch back and misses nothing", async () => {
  const line = (index: number) =>
    JSON.stringify({ type: "ADDED", object: { metadata: { name: `${index}` }, pad: "x".repeat(9000) } });
  await using client = await clientOf((_, response) =>
    response.end(Array.from({ length: 500 }, (_, i) => line(i)).join("\n")),
  );
  let count = 0;
  for await (const event of await client.watch(ConfigMap, { resourceVersion: "1" })) {
    expect(event).toMatchObject({ object: { metadata: { name: `${count++}` } } });
    await new Promise(setImmediate);
  }
  expect(count).toBe(500);
});

test.each([
  ["exec sleep 60", "did not finish within 300 ms"],
  ["echo hunter2", "did not print an ExecCredential"],
  ["exit 3", "ended with exit code 3"],
])("a plugin that does `%s` is reported", async (script, problem) => {
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "sh", args: ["-c", script] };
  const kubeconfig = kubeconfigOf({ server: `https://127.0.0.1:${await listen(createServer())}` }, { exec });
  await using client = await connect({ kubeconfig, timeout: script.includes("sleep") ? 300 : 20_000 });
  await expect(client.list(ConfigMap, { timeout: "25s" })).rejects.toThrow(`The credential plugin sh ${problem}`);
});

test("the calls of a counted client and of those derived from it count until they return", async () => {
  await using client = await clientOf((_, response) => response.writeHead(503).end());
  const counter = { inFlight: 0 };
  const derived = countCalls(client, counter).with({ dryRun: true });
  for (const call of [() => derived.list(ConfigMap), () => derived.delete(ConfigMap, { namespace: "a", name: "b" })]) {
    const failed = failure(call());
    expect(counter.inFlight).toBeGreaterThan(0);
    await failed;
    expect(counter.inFlight).toBe(0);
  }
});
