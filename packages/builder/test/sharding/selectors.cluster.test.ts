import { expect, test } from "vitest";
import { systemClock } from "@keelson/api";
import type { Clock } from "@keelson/api";
import { Pod } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller, waiting } from "../../src/index.ts";
import type { ControllerOptions } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

/** Thirty times as fast, for the waits that give another process its turn. */
const clock: Clock = {
  now: () => systemClock.now(),
  monotonic: () => systemClock.monotonic() * 30,
  after: (ms, callback) => systemClock.after(ms / 30, callback),
};

async function teams() {
  const t = await rig();
  const finalized: string[] = [];
  const team = (name: string, options?: ControllerOptions, controllerName = "tidy") =>
    controller(controllerName, options)
      .for(Widget, { labelSelector: `team=${name}` })
      .finalize(({ metadata, spec }) => {
        finalized.push(`${name}: ${metadata.name}`);
        if (spec.value === "wait") return waiting("Draining", "");
      })
      .reconcile(() => {});
  const gone = (name: string) => until(async () => !(await t.get(Widget, name)));
  return { t, finalized, team, gone };
}

test.each(["never", "before it leaves", "before it is deleted"])(
  "an object that leaves the selector and is then deleted is finalized, with the operator stopped %s",
  async (stopped) => {
    const { t, finalized, team, gone } = await teams();
    await t.widget("w", {}, { team: "a" });
    await t.start(team("a"), { clock });
    if (stopped === "before it leaves") await t.stop();
    await t.edit(Widget, "w", { metadata: { labels: null } });
    await t.settled();
    expect(finalized).toEqual([]);
    if (stopped === "before it is deleted") await t.stop();
    await t.remove(Widget, "w");
    if (stopped !== "never") await t.start(team("a"), { clock });
    await gone("w");
    expect(finalized).toEqual(["a: w"]);
  },
);

test("so is one that leaves a field selector, and others' objects are not kept in memory", async () => {
  const t = await rig();
  const finalized: unknown[] = [];
  const spec = { containers: [{ name: "app", image: "app" }] };
  await until(() => t.create(Pod, "ours", { spec }));
  await t.create(Pod, "theirs", { spec });
  await t.edit(Pod, "theirs", { status: { phase: "Succeeded" } }, "status");
  const manager = await t.start(
    controller("pending")
      .for(Pod, { fieldSelector: "status.phase=Pending" })
      .finalize(({ status }) => void finalized.push(status?.phase))
      .reconcile(() => {}),
    { clock },
  );
  await t.edit(Pod, "ours", { status: { phase: "Succeeded" } }, "status");
  await t.settled();
  expect(manager.inspect().watches.map(({ objects }) => objects)).toEqual([0, 0]);
  await t.remove(Pod, "ours");
  await until(async () => !(await t.get(Pod, "ours")));
  expect(finalized).toEqual(["Succeeded"]);
});

test("so is one that a new release's selector leaves out, or that left while its finalizer was waiting", async () => {
  const { t, finalized, team, gone } = await teams();
  await t.widget("w", { value: "wait" }, { team: "a" });
  await t.start(team("a"), { clock, leaderElect: true });
  await t.remove(Widget, "w");
  await t.settled();
  await t.stop();
  await t.start(team("b"), { clock, leaderElect: true });
  await until(() => finalized.includes("b: w"));
  await t.edit(Widget, "w", { spec: { value: null } });
  await gone("w");
});

test.each(["install", "controller"])("an object that another %s now serves is left to it", async (other) => {
  const { t, finalized, team, gone } = await teams();
  const options = { finalizer: "example.com/shared" };
  await t.widget("w", { value: "wait" }, { team: "a" });
  await t.start(team("a", options), { clock });
  if (other === "controller") await t.start(team("b", options, "other"), { clock });
  else await t.start(team("b", options), { clock, namespace: "default" });
  await t.edit(Widget, "w", { metadata: { labels: { team: "b" } } });
  await t.settled();
  await t.edit(Widget, "w", { metadata: { labels: null } });
  await t.remove(Widget, "w");
  await until(() => t.logs.some((line) => line.includes("was last served by the controller")));
  await t.edit(Widget, "w", { spec: { value: null } });
  await gone("w");
  expect(new Set(finalized)).toEqual(new Set(["b: w"]));
});

test("two installs that select one object do not fight over its claim", async () => {
  const { t, team } = await teams();
  await t.widget("w", {}, { team: "a" });
  await t.start(team("a"));
  await t.start(team("a"), { namespace: "default" });
  await t.writes();
  await t.edit(Widget, "w", { spec: { value: "edited" } });
  expect(await t.writes()).toEqual([]);
});

test("an object without a claim is finalized if the finalizer's name is ours alone, and otherwise reported", async () => {
  const { t, finalized, team, gone } = await teams();
  for (const [name, finalizer] of Object.entries({ ours: "op.keelson.dev/tidy", shared: "example.com/old" })) {
    await t.create(Widget, name, { metadata: { finalizers: [finalizer] }, spec: {} });
    await t.remove(Widget, name);
  }
  const manager = await t.start(team("a", { formerFinalizers: ["example.com/old"] }), { clock });
  await gone("ours");
  await until(() => t.logs.some((line) => line.includes("does not say who served it")));
  await t.settled();
  expect(await manager.metrics.registry.metrics()).toContain(
    'keelson_claim_waiting_objects{controller="tidy",reason="OutsideSelector"} 1',
  );
  expect(finalized).toEqual(["a: ours"]);
});
