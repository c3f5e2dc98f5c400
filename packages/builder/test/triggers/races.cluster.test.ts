// Runs that meet their own writes, a cache that lags, or a server that is in between two states.
import { expect, onTestFinished, test, vi } from "vitest";
import { aborted } from "@keelson/api";
import { ConfigMap, CustomResourceDefinition } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { Dependencies } from "../../src/triggers/dependencies.ts";
import { bySameName, controller, generationChanged } from "../../src/index.ts";
import { installCrd, newKind, rig, Widget } from "../rig.ts";

test("a version that stops being served is not taken for the deletion of its objects", async () => {
  const t = await rig();
  const Gadget = newKind();
  const crd = await installCrd(t.admin, Gadget);
  await t.create(Gadget, "g");
  const manager = await t.start(
    controller("far")
      .for(Gadget)
      .owns(ConfigMap, { crossNamespace: true })
      .reconcile(async (_gadget, ctx) => {
        await ctx.apply(ConfigMap, { metadata: { name: "child" } });
      }),
  );
  await t.writes();
  await t.admin.patch(CustomResourceDefinition, crd.metadata, {
    json: [{ op: "replace", path: "/spec/versions/0/served", value: false }],
  });
  await until(() => manager.inspect().watches.some(({ state }) => state === "missing"));
  await until(() => t.summary().running + t.summary().queued === 0);
  expect(await t.get(ConfigMap, "child")).toBeDefined();
});

async function succeeded() {
  const t = await rig();
  const far = controller("far")
    .for(Widget)
    .owns(ConfigMap, { crossNamespace: true })
    .reports("Ready")
    .reconcile(async (_widget, ctx) => {
      await ctx.apply(ConfigMap, { metadata: { name: "child" } });
    });
  await t.widget("w");
  await t.start(far);
  await t.stop();
  await t.edit(Widget, "w", { metadata: { finalizers: null } });
  await t.remove(Widget, "w");
  return { t, far, uid: (await t.widget("w")).metadata.uid };
}

test("an owner takes back the child that an earlier one of its name left", async () => {
  const { t, far, uid } = await succeeded();
  const left = (await t.get(ConfigMap, "child"))!;
  await t.start(far);
  expect(await t.condition("w")).toMatchObject({ status: "True" });
  expect((await t.get(ConfigMap, "child"))!.metadata).toMatchObject({
    uid: left.metadata.uid,
    labels: { "keelson.dev/owner-uid": uid },
  });
});

test("a dry run, which cannot take a child back, comes to rest", async () => {
  const { t, far } = await succeeded();
  await t.start(far, { dryRun: true });
  expect(t.report("w").runs).toHaveLength(1);
});

test("a stranger that a lagging cache has not shown yet causes no hot loop", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(
    controller("maps")
      .for(Widget)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async ({ spec }, ctx) => {
        await ctx.apply(ConfigMap, { metadata: { name: "child" }, data: { value: spec.value ?? "" } });
      }),
  );
  const release = t.proxy.holdWatches(({ resource }) => resource === "configmaps");
  await t.remove(ConfigMap, "child");
  await t.create(ConfigMap, "child");
  await t.edit(Widget, "w", { spec: { value: "new" } });
  await until(() => t.report("w").runs.some(({ reason }) => reason === "NameTaken"));
  expect(Date.parse(t.report("w").next)).toBeGreaterThan(Date.now());
  release();
  await t.remove(ConfigMap, "child");
  await t.settled();
  expect(await t.condition("w")).toMatchObject({ status: "True" });
});

test.each(["deletes", "disowns"])("a run that %s its own object lets go of what it kept", async (value) => {
  const t = await rig();
  await t.widget("w", { value });
  let runs = 0;
  const manager = await t.start(
    controller("brief")
      .for(Widget, { where: ({ metadata }) => !metadata.labels?.done })
      .writes(Widget, ["patch", "delete"])
      .reconcile(async (widget, ctx) => {
        runs++;
        ctx.keep({ name: "helper", run: ({ signal }) => aborted(signal) });
        if (value === "deletes") await ctx.delete(Widget, widget);
        else await ctx.patch(Widget, widget, (draft) => void (draft.metadata.labels = { done: "yes" }));
      }),
  );
  expect([runs, manager.inspect().runnables.map(({ name }) => name)]).toEqual([1, ["brief"]]);
});

test("a run that edits its own spec reports the generation that this gave", async () => {
  const t = await rig();
  const defaulting = controller("defaulting")
    .for(Widget)
    .writes(Widget, ["patch"])
    .reports("Ready")
    .reconcile(async (widget, ctx) => {
      ctx.setCondition({ type: "Early", status: "True", reason: "Set", message: "" });
      await ctx.patch(Widget, widget, (draft) => void (draft.spec.value ??= "default"));
    });
  await t.widget("w");
  await t.start(defaulting);
  expect(await t.get(Widget, "w")).toMatchObject({
    metadata: { generation: 2 },
    status: { observedGeneration: 2, conditions: [{ observedGeneration: 2 }, { observedGeneration: 2 }] },
  });
  expect(t.report("w").runs).toHaveLength(1);
});

test("a call that nobody awaits fails the run, however early it fails, and one that is caught does not", async () => {
  const t = await rig();
  await Promise.all([t.widget("forgot"), t.widget("caught")]);
  await t.start(
    controller("careless", { retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .owns(ConfigMap)
      .reports("Ready")
      .reconcile(async ({ metadata: { name } }, ctx) => {
        const nameless = ctx.apply(ConfigMap, { metadata: {} });
        await ctx.apply(ConfigMap, { metadata: { name } });
        if (name === "forgot") return;
        try {
          await nameless;
        } catch {
          // It is dealt with.
        }
      }),
  );
  expect(await t.condition("forgot")).toMatchObject({ message: expect.stringContaining("has no name") });
  expect(t.logs.join()).toContain("needs metadata.name");
  expect(await t.condition("caught")).toMatchObject({ status: "True" });
});

test.each([{}, { on: [generationChanged] }])(
  "a name whose object has gone leaves no dependency (%#)",
  async (options) => {
    const t = await rig();
    const replace = vi.spyOn(Dependencies.prototype, "replace");
    onTestFinished(() => replace.mockRestore());
    const seen: boolean[] = [];
    await t.start(
      controller("names")
        .forKeys()
        .watches(ConfigMap, bySameName, options)
        .reconcile(async (key, ctx) => {
          const map = await ctx.get(ConfigMap, key);
          if (key.name === "m") seen.push(map !== undefined);
        }),
    );
    for (const step of [() => t.create(ConfigMap, "m"), () => t.remove(ConfigMap, "m")]) {
      await step();
      await t.settled();
    }
    expect(replace.mock.calls.findLast(([key]) => key.endsWith("/m"))![1]).toEqual([]);
    await t.create(ConfigMap, "m");
    await t.settled();
    expect(seen).toEqual([true, false, true]);
  },
);

test("a clean-up that gives up at the timeout is not taken for done", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(
    controller("slow", { timeout: 200, retry: { initial: "1h", max: "1h" } })
      .for(Widget)
      .reports("Ready")
      .finalize((_widget, { signal }) => aborted(signal))
      .reconcile(() => {}),
  );
  await t.remove(Widget, "w");
  await t.settled();
  expect(await t.condition("w")).toMatchObject({ status: "False", message: expect.stringContaining("timeout") });
});

test("an owner looks again for a lingering child that its watch does not show", async () => {
  const t = await rig();
  await t.widget("w");
  await t.start(
    controller("far")
      .for(Widget)
      .owns(ConfigMap, { crossNamespace: true, labelSelector: "shown" })
      .reconcile(async (_widget, ctx) => {
        await ctx.apply(ConfigMap, { metadata: { name: "child", finalizers: ["example.com/hold"] } });
      }),
  );
  await t.remove(Widget, "w");
  await t.settled();
  expect(t.report("w").runs.at(-1)).toMatchObject({ reason: "Deleting" });
  expect(Date.parse(t.report("w").next)).toBeGreaterThan(Date.now());
});

test("the retry after a status write whose reply was lost sees that write", async () => {
  const t = await rig();
  const seen: unknown[] = [];
  await t.start(
    controller("once")
      .for(Widget)
      .reports()
      .reconcile(({ spec, status }, ctx) => {
        if (spec.value) seen.push(status?.value);
        ctx.status.value = spec.value;
      }),
  );
  await t.widget("w");
  await t.settled();
  // The filter runs as the write arrives, which is the moment to hold back its echo.
  const isStatusWrite = ({ subresource }: { subresource: string }) =>
    subresource === "status" && !!t.proxy.holdWatches();
  t.proxy.inject(isStatusWrite, { type: "loseReply" }, { times: 1 });
  await t.edit(Widget, "w", { spec: { value: "x" } });
  await until(() => seen.length === 2);
  expect(seen).toEqual([undefined, "x"]);
});
