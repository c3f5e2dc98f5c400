import { inspect } from "node:util";
import { afterAll, expect, expectTypeOf, onTestFinished, test } from "vitest";
import { dynamicKind } from "@keelson/api";
import { ConfigMap, Deployment, Pod, Secret } from "@keelson/api/kinds";
import { sharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, until } from "@keelson/controlplane/test/support";
import { connect, retryOnConflict } from "../../src/index.ts";
import { failure } from "../support.ts";

const plane = await sharedControlPlane();
const client = await connect({ kubeconfig: plane.kubeconfig });
afterAll(() => client.close());
const namespace = await freshNamespace(plane);
const key = (name: string) => ({ namespace, name });
const spec = { containers: [{ name: "c", image: "c:1" }] };

test("writes are reported as stored or deleted, and dry runs are not", async () => {
  const outcomes: string[] = [];
  onTestFinished(client.onWrite((report) => outcomes.push(report.outcome)));
  const made = await client.create(ConfigMap, { metadata: { ...key("a"), finalizers: ["a.test/b"] } });
  await client.update(ConfigMap, { ...made, data: { a: "1" } });
  await expect(client.update(ConfigMap, made)).rejects.toMatchObject({ reason: "Conflict" });
  await client.with({ dryRun: true }).with({ dryRun: false }).delete(ConfigMap, key("a"));
  await client.patch(ConfigMap, key("a"), { strategic: { data: { b: "2" } } });
  const patched = await client.patch(ConfigMap, key("a"), { json: [{ op: "remove", path: "/data/a" }] });
  expect([patched.data, patched.metadata.deletionTimestamp]).toEqual([{ b: "2" }, undefined]);
  expect((await failure(client.delete(ConfigMap, key("a"), { preconditions: { uid: "x" } }))).reason).toBe("Conflict");
  expect((await client.delete(ConfigMap, key("a")))?.metadata.deletionTimestamp).toBeDefined();
  await client.patch(ConfigMap, key("a"), { merge: { metadata: { finalizers: null } } });
  expect(await client.get(ConfigMap, key("a"))).toBeUndefined();
  expect(outcomes).toEqual([...Array(5).fill("stored"), "deleted"]);
});

test("the whole Basic Multilingual Plane survives an apply", async () => {
  const all = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code)).filter((c) => c.isWellFormed());
  const text = `${all.join(" ")}😀`;
  expect((await client.apply(ConfigMap, { metadata: key("bmp"), data: { text } })).data?.text === text).toBe(true);
});

test("many large objects are written at once, listed in pages and deleted together", async () => {
  const labels = { set: "big" };
  const object = { metadata: { namespace, generateName: "b", labels }, data: { a: "é".repeat(300_000) } };
  await Promise.all(Array.from({ length: 20 }, () => client.create(ConfigMap, object)));
  const where = { namespace, labelSelector: "set=big" };
  expect((await client.list(ConfigMap, where)).items.filter((item) => item.data?.a === object.data.a).length).toBe(20);
  const pages = await Array.fromAsync(client.pages(ConfigMap, { ...where, pageSize: 7, metadataOnly: true }));
  expect(pages.flatMap((page) => page.items).length).toBe(20);
  expect(pages[0]!.items[0]).toEqual({ apiVersion: "v1", kind: "ConfigMap", metadata: expect.anything() });
  expectTypeOf(pages[0]!.items[0]!).not.toHaveProperty("data");
  await client.deleteAll(ConfigMap, where);
  expect((await client.list(ConfigMap, where)).items).toEqual([]);
});

test("scale and eviction", async () => {
  const labels = { a: "b" };
  const deployment = { paused: true, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } };
  await client.create(Deployment, { metadata: key("d"), spec: deployment });
  await client.subresource(Deployment, key("d"), "scale", { update: { spec: { replicas: 3 } } });
  expect((await client.subresource(Deployment, key("d"), "scale")).spec.replicas).toBe(3);
  await until(() => client.create(Pod, { metadata: key("p"), spec }));
  await client.subresource(Pod, key("p"), "eviction", { create: {}, dryRun: true });
  expect(await client.get(Pod, key("p"))).toBeDefined();
  await client.subresource(Pod, key("p"), "eviction", { create: {} });
  expect(await client.get(Pod, key("p"))).toBeUndefined();
});

test("retryOnConflict loses no update", async () => {
  await client.create(ConfigMap, { metadata: key("n"), data: { n: "" } });
  const add = async () => {
    const old = (await client.get(ConfigMap, key("n")))!;
    await client.update(ConfigMap, { ...old, data: { n: `${old.data!.n}x` } });
  };
  await Promise.all([add, add, add].map((attempt) => retryOnConflict(attempt)));
  expect((await client.get(ConfigMap, key("n")))?.data?.n).toBe("xxx");
});

test("bad names and unsafe numbers are refused, and odd names are escaped", async () => {
  for (const name of ["", "..", "a/b"]) await expect(client.delete(ConfigMap, key(name))).rejects.toThrow(TypeError);
  await expect(client.deleteAll(ConfigMap, {})).rejects.toThrow("namespace is missing");
  expect(await client.get(ConfigMap, key("bmp?x#é"))).toBeUndefined();
  const big = client.create(Pod, { metadata: key("big"), spec: { ...spec, activeDeadlineSeconds: 2 ** 53 } });
  await expect(big).rejects.toThrow("spec.activeDeadlineSeconds is an integer beyond 2^53");
});

test("errors tell what is missing", async () => {
  const unknown = dynamicKind({ apiVersion: "none.test/v1", kind: "None", plural: "nones", scope: "Cluster" });
  expect((await failure(client.get(unknown, { name: "a" }))).reason).toBe("NotServed");
  expect(await client.discover({ apiVersion: "none.test/v1", kind: "None" })).toBeUndefined();
  expect(await client.discover({ apiVersion: "v1", plural: "nodes" })).toMatchObject({
    kind: "Node",
    scope: "Cluster",
  });
  const homeless = client.create(ConfigMap, { metadata: { namespace: `${namespace}-not`, name: "a" } });
  expect((await failure(homeless)).reason).toBe("NamespaceNotFound");
  const rule = '{apiGroups: ["apps"], resources: ["deployments"], verbs: ["list"]}';
  await expect(client.with({ impersonate: { user: "nobody" } }).list(Deployment)).rejects.toThrow(rule);
});

test("a Secret's error keeps the reason and field but not the server's text", async () => {
  const error = await failure(client.create(Secret, { metadata: { ...key("s"), labels: { a: "hunter2!" } } }));
  expect(error).toMatchObject({ reason: "Invalid", causes: [{ field: "metadata.labels" }] });
  expect(inspect([error, error.status], { depth: 9 })).not.toContain("hunter2");
});
