import { expect, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { controller } from "../../src/index.ts";
import { installCrd, newKind, rig, Widget } from "../rig.ts";

test("a scrape counts the keys that mappers give, and does not log their errors again", async () => {
  const t = await rig();
  await t.create(ConfigMap, "good", { data: { keys: "a b a" } });
  await t.create(ConfigMap, "bad");
  const manager = await t.start(
    controller("mapped")
      .forKeys()
      .watches(ConfigMap, ({ data }) => data!.keys?.split(" ") ?? [])
      .reconcile(async () => {}),
  );
  const errors = () => t.logs.filter((line) => /The mapper threw for ConfigMap \S+bad/.test(line)).length;
  const before = errors();
  expect(before).toBeGreaterThan(0);
  expect(await manager.metrics.registry.metrics()).toContain('keelson_objects{controller="mapped",state="ready"} 2\n');
  expect(errors()).toBe(before);
});

test("objects are still counted while an optional kind that has appeared cannot be listed", async () => {
  const t = await rig();
  const Optional = newKind();
  const manager = await t.start(
    controller("counter")
      .for(Widget)
      .reads(Optional, { optional: true })
      .reconcile(async () => {}),
  );
  const isList = ({ path }: { path: string }) => path.includes(Optional.group) && path.includes("gadgets");
  t.proxy.inject(isList, { type: "status", code: 500 });
  await installCrd(t.admin, Optional);
  await until(() => manager.inspect().watches.some(({ state }) => state === "failing"));
  await t.widget("w");
  await expect
    .poll(() => manager.metrics.registry.metrics(), { timeout: 20_000 })
    .toContain('keelson_objects{controller="counter",state="ready"} 1\n');
});
