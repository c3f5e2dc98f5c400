// What an operator's owner can ask of it: the live page's server, the text of explain, and profiles.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { freshNamespace, uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { keelson } from "../support/cli.ts";
import { startForwardingNode } from "../support/port-forward.ts";
import { password, startObserved, startPage } from "./observed.ts";

const observed = await startObserved();
const { namespace, plane, put, reaches } = observed;
const port = String(observed.port);
const scratch = await mkdtemp(join(tmpdir(), "keelson-profile-"));
afterAll(() => Promise.all([observed[Symbol.asyncDispose](), rm(scratch, { recursive: true })]));
const page = await startPage("--port", port);
afterAll(() => page[Symbol.asyncDispose]());

await Promise.all([
  put("fine"),
  put("late", { mode: "waits" }),
  put("broken", { mode: "fails" }),
  put("odd", { mode: "stalls" }),
]);
await Promise.all([
  reaches("fine", "Reconciled"),
  reaches("late", "Provisioning"),
  reaches("broken", "ReconcileError"),
  reaches("odd", "UnknownSize"),
]);

const api = async (path: string, base = page.url): Promise<any> => (await fetch(new URL(`/api/${path}`, base))).json();
const detailOf = async (name: string) => (await api(`object?controller=database&key=${namespace}/${name}`)).detail;

function statusOf(url: string | URL, headers: Record<string, string>, method = "GET") {
  return new Promise((resolve, reject) => {
    request(url, { headers, method }, (response) => resolve(text(response).then(() => response.statusCode)))
      .on("error", reject)
      .end();
  });
}

test("objects are listed by how they stand, the longest unready first, and can be searched", async () => {
  const old = [
    {
      type: "Ready",
      status: "False",
      reason: "Provisioning",
      message: "The server is still starting",
      lastTransitionTime: "2020-01-01T00:00:00Z",
    },
  ];
  await plane.request("PATCH", `/apis/${observed.Database.apiVersion}/namespaces/${namespace}/databases/late/status`, {
    status: { conditions: old },
  });
  await put("resting", {}, { "keelson.dev/paused": "true" });
  await expect
    .poll(() => api("objects?controller=database"), { timeout: 20_000 })
    .toMatchObject({
      counts: { ready: 1, waiting: 1, failing: 1, stalled: 1, paused: 1 },
      rows: [
        { key: `${namespace}/late`, kind: "Database", state: "waiting", since: Date.parse("2020-01-01T00:00:00Z") },
        { since: expect.any(Number) },
        { since: expect.any(Number) },
        { state: "paused" },
        { key: `${namespace}/fine`, state: "ready" },
      ],
    });
  expect((await api("objects?search=unknownsize+ODD")).rows).toMatchObject([{ key: `${namespace}/odd` }]);
  expect((await api("objects?state=failing")).rows).toMatchObject([{ key: `${namespace}/broken` }]);
  // Its `where` leaves out the namespace's other ConfigMaps.
  await expect.poll(async () => (await api("objects?controller=backup")).counts).toEqual({ ready: 2 });
});

test("an object's runs show their steps and the fields that each write changed, and no Secret's contents", async () => {
  await put("fine", { size: "large" });
  const detail = await until(async () => {
    const now = await detailOf("fine");
    return now.runs.length > 1 && now.next !== "running" && now;
  });
  const [first, run] = detail.runs.filter(({ writes }: any) => writes.length > 1);
  expect(first.changed[0]).toEqual(["(a new object)"]);
  expect(run).toMatchObject({
    cause: `Database ${namespace}/fine changed`,
    steps: [
      { name: "look up database", reads: true, result: "done" },
      { name: "resize database", reads: false, result: "done" },
    ],
    changed: { 0: ["data.size"], 1: ["data.password"], 2: expect.arrayContaining(["status.size"]) },
  });
  expect(detail.children.map(({ kind }: any) => kind)).toEqual(["ConfigMap", "Secret", "Service"]);
  expect(Date.parse(detail.next)).toBeGreaterThan(Date.now());

  const everything = JSON.stringify([detail, await detailOf("broken"), await api("objects"), await api("replicas")]);
  expect(everything).toContain("The server refused the login [redacted]");
  for (const form of [password, btoa(password).slice(0, 20)]) expect(everything).not.toContain(form);
  expect(await detailOf("unheard-of")).toBeUndefined();
});

test("a step shows while it runs, and watches say what memory they take", async () => {
  await put("hung", { mode: "hangs" });
  await until(async () => (await detailOf("hung")).active?.steps);
  const { stdout } = await keelson("explain", "database/hung", "-n", namespace, "--port", port);
  expect(stdout).toMatch(/steps +look up database: running, \d+ ms/);
  const [replica] = (await api("replicas")).replicas;
  expect(replica.runnables.find(({ name }: any) => name === "database").report.active).toContainEqual(
    expect.objectContaining({ key: `${namespace}/hung` }),
  );
  expect(replica.watches.find(({ name }: any) => name.startsWith("databases")).bytes).toBeGreaterThan(1000);
});

test("the page's server refuses other hosts, other origins and writes", async () => {
  const [data, { host, hostname }] = [new URL("/api/objects", page.url), new URL(page.url)];
  expect(hostname).toBe("127.0.0.1");
  expect(await statusOf(data, { origin: `http://${host}`, "sec-fetch-site": "same-origin" })).toBe(200);
  expect(await statusOf(data, { host: "localhost:9" })).toBe(200);
  const foreign: Record<string, string>[] = [
    { host: "example.invalid" },
    { host: "localhost.example.invalid" },
    { origin: "http://example.invalid" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "same-site" },
  ];
  for (const headers of foreign) for (const url of [data, page.url]) expect(await statusOf(url, headers)).toBe(403);
  const link = { "sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate" };
  expect([await statusOf(page.url, link), await statusOf(data, link)]).toEqual([200, 403]);
  for (const method of ["POST", "PUT", "DELETE", "OPTIONS"]) expect(await statusOf(data, {}, method)).toBe(405);
  for (const path of ["/explain/profile", "/tsconfig.json", "/constructor"])
    expect(await statusOf(new URL(path, page.url), {})).toBe(404);

  const script = await fetch(new URL("/main.js", page.url));
  expect(script.headers.get("content-security-policy")).toContain("default-src 'none'");
  expect(await script.text()).toContain("Longest unready");
  // Nor may a page have the operator itself take a profile.
  const profile = `http://127.0.0.1:${port}/explain/profile?type=cpu&seconds=1`;
  expect(await statusOf(profile, { origin: "http://example.invalid" }, "POST")).toBe(403);
});

test.concurrent.each([
  [["explain", "--web", "--port", port, "--web-port", new URL(page.url).port], 1, "it is taken"],
  [["profile", "heap"], 2, "cpu or allocations"],
  [["profile", "--duration", "1h"], 2, "up to 5m"],
  [["profile", "--out", join(scratch, "absent/file")], 1, "does not exist"],
])("%j is refused", async (args, code, message) => {
  expect(await keelson(...args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

test("the page and profiles reach a Pod through the API server, and profiles hold no object's contents", async () => {
  const [own, nodeName] = [await freshNamespace(plane), uniqueName("node")];
  await using _node = await startForwardingNode(plane, nodeName, observed.port);
  const pods = `/api/v1/namespaces/${own}/pods`;
  const addPod = async (name: string, explainPort: string) => {
    const labels = { "app.kubernetes.io/name": "observed", "app.kubernetes.io/component": "operator" };
    const metadata = { name, labels, annotations: { "keelson.dev/explain-port": explainPort } };
    const spec = { nodeName, containers: [{ name: "operator", image: "observed" }] };
    await until(() => plane.request("POST", pods, { metadata, spec }));
    await plane.request("PATCH", `${pods}/${name}/status`, { status: { phase: "Running" } });
  };
  await addPod("one", port);
  const where = ["--kubeconfig", plane.kubeconfig, "--operator-namespace", own];

  await put("busy", { mode: "spins" });
  await until(async () => (await detailOf("busy")).runs.length > 0);
  for (const type of ["cpu", "allocations"]) {
    const out = join(scratch, type);
    expect(await keelson("profile", type, "--duration", "700ms", "--out", out, ...where)).toMatchObject({
      code: 0,
      stdout: `${out}\n`,
    });
    const profile = await readFile(out, "utf8");
    expect(Object.keys(JSON.parse(profile))).toEqual(
      expect.arrayContaining(type === "cpu" ? ["nodes", "samples", "timeDeltas"] : ["head", "samples"]),
    );
    expect(profile).toContain('"functionName":"churn"');
    expect(profile).not.toContain(password);
  }
  await put("busy");

  await using remote = await startPage("database/late", "-n", namespace, ...where);
  expect(new URL(remote.url).searchParams.get("key")).toBe(`${namespace}/late`);
  // More than once, since the tunnel is used again.
  for (let times = 0; times < 3; times++) {
    expect(await api("replicas", remote.url)).toMatchObject({ replicas: [{ pod: `${own}/one` }], unreachable: [] });
  }
  // The node forwards to no other port, so this replica is one that does not answer.
  await addPod("two", "1");
  const both = { replicas: [{ pod: `${own}/one` }], unreachable: [{ pod: `${own}/two` }] };
  await expect.poll(() => api("replicas", remote.url), { timeout: 40_000, interval: 500 }).toMatchObject(both);
  expect((await api("objects?state=stalled", remote.url)).rows).toHaveLength(1);
  expect(await remote.interrupt()).toBe(0);
  await plane.request("DELETE", `${pods}?gracePeriodSeconds=0`);
});
