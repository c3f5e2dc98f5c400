import { expect, test } from "vitest";
import { controller } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

test("a dry run calls no finalizer and removes none", async () => {
  const t = await rig();
  const dropped: string[] = [];
  const databases = controller("databases")
    .for(Widget)
    .reports("Ready")
    .finalize(({ metadata }) => void dropped.push(metadata.name))
    .reconcile(() => {});
  await t.widget("w");
  await t.start(databases);
  await t.stop();
  const terminating = await t.remove(Widget, "w");
  await t.writes();

  await t.start(databases, { dryRun: true });
  expect(await t.writes()).toEqual([]);
  expect(dropped).toEqual([]);
  expect(await t.get(Widget, "w")).toEqual(terminating);
  expect(t.report("w").runs).toMatchObject([{ result: "waiting", reason: "DryRun" }]);
  await t.stop();

  await t.start(databases);
  expect(dropped).toEqual(["w"]);
});
