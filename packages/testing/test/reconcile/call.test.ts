import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { defineKind, findCondition } from "@keelson/api";
import type { Kind } from "@keelson/api";
import { ConfigMap, Deployment, Namespace, Secret } from "@keelson/api/kinds";
import { controller, generatedSecret, waiting } from "@keelson/builder";
import type { ContextOf } from "@keelson/builder";
import { callReconcile } from "../../src/index.ts";
import { licence, misreadsToken, Shop, shops } from "./shop.ts";

const start = { kind: Shop, object: { spec: { shelves: ["a", "b"] } }, objects: [[Secret, licence]] } as const;
const plain = controller("plain").for(ConfigMap);

test("gives the outcome, status, children, events, steps and timer", async () => {
  const run = await callReconcile(shops(), start);
  expect(run).toMatchObject({
    outcome: "done",
    status: { till: "test", shelves: 2, observedGeneration: 1 },
    events: [{ type: "Normal", reason: "Opened" }],
    steps: [
      { name: "find till", reads: true, result: "done" },
      { name: "open till", reads: false, result: "done" },
    ],
    requeueAfter: 3_600_000,
    deletes: [],
  });
  expect(findCondition(run.status?.conditions, "Ready")?.status).toBe("True");
  expect(run.children(ConfigMap).map(({ data }) => data)).toEqual([{ text: "open" }, { text: "open" }]);
  expectTypeOf(run.status?.shelves).toEqualTypeOf<number | undefined>();
  expectTypeOf(run.get(ConfigMap, "a")).toEqualTypeOf<ConfigMap>();
  expect(() => run.get(ConfigMap, "c")).toThrow("ConfigMap default/c does not exist");
});

test("goes on after an earlier call, which stays as it was", async () => {
  const shop = shops();
  const first = await callReconcile(shop, start);
  expect((await callReconcile(shop, { kind: Shop, after: first })).writes).toEqual([]);
  const second = await callReconcile(shop, { kind: Shop, after: first, object: { spec: { shelves: ["b"] } } });
  expect(second.deletes).toEqual([{ kind: "ConfigMap", namespace: "default", name: "a" }]);
  expect(second.status).toMatchObject({ shelves: 1, observedGeneration: 2 });
  expect(first.children(ConfigMap)).toHaveLength(2);
});

test("calls the finalizer, and keeps the object until that succeeds", async () => {
  const tills = new Set(["test"]);
  const deleted = { ...start, deleting: true };
  const stuck = await callReconcile(shops(tills), {
    ...deleted,
    steps: { "close till": () => Promise.reject(new Error("jammed")) },
  });
  expect(stuck).toMatchObject({ outcome: "failed", steps: [{ name: "close till", result: "failed" }] });
  expect(stuck.message).toContain("jammed");
  expect(stuck.object?.metadata.finalizers).toEqual(["operator.keelson.dev/shop"]);
  expect(tills.size).toBe(1);
  expect(await callReconcile(shops(tills), { kind: Shop, after: stuck })).toMatchObject({
    outcome: "done",
    object: undefined,
  });
  expect(tills.size).toBe(0);
});

test("a finalizer deletes the children that no reference can", async () => {
  const tenants = plain.owns(Namespace).reconcile(async (_map, ctx) => {
    await ctx.apply(Namespace, { metadata: { name: "tenant" } });
  });
  const after = await callReconcile(tenants, { kind: ConfigMap, object: {} });
  const last = await callReconcile(tenants, { kind: ConfigMap, after, deleting: true });
  expect(last).toMatchObject({ outcome: "done", object: undefined, deletes: [{ kind: "Namespace", name: "tenant" }] });
});

test("a child's status can be given, and time can pass", async () => {
  const rollout = plain.owns(Deployment).reconcile(async (_map, ctx) => {
    const { status } = await ctx.apply(Deployment, { metadata: { name: "web" }, spec: { selector: {}, template: {} } });
    ctx.metrics.counter({ name: "runs_total", help: "Runs." }).inc();
    return status?.readyReplicas ? undefined : waiting("Starting", new Date(ctx.clock.now()).toISOString());
  });
  const first = await callReconcile(rollout, { kind: ConfigMap, object: {}, now: new Date("2030-01-01") });
  const after = await callReconcile(rollout, { kind: ConfigMap, after: first, advance: "1h" });
  expect(after).toMatchObject({ outcome: "waiting", reason: "Starting", message: "2030-01-01T01:00:00.000Z" });
  const ready = await callReconcile(rollout, {
    kind: ConfigMap,
    after,
    objects: [[Deployment, { metadata: { name: "web" }, status: { readyReplicas: 1 } }]],
  });
  expect(ready).toMatchObject({ outcome: "done", writes: [] });
  expect(await ready.metrics()).toContain("runs_total 3");
});

test("runs a managed resource through a failed create, to its deletion", async () => {
  const disks = new Map<string, string>();
  const managed = plain.manage({ name: "disk" }, () => ({
    find: ({ tag }) => [...disks.keys()].filter((id) => disks.get(id) === tag),
    observe: ({ id }) => disks.get(id),
    isOurs: (mark, { tag }) => mark === tag,
    create: ({ tag }) => (disks.set("d-1", tag), "d-1"),
    delete: ({ id }) => void disks.delete(id),
  }));
  const steps = { "create disk": () => Promise.reject(new Error("no answer")) };
  let after = await callReconcile(managed, { kind: ConfigMap, object: {}, steps });
  expect([after.outcome, disks.size]).toEqual(["failed", 0]);
  after = await callReconcile(managed, { kind: ConfigMap, after, advance: "5m" });
  expect([after.outcome, disks.size]).toEqual(["done", 1]);
  after = await callReconcile(managed, { kind: ConfigMap, after, advance: "5m", deleting: true });
  expect([after.object, disks.size]).toEqual([undefined, 0]);
});

test("a managed resource without isOurs is refused before any call to the provider", async () => {
  const unproven = { id: "d-1", observe: () => "disk", create: () => {}, delete: () => {} };
  // @ts-expect-error The types refuse it too.
  const managed = plain.manage({ name: "disk" }, () => unproven);
  const run = await callReconcile(managed, { kind: ConfigMap, object: {} });
  expect(run).toMatchObject({ outcome: "failed", message: expect.stringContaining("needs `isOurs`"), steps: [] });
});

test.each([
  ["needs `mayAdopt`", { upToDate: (): boolean => true, update: () => {} }],
  ["needs an `update`", { mayAdopt: (): boolean => true }],
  [
    "does not have this object's mark",
    { mayAdopt: (): boolean => true, upToDate: (): boolean => true, update: () => {} },
  ],
])("an adoption that cannot be proved is reported, and deletes nothing: %s", async (message, parts) => {
  const managed = plain.manage({ name: "disk" }, () => ({
    id: "d-1",
    adopt: "d-1",
    observe: () => "disk",
    isOurs: () => false,
    create: () => expect.unreachable(),
    delete: () => expect.unreachable(),
    ...parts,
  }));
  const after = await callReconcile(managed, { kind: ConfigMap, object: {} });
  expect(after.message).toContain(message);
  expect((await callReconcile(managed, { kind: ConfigMap, after, deleting: true })).object).toBeUndefined();
});

test("a status's messages hold no value of a Secret, and its data stays exact", async () => {
  const Report = defineKind({ group: "example.com", version: "v1", kind: "Report", status: z.looseObject({}) });
  const status = (text: string) => ({
    message: text,
    lastError: text,
    parts: [{ warnings: [text] }],
    terror: "hunter2",
  });
  const reports = controller("reports")
    .for(Report)
    .reports("Ready")
    .reads(Secret)
    .reconcile(async (_report, ctx) => {
      await ctx.get(Secret, "db");
      Object.assign(ctx.status, status("hunter2 is wrong"));
    });
  const { object } = await callReconcile(reports, {
    kind: Report,
    object: {},
    objects: [[Secret, { metadata: { name: "db" }, data: { value: btoa("hunter2") } }]],
  });
  expect(object?.status).toMatchObject(status("[redacted] is wrong"));
});

test("a message that is added to a list unless it is there is stored once, although it is redacted", async () => {
  const status = z.object({ errors: z.array(z.string()).optional(), warnings: z.array(z.string()).optional() });
  const Report = defineKind({ group: "example.com", version: "v1", kind: "Report", status });
  const [text, clean] = ["postgres://app:hunter2@db is down", "postgres://[redacted]@db is down"];
  const reports = controller("reports")
    .for(Report)
    .reports("Ready")
    .reconcile((_report, ctx) => {
      const { errors = [] } = ctx.status;
      if (!errors.includes(text)) ctx.status.errors = [...errors, text];
      ctx.status.warnings = [text, text];
    });
  const after = await callReconcile(reports, { kind: Report, object: {} });
  const { object } = await callReconcile(reports, { kind: Report, after });
  expect(object?.status).toMatchObject({ errors: [clean], warnings: [clean, clean] });
});

test("the declarations are enforced", async () => {
  const scoped = plain.reads(Secret, { names: ["a"] }).writes(Secret, ["create"], { namespace: "audit" });
  const cases: [(ctx: ContextOf<typeof scoped>) => Promise<unknown>, string][] = [
    [(ctx) => ctx.get(Deployment as Kind as typeof Secret, "a"), "add .reads(Deployment)"],
    [(ctx) => ctx.get(Secret, "b"), 'names: ["b"]'],
    [(ctx) => ctx.create(Secret, { metadata: { namespace: "x", name: "a" } }), "did not declare"],
  ];
  for (const [call, message] of cases) {
    const trespasser = scoped.reconcile(async (_map, ctx) => {
      await call(ctx);
    });
    const run = await callReconcile(trespasser, { kind: ConfigMap, object: {} });
    expect(run).toMatchObject({ outcome: "failed", message: expect.stringContaining(message), writes: [] });
  }
  const unselected = controller("c")
    .for(ConfigMap, { labelSelector: "mine" })
    .reconcile(() => expect.unreachable());
  expect((await callReconcile(unselected, { kind: ConfigMap, object: {} })).outcome).toBe("skipped");
});

test("the operator's namespace is not the object's", async () => {
  const objects = [[Secret, { metadata: { namespace: "operator-system", name: "token" } }]] as const;
  const outcomeOf = async (mood: string) =>
    (await callReconcile(misreadsToken, { kind: Shop, object: { spec: { mood } }, objects })).outcome;
  expect([await outcomeOf("careless"), await outcomeOf("careful")]).toEqual(["waiting", "done"]);
});

test("runs a controller for keys, and starts nothing that it keeps", async () => {
  const census = controller("census")
    .forKeys([{ name: "all" }])
    .reads(Secret)
    .owns(ConfigMap)
    .reconcile(async ({ name }, ctx) => {
      const count = String((await ctx.list(Secret)).length);
      await ctx.create(ConfigMap, { metadata: { namespace: "x", generateName: `${name}-` }, data: { count } });
      ctx.keep({ name: "poller", run: () => expect.unreachable() });
    });
  const run = await callReconcile(census, { objects: [[Secret, licence]] });
  expect(run.children(ConfigMap)).toMatchObject([
    { metadata: { name: expect.stringMatching(/^all-\w{5}$/) }, data: { count: "1" } },
  ]);
  expect(run.kept.map(({ name }) => name)).toEqual(["poller"]);
});

test("a controller for keys is refused what needs a note", async () => {
  const keyed = controller("keyed")
    .forKeys([{ name: "all" }])
    .owns(Secret);
  const secret = { metadata: { namespace: "x", name: "login" }, keys: ["password"] };
  const messageOf = (run: (ctx: ContextOf<typeof keyed>) => Promise<unknown>) =>
    callReconcile(keyed.reconcile((_key, ctx) => run(ctx).then(() => {}))).then(
      ({ outcome, logs }) => `${outcome} ${JSON.stringify(logs)}`,
    );
  // @ts-expect-error -- there is no object
  expect(await messageOf((ctx) => ctx.remember("seen", true))).toContain("start the chain with .for(Kind)");
  // @ts-expect-error -- likewise
  expect(await messageOf((ctx) => ctx.recall("seen"))).toContain("start the chain with .for(Kind)");
  expect(await messageOf((ctx) => generatedSecret(ctx, secret))).toContain("`regenerate: true`");
  expect(await messageOf((ctx) => generatedSecret(ctx, { ...secret, regenerate: true }))).toMatch(/^done/);
});

test("says what only the harness can show, even if the reconcile catches that", async () => {
  const direct = plain.permit({ kind: Secret, verbs: ["get"] }).reconcile(async (map, ctx) => {
    await Promise.resolve()
      .then(() => ctx.client.get(Secret, map.metadata))
      .catch(() => {});
  });
  await expect(callReconcile(direct, { kind: ConfigMap, object: {} })).rejects.toThrow(
    /ctx.client needs .* startOperator/,
  );
});

test("a call that does not fit is refused", async () => {
  await expect(callReconcile({ name: "x", run: async () => {} })).rejects.toThrow("Expected a controller");
  await expect(callReconcile(shops(), { kind: Secret, object: {} })).rejects.toThrow("is for Shop");
  await expect(callReconcile(shops(), { kind: Shop })).rejects.toThrow("the Shop to reconcile");
  await expect(callReconcile(shops(), { ...start, objects: [[Secret, {}]] })).rejects.toThrow("with a name");
  // @ts-expect-error -- shelves is a list
  const invalid = await callReconcile(shops(), { kind: Shop, object: { spec: { shelves: 1 } } });
  expect(invalid).toMatchObject({ outcome: "stalled", reason: "InvalidObject" });
  // @ts-expect-error -- a Secret has no spec
  await callReconcile(shops(), { ...start, objects: [[Secret, { metadata: { name: "a" }, spec: {} }]] });
});
