import { setTimeout as sleep } from "node:timers/promises";
import { Agent, request } from "undici";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { sharedControlPlane, startFaultProxy, type FaultProxy } from "../../src/index.ts";
import { freshNamespace, until } from "../support.ts";

const plane = await sharedControlPlane();

describe.each(["2.0", "1.1"])("over HTTP/%s", (httpVersion) => {
  let proxy: FaultProxy, agent: Agent, namespace: string, path: string;
  const newAgent = (identity = {}) =>
    new Agent({ allowH2: httpVersion === "2.0", connect: { ca: plane.ca, ...identity } });

  beforeEach(async () => {
    proxy = await startFaultProxy(plane);
    agent = newAgent();
    namespace = await freshNamespace(plane);
    path = `/api/v1/namespaces/${namespace}/configmaps`;
  });
  afterEach(async () => {
    await proxy.close();
    await agent.destroy();
  });

  const headers = { authorization: `Bearer ${plane.token}`, "content-type": "application/json" };
  const get = (target = path, options = {}) => request(proxy.url + target, { dispatcher: agent, headers, ...options });
  const create = (name: string) => get(path, { method: "POST", body: JSON.stringify({ metadata: { name } }) });
  const createDirectly = (name: string) => plane.request("POST", path, { metadata: { name } });
  const names = async () => (await plane.request<any>("GET", path)).items.map((item: any) => item.metadata.name);

  async function watch() {
    const { metadata } = await plane.request<any>("GET", path);
    const { body } = await get(`${path}?watch=true&resourceVersion=${metadata.resourceVersion}`);
    const seen = { text: "", ending: "" };
    body.on("data", (chunk) => (seen.text += chunk));
    body.on("end", () => (seen.ending = "end")).on("error", () => (seen.ending = "error"));
    return seen;
  }

  test("requests pass through and are recorded, without their credential", async () => {
    expect(await (await create("a")).body.json()).toMatchObject({ metadata: { name: "a" } });
    expect(proxy.requests).toMatchObject([
      { method: "POST", httpVersion, namespace, resource: "configmaps", watch: false, status: 201 },
    ]);
    expect(proxy.requests[0]!.body).toContain('"a"');
    expect(JSON.stringify(proxy.requests)).not.toContain(plane.token);
  });

  test("a client certificate keeps its identity, and no credential gives none", async () => {
    const dispatcher = newAgent(await plane.clientCertificate("ann", ["a", "b"]));
    const reply = await get(path, { dispatcher, headers: {} });
    expect(await reply.body.json()).toMatchObject({ code: 403, message: expect.stringContaining('User "ann"') });
    await dispatcher.destroy();
    expect(await (await get(path, { headers: {} })).body.text()).toContain("system:anonymous");
  });

  test("an injected status is given to the chosen requests, as often as asked", async () => {
    const rule = proxy.inject((r) => r.method === "POST", { type: "status", code: 429, retryAfter: 2 }, { times: 1 });
    expect(await (await get()).body.json()).toMatchObject({ kind: "ConfigMapList" });
    const refused = await create("a");
    expect([refused.statusCode, refused.headers["retry-after"]]).toEqual([429, "2"]);
    expect(await refused.body.json()).toMatchObject({ reason: "TooManyRequests", details: { retryAfterSeconds: 2 } });
    expect((await create("a")).statusCode).toBe(201);
    expect(rule.hits).toBe(1);
  });

  test("a cut write never lands; one whose reply is lost does", async () => {
    proxy.inject(() => true, { type: "cut" }, { times: 1 });
    proxy.inject(() => true, { type: "loseReply" }, { times: 1 });
    await expect(create("cut")).rejects.toThrow();
    await expect(create("lost")).rejects.toThrow();
    expect(await names()).toEqual(["lost"]);
  });

  test("a delayed write lands after its client gave up; a hung one holds up no other", async () => {
    proxy.inject((r) => r.body.includes("late"), { type: "delay", ms: 300 });
    proxy.inject((r) => r.body.includes("hung"), { type: "hang" });
    const giveUp = new AbortController();
    const calls = ["late", "hung"].map((name) =>
      get(path, { method: "POST", body: JSON.stringify({ metadata: { name } }), signal: giveUp.signal }),
    );
    await until(() => proxy.requests.length === 2);
    giveUp.abort();
    await Promise.allSettled(calls);
    await until(async () => (await names()).includes("late"));
    expect((await create("other")).statusCode).toBe(201);
    expect(await names()).toEqual(["late", "other"]);
  });

  test.each([
    ["end", "end", /^$/],
    ["cut", "error", /^$/],
    ["expire", "end", /^\{"type":"ERROR".*"code":410\}\}\n$/],
    ["tear", "end", /^\{"type":"MODIFIED"[^\n]*$/],
  ] as const)("an open watch can be broken: %s", async (fault, ending, text) => {
    const seen = await watch();
    expect(proxy.breakWatches(fault, (r) => r.resource === "pods")).toBe(0);
    expect(proxy.breakWatches(fault)).toBe(1);
    await until(() => seen.ending);
    expect(seen).toEqual({ ending, text: expect.stringMatching(text) });
    expect(proxy.watches).toEqual([]);
  });

  test("a new watch can expire at once, or be torn at its first event", async () => {
    proxy.inject((r) => r.watch, { type: "expire" }, { times: 1 });
    proxy.inject((r) => r.watch, { type: "tear" });
    const expired = await watch();
    await until(() => expired.ending);
    expect(JSON.parse(expired.text).object).toMatchObject({ code: 410, reason: "Expired" });
    const torn = await watch();
    await createDirectly("a");
    await until(() => torn.ending);
    expect(torn).toEqual({ ending: "error", text: expect.stringMatching(/^\{"type":"ADDED"[^\n]*$/) });
  });

  test.each(["holdWatches", "stall"] as const)("%s keeps events back, then delivers them in order", async (how) => {
    const seen = await watch();
    const release = proxy[how]();
    await createDirectly("first");
    await createDirectly("second");
    await sleep(150); // Only time can show that nothing arrives.
    expect(seen).toEqual({ text: "", ending: "" });
    release();
    await until(() => /"first".*\n.*"second"/.test(seen.text));
  });

  test("a stall silences new connections too, unless told not to", async () => {
    const dispatcher = newAgent();
    proxy.stall();
    const waiting = get();
    await sleep(150);
    expect(proxy.requests).toEqual([]);
    proxy.heal();
    expect((await waiting).statusCode).toBe(200);
    proxy.stall({ newConnections: false });
    expect((await get(path, { dispatcher })).statusCode).toBe(200);
    await dispatcher.destroy();
  });

  test("a watch is forgotten when its client goes", async () => {
    await watch();
    expect(proxy.watches).toMatchObject([{ watch: true, resource: "configmaps" }]);
    await agent.destroy();
    await until(() => proxy.watches.length === 0);
  });
});
