import { expect, test } from "vitest";
import { z } from "zod";
import { field } from "@keelson/api/field";
import type { Kind } from "@keelson/api";
import { CoreEvent, Service } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { crdOf } from "@keelson/manifests";
import { controller, waiting } from "../../src/index.ts";
import { installed, kindWith } from "../installed.ts";
import { statusAsText } from "../outsiders.ts";
import { pause, rig, Widget } from "../rig.ts";

const slowRetries = { retry: { initial: "1h", max: "1h" } };
const database = () =>
  kindWith({
    status: z.object({ id: z.string().optional(), hosts: z.array(z.object({ zone: z.string() })).optional() }),
  });

function provisioner(kind: Kind, made: string[], before?: () => Promise<void>) {
  return controller("provisioner")
    .for(kind)
    .reports("Ready")
    .reconcile(async (_object, ctx) => {
      await before?.();
      ctx.status.id ??= `db-${made.push("one")}`;
    });
}

const eventOf = (t: Awaited<ReturnType<typeof rig>>, reason: string) =>
  until(async () => {
    const fieldSelector = `reason=${reason}`;
    return (await t.admin.list(CoreEvent, { namespace: t.namespace, fieldSelector })).items[0]?.message;
  });

test("a CRD that lacks status fields is named before the function runs, and mending it is enough", async () => {
  const [kind, made] = [database(), []];
  const t = await installed(kind, ({ properties }) => {
    delete properties.id;
    properties.hosts.items = { type: "object" };
    delete properties.conditions.items.properties.observedGeneration;
  });
  await t.add();
  await t.start(provisioner(kind, made));
  const message = expect.stringContaining("status.id, status.hosts[*].zone, status.conditions[*].observedGeneration");
  expect(await t.ready()).toMatchObject({ status: "False", reason: "SchemaMismatch", message });
  expect(await t.poke()).toEqual([]);
  expect(made).toEqual([]);
  await t.install();
  await until(async () => (await t.ready())?.status === "True");
  expect(made).toHaveLength(1);
});

test("a status subresource that is missing, or not expected, is named before the function runs", async () => {
  const made: string[] = [];
  const kind = database();
  const t = await installed(kind, (_status, version) => delete version.subresources);
  await t.add();
  await t.start(provisioner(kind, made));
  expect((await t.ready())?.message).toContain("has no status subresource");
  expect(await t.poke()).toEqual([]);
  await t.stop();

  await t.install();
  await t.start(provisioner({ ...kind, status: { ...kind.status, subresource: false } }, made));
  expect(t.logs.join()).toContain("has the status subresource in v1, and the operator's kind does not");
  expect(made).toEqual([]);
});

test.each<[string, Parameters<typeof installed>[1]]>([
  ["lacks status.id", (status) => delete status.properties.id],
  ["has no status subresource", (_status, version) => delete version.subresources],
])("a CRD that changes during a run, and then %s, stops the work from being repeated", async (message, change) => {
  const [kind, made, hold] = [database(), [], pause()];
  const t = await installed(kind);
  await t.start(provisioner(kind, made, hold.here));
  await t.add();
  await hold.reached;
  await t.install(change);
  hold.release();
  expect(await eventOf(t, "SchemaMismatch")).toContain(message);
  await t.poke();
  expect(await t.ready()).toMatchObject({ status: "False", reason: "SchemaMismatch" });
  expect(made).toHaveLength(1);
});

test("someone else's CRD may lack what is not written to it", async () => {
  const own = database();
  const imported = { ...own, check: undefined, definition: () => JSON.stringify(crdOf(own)) };
  const t = await installed(own, (status) => delete status.properties.hosts);
  await t.add();
  await t.start(provisioner(imported, []), { installs: [imported] });
  expect((await t.ready())?.message).toContain("lacks status.hosts");
  await t.stop();
  await t.start(provisioner(imported, []));
  expect(await t.ready()).toMatchObject({ status: "True" });
});

test.each(["can", "cannot"])(
  "a loose kind gets only the fields that its CRD has, if its schema %s be read",
  async (can) => {
    const strict = kindWith({
      kstatus: false,
      status: z.object({ id: z.string().optional(), conditions: field.conditions() }),
    });
    const t = await installed(strict);
    if (can === "cannot")
      t.proxy.inject((request) => request.path.startsWith("/openapi"), { type: "status", code: 403 });
    await t.add();
    await t.start(provisioner({ ...strict, definition: undefined, status: { subresource: true } }, []));
    expect(await t.status()).toMatchObject({ id: "db-1", conditions: [{ type: "Ready", status: "True" }] });
    if (can === "can") expect(await t.poke()).toEqual([]);
  },
);

test("no write of a field that the server does not know passes for a success", async () => {
  const kind: Kind = database();
  const t = await installed(kind);
  const other = await t.add("other");
  await t.widget("w");
  const results: string[] = [];
  await t.start(
    controller("writer")
      .for(Widget)
      .owns([kind, Service])
      .writes(kind, ["patch", "status"])
      .reconcile(async (_widget, ctx: any) => {
        const service = { metadata: { name: "s" }, spec: { clusterIP: "None", novel: 1 } };
        for (const write of [
          () => ctx.patch(kind, other, (draft: any) => void (draft.novel = 1)),
          () => ctx.patchStatus(kind, other, (status: any) => void (status.novel = 1)),
          () => ctx.apply(kind, { metadata: { name: "child" }, novel: 1 }),
          () => ctx.create(Service, service),
          () => ctx.apply(Service, service),
          () => ctx.patch(kind, other, (draft: any) => void (draft.status.id = "x")),
        ]) {
          results.push(await write().then(String, (error: Error) => error.message));
        }
      }),
  );
  expect(results.slice(0, 6)).toEqual([
    expect.stringMatching(/: unknown field "novel". The installed CRD \S+ lacks it/),
    expect.stringMatching(/: unknown field "status.novel". The installed CRD/),
    expect.stringMatching(/: unknown field "novel". The installed CRD/),
    expect.stringMatching(/: unknown field "spec.novel". This version of Kubernetes lacks it/),
    expect.stringMatching(/: unknown field "spec.novel". This version of Kubernetes lacks it/),
    expect.stringContaining("use patchStatus"),
  ]);
});

test("a field that the server accepts and does not store is reported", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(
    controller("dropper")
      .for(Widget)
      .owns(Service)
      .reconcile(async (_widget, ctx) => {
        const sessionAffinityConfig = { clientIP: { timeoutSeconds: 5 } };
        await ctx.apply(Service, { metadata: { name: "s" }, spec: { clusterIP: "None", sessionAffinityConfig } });
      }),
  );
  expect(await eventOf(t, "FieldDropped")).toContain("spec.sessionAffinityConfig of Service");
});

const demanding = z.object({
  endpoint: z.url(),
  arn: z.string().regex(/^arn:(aws|gov):\d{4}:[a-z]+$/),
  phase: z.enum(["Running", "Pending"]),
  size: z.object({ replicas: z.int().min(1), note: z.string().nullable() }),
});
const real = { endpoint: "https://db", arn: "arn:aws:1234:x", phase: "Running", size: { replicas: 1, note: null } };

test.each(["now", "by the release"])(
  "an outcome is reported though the status requires fields, in a CRD made %s",
  async (when) => {
    const kind: Kind = kindWith({ status: field.rule(demanding, { rule: "self.size.replicas < 5" }) });
    const t = await installed(kind, (status) => {
      if (when === "now") return;
      Object.assign(status, status.anyOf[0], { anyOf: undefined });
      status["x-kubernetes-validations"] = [{ rule: "self.size.replicas < 5" }];
    });
    const seen: unknown[] = [];
    await t.add();
    await t.start(
      controller("demanding", slowRetries)
        .for(kind)
        .reports("Ready")
        .reconcile(({ metadata, status }: any, ctx) => {
          seen.push(ctx.status.endpoint, status?.endpoint);
          const step = metadata.labels?.poke;
          if (step === "large") Object.assign(ctx.status, real, { size: { replicas: 9, note: "" } });
          else if (step === "all") Object.assign(ctx.status, real);
          else if (step !== "forget") return waiting("NotYet", "soon");
        }),
    );
    expect(await t.ready()).toMatchObject({ status: "False", reason: "NotYet" });
    expect("endpoint" in (await t.status())).toBe(when !== "now");
    expect(await t.poke()).toEqual([]);
    await t.poke("forget");
    expect(await t.ready()).toMatchObject({
      status: "False",
      message: expect.stringContaining("did not set status.endpoint"),
    });
    await t.poke("large");
    expect((await t.ready())?.message).toContain("failed rule: self.size.replicas < 5");
    await t.poke("all");
    expect(await t.status()).toMatchObject({ ...real, conditions: [{ type: "Ready", status: "True" }] });
    expect(new Set(seen)).toEqual(new Set([undefined]));
  },
);

test("a status rule that compares with the old status lets the first real one in, and holds from then on", async () => {
  const rule = { rule: "self.__namespace__ == oldSelf.__namespace__", message: "is fixed" };
  const kind: Kind = kindWith({ status: field.rule(z.object({ namespace: z.string() }), rule) });
  const t = await installed(kind);
  await t.add();
  const write = (status: object) => t.edit(kind, "a", { status }, "status");
  await expect(write({ observedGeneration: 1 })).rejects.toThrow("Required");
  await write({ conditions: [] });
  await write({ namespace: "a" });
  for (const namespace of ["b", null]) await expect(write({ namespace })).rejects.toThrow("is fixed");
});

test("a condition gets the fields that a foreign CRD requires, and a True one never outlives a refusal", async () => {
  const condition = z.object({
    type: z.enum(["Ready"]),
    status: z.string(),
    reason: z.enum(["Reconciled", "NotYet"]),
    message: z.string().min(1).max(20),
    lastUpdateTime: z.iso.datetime(),
  });
  const kind: Kind = kindWith({ kstatus: false, status: z.object({ conditions: z.array(condition).optional() }) });
  const t = await installed(kind);
  await t.add();
  await t.start(
    controller("foreign", slowRetries)
      .for(kind)
      .reports("Ready")
      .reconcile(({ metadata }) => {
        if (metadata.labels?.poke === "throw") throw new Error("boom");
        if (!metadata.labels) return waiting("NotYet", "x".repeat(30));
      }),
  );
  expect((await t.status()).conditions).toMatchObject([{ reason: "NotYet", message: "x".repeat(20) }]);
  await t.poke();
  expect(await t.ready()).toMatchObject({ status: "True" });
  expect(await t.poke()).toEqual([]);
  await t.poke("throw");
  expect(await t.ready()).toBeUndefined();
  expect(await eventOf(t, "StatusRefused")).toContain("reason");
});

test("a status that cannot be sent or stored is the failure, and its other fields are kept", async () => {
  const kind: Kind = kindWith({ status: z.object({ id: z.string().optional(), n: z.int().max(5).optional() }) });
  const t = await installed(kind);
  const values: Record<string, unknown> = { large: 6, nan: NaN, bigint: 1n };
  await t.add();
  await t.start(
    controller("wrong", slowRetries)
      .for(kind)
      .reports("Ready")
      .reconcile(({ metadata }, ctx) => {
        const id = metadata.labels?.poke;
        Object.assign(ctx.status, { id, n: values[id!] });
      }),
  );
  for (const id of Object.keys(values)) {
    await t.poke("fine");
    await t.poke(id);
    const conditions = [{ type: "Ready", status: "False", message: expect.stringContaining("status.n") }];
    expect(await t.status()).toMatchObject({ id, conditions });
  }
});

test("null is stored where the schema allows it, and costs no write where the server drops or defaults it", async () => {
  const part = z.object({
    kept: z.string().nullable(),
    dropped: z.string().optional(),
    filled: z.string().default("x"),
  });
  const kind: Kind = kindWith({
    spec: part.optional(),
    status: z.object({ top: z.string().nullable(), "a/b~": part, list: z.array(part), any: z.unknown().optional() }),
  });
  const t = await installed(kind);
  await t.add();
  await t.start(
    controller("nulls")
      .for(kind)
      .writes(kind, ["patch"])
      .reports("Ready")
      .reconcile(async (object, ctx: any) => {
        const value = object.metadata.labels ? null : "set";
        const all = { kept: value, dropped: value, filled: value };
        await ctx.patch(kind, object, (draft: any) => {
          draft.spec = all;
          (draft.metadata.annotations ??= { other: "" }).note = value;
        });
        Object.assign(ctx.status, { top: value, "a/b~": all, list: [all], any: { deep: value } });
      }),
  );
  await t.poke();
  const stored = { kept: null, filled: "x" };
  const { conditions: _, observedGeneration: __, ...status } = await t.status();
  expect(status).toEqual({ top: null, "a/b~": stored, list: [stored], any: { deep: null } });
  const { spec, metadata }: any = await t.get(kind, "a");
  expect([spec, metadata.annotations]).toEqual([stored, { other: "" }]);
  expect(await t.poke()).toEqual([]);
  await t.stop();
});

test("an integer beyond 2^53 stays exact beside a null, and in a list that changes", async () => {
  const t = await rig();
  await t.widget("w");
  await statusAsText(t, "w", '{"status":{"big":9007199254740993,"rows":["gone",{"big":9007199254740995}]}}');
  await t.start(
    controller("exact")
      .for(Widget)
      .reports()
      .reconcile((_widget, { status }: any) => void Object.assign(status, { none: null, rows: status.rows.slice(-1) })),
  );
  expect(await statusAsText(t, "w")).toContain(
    '{"big":9007199254740993,"none":null,"rows":[{"big":9007199254740995}]}',
  );
});
