import { expect, test } from "vitest";
import { aborted } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { byLabel, controller, generationChanged } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

const onTeam = (team: string) => (widget: Widget) => widget.metadata.labels?.team === team;

test("controllers with different `where` filters split the objects of one watch", async () => {
  const t = await rig();
  await Promise.all([t.widget("a", {}, { team: "red" }), t.widget("b", {}, { team: "blue" }), t.widget("c")]);
  const ran: string[] = [];
  const forTeam = (team: string) =>
    controller(team)
      .for(Widget, { where: onTeam(team), on: [generationChanged] })
      .watches(ConfigMap, byLabel("widget"))
      .reconcile(({ metadata }) => void ran.push(`${team} ${metadata.name}`));
  const runsAfter = async (change: Promise<unknown>) => {
    await change;
    await t.settled();
    return ran.splice(0).sort();
  };

  expect(await runsAfter(t.start([forTeam("red"), forTeam("blue")]))).toEqual(["blue b", "red a"]);
  expect(t.proxy.watches.filter(({ resource }) => resource === "widgets")).toHaveLength(1);
  expect(await runsAfter(t.create(ConfigMap, "m", { metadata: { labels: { widget: "a" } } }))).toEqual(["red a"]);
  expect(await runsAfter(t.edit(Widget, "a", { metadata: { labels: { team: "blue" } } }))).toEqual(["blue a"]);
});

test("an object that stops passing `where` keeps its children, lets its runnables go and is still finalized", async () => {
  const t = await rig();
  await t.widget("w", {}, { team: "red" });
  const finalized: string[] = [];
  const manager = await t.start(
    controller("red")
      .for(Widget, { where: onTeam("red") })
      .owns(ConfigMap)
      .finalize(({ metadata }) => void finalized.push(metadata.name))
      .reconcile(async (_widget, ctx) => {
        await ctx.apply(ConfigMap, { metadata: { name: "child" } });
        ctx.keep({ name: "helper", run: ({ signal }) => aborted(signal) });
      }),
  );
  const running = () => manager.inspect().runnables.map(({ name }) => name);
  expect(running()).toContain("helper");

  await t.writes();
  await t.edit(Widget, "w", { metadata: { labels: { team: null } } });
  expect(await t.writes()).toEqual([]);
  expect(running()).not.toContain("helper");

  await t.remove(Widget, "w");
  await t.settled();
  expect(finalized).toEqual(["w"]);
  expect(await t.get(Widget, "w")).toBeUndefined();
});
