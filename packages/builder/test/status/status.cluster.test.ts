import { expect, test } from "vitest";
import { conditionSet } from "@keelson/api";
import { CoreEvent, Service } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller, generationChanged, stalled, waiting } from "../../src/index.ts";
import { statusAsText } from "../outsiders.ts";
import { installCrd, newKind, pause, rig, Widget } from "../rig.ts";

const slowRetries = { retry: { initial: "1h", max: "1h" } };

test("each outcome is reported as kstatus reads it, with the status that the run had set", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(
    controller("outcomes", slowRetries)
      .for(Widget)
      .reports("Ready")
      .reconcile(({ spec }, ctx) => {
        ctx.status.value = spec.value;
        if (spec.value === "wait") return waiting("NotYet", "soon");
        if (spec.value === "stall") return stalled("NeedsHelp", "call");
        if (spec.value === "throw") throw new Error("boom");
      }),
  );
  const after = async (value: string | null) => {
    await t.writes();
    const { metadata } = await t.edit(Widget, "w", { spec: { value } });
    expect(await t.writes()).toEqual(["PATCH widgets/w/status"]);
    const { conditions, ...rest } = (await t.get(Widget, "w"))!.status!;
    expect(rest).toEqual({ value: value ?? undefined, observedGeneration: metadata.generation });
    return conditions!.map(({ type, status, reason, message }) => `${type} ${status} ${reason} ${message}`);
  };
  expect(await after("wait")).toEqual(["Ready False NotYet soon", "Reconciling True NotYet soon"]);
  await t.edit(
    Widget,
    "w",
    {
      status: {
        conditions: (await t.get(Widget, "w"))!.status!.conditions!.map((each) => ({
          ...each,
          lastTransitionTime: "2001-01-01T00:00:00Z",
        })),
      },
    },
    "status",
  );
  expect(await after("stall")).toEqual(["Ready False NeedsHelp call", "Stalled True NeedsHelp call"]);
  expect(await after("throw")).toEqual(["Ready False ReconcileError boom"]);
  expect((await t.condition("w"))!.lastTransitionTime).toBe("2001-01-01T00:00:00Z");
  expect(await after(null)).toEqual(["Ready True Reconciled "]);
  expect((await t.condition("w"))!.lastTransitionTime).not.toBe("2001-01-01T00:00:00Z");
  const events = await until(async () => (await t.admin.list(CoreEvent, { namespace: t.namespace })).items[0]);
  expect(events).toMatchObject({ type: "Warning", reason: "ReconcileError", message: "boom" });
});

function pausing(hold: ReturnType<typeof pause>, seen: unknown[]) {
  return controller("pausing")
    .for(Widget, { on: [generationChanged] })
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      seen.push(spec.value);
      ctx.status.value = spec.value;
      if (spec.names) ctx.status.list = [...new Set([...(ctx.status.list ?? []), ...spec.names])];
      await hold.here();
    });
}

test("a conflict is merged without another run, and erases nothing of the other writer's", async () => {
  const t = await rig();
  const [hold, seen] = [pause(), []];
  await t.start(pausing(hold, seen));
  await t.widget("w", { value: "x" });
  await hold.reached;
  const release = t.proxy.holdWatches();
  const theirs = {
    type: "Theirs",
    status: "True",
    reason: "R",
    message: "",
    lastTransitionTime: "2001-01-01T00:00:00Z",
  };
  await t.edit(Widget, "w", { status: { other: "theirs", conditions: [theirs] } }, "status");
  hold.release();
  await until(() => t.condition("w"));
  release();
  await t.settled();
  expect((await t.get(Widget, "w"))!.status).toMatchObject({
    value: "x",
    other: "theirs",
    conditions: [theirs, { type: "Ready" }],
  });
  expect(seen).toEqual(["x"]);
});

test("a list that another writer changed too is worked out again", async () => {
  const t = await rig();
  const hold = pause();
  await t.start(pausing(hold, []));
  await t.widget("w", { names: ["ours"] });
  await hold.reached;
  await t.edit(Widget, "w", { status: { list: ["theirs"] } }, "status");
  hold.release();
  await t.settled();
  expect((await t.get(Widget, "w"))!.status!.list).toEqual(["theirs", "ours"]);
});

test("a spec that changes just before the status write lands is reconciled", async () => {
  const t = await rig();
  const [hold, seen] = [pause(), []];
  await t.start(pausing(hold, seen));
  await t.widget("w", { value: "old" });
  await hold.reached;
  await t.edit(Widget, "w", { spec: { value: "new" } });
  hold.release();
  await t.settled();
  expect(seen).toEqual(["old", "new"]);
  expect((await t.get(Widget, "w"))!.status).toMatchObject({ value: "new", observedGeneration: 2 });
});

test("a status is never written to a successor with the same name", async () => {
  const t = await rig();
  const hold = pause();
  await t.start(pausing(hold, []));
  await t.widget("w", { value: "old" });
  await hold.reached;
  t.proxy.holdWatches();
  await t.remove(Widget, "w");
  const successor = await t.widget("w", { value: "new" });
  hold.release();
  await until(() => t.summary().runs.length === 1);
  expect(await t.get(Widget, "w")).toEqual(successor);
});

test("two controllers report on one object and come to rest", async () => {
  const t = await rig();
  const reporter = (type: string) =>
    controller(type.toLowerCase())
      .for(Widget)
      .reports(type)
      .reconcile(({ spec }) => (spec.names?.includes(type) ? waiting(`No${type}`, "") : undefined));
  await t.widget("w", { names: ["A", "B"] });
  await t.start([reporter("A"), reporter("B")]);
  for (const names of [["A"], ["B"], []]) {
    await t.edit(Widget, "w", { spec: { names } });
    await t.settled();
    expect((await t.condition("w", "Reconciling"))?.reason).toBe(names[0] && `No${names[0]}`);
  }
});

test("an object that does not fit the schema is reported alone", async () => {
  const t = await rig();
  await t.widget("bad", { value: 5 as never });
  await t.widget("good");
  await t.start(
    controller("strict")
      .for(Widget)
      .reports("Ready")
      .reconcile(() => {}),
  );
  expect(await t.condition("good")).toMatchObject({ status: "True" });
  expect(await t.condition("bad", "Stalled")).toMatchObject({
    reason: "InvalidObject",
    message: expect.stringContaining("spec.value"),
  });
});

test("an integer beyond 2^53 that a patch does not touch stays exact", async () => {
  const t = await rig();
  await t.widget("w");
  await statusAsText(t, "w", '{"status":{"big":9007199254740993}}');
  await t.start(
    controller("exact")
      .for(Widget)
      .reports("Ready")
      .reconcile(() => {}),
  );
  expect(await statusAsText(t, "w")).toMatch(/"big":9007199254740993,.*"Ready"/);
});

test("a field that is new on every run is reported", async () => {
  const t = await rig();
  let runs = 0;
  await t.widget("w");
  await t.start(
    controller("restless")
      .for(Widget)
      .reports()
      .reconcile((_widget, ctx) => {
        ctx.status.value = String(++runs);
        if (runs < 35) ctx.requeueAfter(0);
      }),
  );
  expect(t.summary().fights).toEqual([{ object: `Widget ${t.namespace}/w`, fields: ["status.value"] }]);
});

test("a condition set is summed up when the run returns nothing, and gives way to a failure", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(
    controller("parts", slowRetries)
      .for(Widget)
      .reports(conditionSet("Ready", ["Routed", "Built"]))
      .reconcile(({ spec }, ctx) => {
        for (const type of spec.names ?? []) ctx.setCondition({ type, status: "True", reason: "Fine", message: "" });
        if (spec.value === "throw") throw new Error("boom");
      }),
  );
  const after = async (spec: object) => {
    const { metadata } = await t.edit(Widget, "w", { spec });
    await t.settled();
    const { conditions, observedGeneration } = (await t.get(Widget, "w"))!.status!;
    expect(observedGeneration).toBe(metadata.generation);
    return conditions!.map(({ type, status }) => `${type} ${status}`).join(", ");
  };
  expect(await after({ names: ["Routed"] })).toBe("Built Unknown, Ready Unknown, Routed True");
  expect(await after({ names: ["Routed", "Built"] })).toBe("Built True, Ready True, Routed True");
  await t.writes();
  await t.edit(Widget, "w", { metadata: { labels: { poke: "1" } } });
  expect(await t.writes()).toEqual([]);
  expect(await after({ value: "throw" })).toBe("Built True, Ready False, Routed True");
});

test("a condition on a kind found at run time has only the fields that schemas commonly keep", async () => {
  const t = await rig();
  const unknown = newKind();
  await installCrd(t.admin, unknown);
  const Found = await until(() => t.admin.discover({ apiVersion: unknown.apiVersion, plural: unknown.plural }));
  await t.create(Found, "a");
  await t.start(
    controller("found")
      .for(Found)
      .reports()
      .reconcile((_object, ctx) => ctx.setCondition({ type: "Valid", status: "True" })),
  );
  expect((await t.get(Found, "a"))!.status).toEqual({
    conditions: [{ type: "Valid", status: "True", lastTransitionTime: expect.any(String) }],
  });
});

test("a status that the server refuses is reported as the failure", async () => {
  const t = await rig();
  await t.create(Service, "s", { spec: { clusterIP: "None" } });
  await t.start(
    controller("wrong", slowRetries)
      .for(Service)
      .reports("Ready")
      .reconcile(({ metadata }, ctx) => {
        if (metadata.labels?.wrong) ctx.status.loadBalancer = { ingress: [{ ip: "not an address" }] };
      }),
  );
  await t.edit(Service, "s", { metadata: { labels: { wrong: "yes" } } });
  await t.settled();
  expect((await t.get(Service, "s"))!.status!.conditions).toMatchObject([
    { type: "Ready", status: "False", message: expect.stringContaining("status.loadBalancer.ingress") },
  ]);
});
