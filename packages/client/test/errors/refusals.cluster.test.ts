// Answers that are neither plain success nor a broken connection, and what changes under a running client.
import { writeFileSync } from "node:fs";
import { createSecureServer, type ServerHttp2Stream } from "node:http2";
import { expect, onTestFinished, test } from "vitest";
import { systemClock } from "@keelson/api";
import { ConfigMap, CustomResourceDefinition, Pod, PodDisruptionBudget, ServiceAccount } from "@keelson/api/kinds";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { connect, isApiError } from "../../src/index.ts";
import { failure, folder, kubeconfigOf, listen } from "../support.ts";

const plane = await sharedControlPlane();
const namespace = await freshNamespace(plane);
const key = (name: string) => ({ namespace, name });
const spec = { containers: [{ name: "c", image: "c:1" }] };

async function proxied() {
  const proxy = await startFaultProxy(plane);
  const client = await connect({ kubeconfig: proxy.kubeconfig });
  onTestFinished(() => client.close().then(() => proxy.close()));
  return { proxy, client };
}

async function createPod(client: Awaited<ReturnType<typeof connect>>, name: string) {
  await client.apply(ServiceAccount, { metadata: key("default") });
  return client.create(Pod, { metadata: { ...key(name), labels: { app: name } }, spec });
}

test("update, patch and apply write the status subresource, and are reported as stored", async () => {
  const { client } = await proxied();
  const pod = await createPod(client, "status");
  const reports: unknown[] = [];
  client.onWrite(({ outcome, request }) => reports.push([outcome, request.subresource]));
  const options = { subresource: "status" } as const;
  const written = [
    await client.update(Pod, { ...pod, status: { ...pod.status, message: "put" } }, options),
    await client.patch(Pod, pod.metadata, { merge: { status: { message: "patched" } } }, options),
    await client.apply(Pod, { metadata: key("status"), status: { message: "applied" } }, options),
  ];
  expect(written.map(({ status }) => status?.message)).toEqual(["put", "patched", "applied"]);
  expect(reports).toEqual(written.map(() => ["stored", "status"]));
  const ignored = await client.patch(Pod, pod.metadata, { merge: { status: { message: "main endpoint" } } });
  expect(ignored.status?.message).toBe("applied");
  const absent = client.patch(Pod, key("absent"), { merge: { status: {} } }, options);
  expect(await failure(absent)).toMatchObject({ reason: "NotFound" });
});

test("an eviction that a disruption budget refuses fails at once", async () => {
  const { client, proxy } = await proxied();
  const pod = await createPod(client, "guarded");
  const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
  await client.patch(Pod, pod.metadata, { merge: { status } }, { subresource: "status" });
  const selector = { matchLabels: { app: "guarded" } };
  await client.create(PodDisruptionBudget, { metadata: key("guarded"), spec: { minAvailable: 1, selector } });
  const evict = () => failure(client.subresource(Pod, pod.metadata, "eviction", { create: {} }));
  const refusal = { reason: "TooManyRequests", causes: [{ reason: "DisruptionBudget" }] };

  const counts = { currentHealthy: 1, desiredHealthy: 1, disruptionsAllowed: 0, expectedPods: 1 };
  const processed = { merge: { status: { ...counts, observedGeneration: 1 } } };
  await client.patch(PodDisruptionBudget, key("guarded"), processed, { subresource: "status" });
  expect(await evict()).toMatchObject(refusal);
  expect(proxy.requests.filter(({ subresource }) => subresource === "eviction")).toHaveLength(1);
  expect((await client.get(Pod, pod.metadata))?.metadata.deletionTimestamp).toBeUndefined();
});

test("a 5xx is retried only for a read, and only if it has Retry-After", async () => {
  const { client, proxy } = await proxied();
  const outcomes: string[] = [];
  client.onWrite(({ outcome }) => outcomes.push(outcome));
  const refuse = (retryAfter?: number) =>
    proxy.inject(() => true, { type: "status", code: 503, retryAfter }, { times: 1 });
  refuse(1);
  expect(await client.get(ConfigMap, key("absent"))).toBeUndefined();
  expect(proxy.requests[1]!.time - proxy.requests[0]!.time).toBeGreaterThan(950);
  refuse();
  expect(await failure(client.get(ConfigMap, key("absent")))).toMatchObject({ reason: "ServiceUnavailable" });
  refuse(3600);
  expect(await failure(client.get(ConfigMap, key("absent")))).toMatchObject({ reason: "ServiceUnavailable" });
  refuse(1);
  expect(await failure(client.create(ConfigMap, { metadata: key("once") }))).toMatchObject({ code: 503 });
  expect(proxy.requests.map(({ method }) => method)).toEqual(["GET", "GET", "GET", "GET", "POST"]);
  expect(outcomes).toEqual(["unknown"]);
});

test("a resourceVersion ahead of the server is named as such, and not retried", async () => {
  const { client, proxy } = await proxied();
  await client.apply(ServiceAccount, { metadata: key("default") });
  // Only a subresource's read can be given a version.
  const query = { resourceVersion: "999999999999" };
  const error = await failure(client.subresource(Pod, key("absent"), "status", { query }));
  expect(error).toMatchObject({ code: 504, reason: "ResourceVersionTooLarge" });
  expect(proxy.requests.filter(({ method }) => method === "GET")).toHaveLength(1);
});

test("discovery forgets a kind as soon as a request finds it gone", async () => {
  const { client } = await proxied();
  const group = `${uniqueName("g")}.keelson.dev`;
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } };
  const crd = await client.create(CustomResourceDefinition, {
    metadata: { name: `mice.${group}` },
    spec: { group, scope: "Cluster", names: { kind: "Mouse", plural: "mice" }, versions: [version] },
  });
  const discover = () => client.discover({ apiVersion: `${group}/v1`, kind: "Mouse" });
  const Mouse = await until(discover);
  await client.delete(CustomResourceDefinition, crd.metadata);
  await until(
    async () =>
      await plane.request("GET", `/apis/${group}/v1`).then(
        () => false,
        () => true,
      ),
  );
  expect(await discover()).toBe(Mouse);
  await until(async () => isApiError(await failure(client.list(Mouse)), "NotServed"));
  expect(await discover()).toBeUndefined();
});

/** A server that notes who calls, answers a watch with one event and keeps it open, and anything else with an object. */
async function stub() {
  const streams: ServerHttp2Stream[] = [];
  const calls: { token: unknown; session: unknown }[] = [];
  const object = { metadata: { name: "a", resourceVersion: "2" } };
  const server = createSecureServer({ ...plane.servingCertificate }).on("stream", (stream, headers) => {
    if (headers[":path"] === "/version") return stream.respond({ ":status": 404 }, { endStream: true });
    streams.push(stream.on("error", () => {}));
    calls.push({ token: headers.authorization, session: stream.session });
    stream.respond({ ":status": 200 });
    if (headers[":path"]!.includes("watch=")) stream.write(`${JSON.stringify({ type: "ADDED", object })}\n`);
    else stream.end(JSON.stringify(object));
  });
  return { streams, calls, url: `https://127.0.0.1:${await listen(server)}` };
}

test("token and CA files are read again each minute, without a refusal, and a failed read keeps the last", async () => {
  const { calls, url } = await stub();
  const directory = folder({ token: "first", ca: plane.ca });
  let ahead = 0;
  await using client = await connect({
    kubeconfig: kubeconfigOf(
      { server: url, "certificate-authority": `${directory}/ca` },
      { tokenFile: `${directory}/token` },
    ),
    clock: { ...systemClock, monotonic: () => performance.now() + ahead },
  });
  const callAfter = async (ms: number, files: Record<string, string> = {}) => {
    for (const [name, text] of Object.entries(files)) writeFileSync(`${directory}/${name}`, text);
    ahead += ms;
    await client.get(ConfigMap, key("a"));
  };
  await callAfter(0);
  await callAfter(1000, { token: "second" });
  await callAfter(60_000);
  await callAfter(60_000, { token: "", ca: `${plane.ca}\n${plane.ca}` });
  expect(calls.map(({ token }) => token)).toEqual(["first", "first", "second", "second"].map((t) => `Bearer ${t}`));
  expect(calls.map(({ session }) => session === calls[0]!.session)).toEqual([true, true, true, false]);
});

test("a watch ends cleanly soon after GOAWAY, with all its events, and the next takes a new connection", async () => {
  const { streams, calls, url } = await stub();
  await using client = await connect({
    kubeconfig: kubeconfigOf({ server: url, "certificate-authority-data": btoa(plane.ca) }, {}),
    silenceTimeout: "10s",
  });
  const watch = () => client.watch(ConfigMap, { resourceVersion: "1" });
  const events = await watch();
  streams[0]!.session!.goaway(0, streams[0]!.id);
  expect(await Array.fromAsync(events)).toMatchObject([{ type: "ADDED" }]);
  await watch();
  expect(new Set(calls.map(({ session }) => session)).size).toBe(2);
});
