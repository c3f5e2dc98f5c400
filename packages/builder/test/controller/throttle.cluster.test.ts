import { expect, test } from "vitest";
import { manualClock } from "@keelson/api/test/manual-clock";
import { controller } from "../../src/index.ts";
import type { ControllerOptions } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

async function throttled(options: ControllerOptions) {
  const t = await rig();
  const clock = manualClock();
  const ran: string[] = [];
  await t.widget("a", { value: "0" });
  const record = controller("record", options)
    .for(Widget)
    .reconcile(({ metadata, spec }, ctx) => {
      ran.push(`${metadata.name}=${spec.value}`);
      if (spec.value === "loop") ctx.requeueAfter(0);
      if (spec.value === "fail") throw new Error("boom");
    });
  await t.start(record, { clock });
  const after = async (ms: number, value?: string) => {
    if (value) await t.edit(Widget, "a", { spec: { value } });
    await t.settled();
    await clock.advance(ms);
    await t.settled();
    return ran.splice(0);
  };
  return { ...t, after };
}

test("a debounce makes one run of a burst of changes, and endless changes cannot starve a key", async () => {
  const t = await throttled({ debounce: "1s" });
  expect(await t.after(0)).toEqual(["a=0"]);
  expect([await t.after(900, "1"), await t.after(999, "2"), await t.after(1)]).toEqual([[], [], ["a=2"]]);
  const ran = [];
  for (let change = 1; change <= 12; change++) ran.push(...(await t.after(900, `v${change}`)));
  expect([ran, await t.after(60_000)]).toEqual([["a=v12"], []]);
});

test("a rate limit holds for changes, timers and retries, loses no change, and spares other keys", async () => {
  const t = await throttled({ rateLimit: { qps: 0.1, burst: 2 } });
  expect(await t.after(0, "1")).toEqual(["a=0", "a=1"]);
  await t.widget("b", { value: "0" });
  expect([await t.after(5000, "2"), await t.after(4999, "3"), await t.after(1)]).toEqual([["b=0"], [], ["a=3"]]);
  for (const value of ["loop", "fail"]) {
    expect([await t.after(10_000, value), await t.after(9999), await t.after(1)]).toEqual([
      [`a=${value}`],
      [],
      [`a=${value}`],
    ]);
  }
});

test("a throttle that could never work is refused", () => {
  expect(() => controller("c", { debounce: "-1s" })).toThrow("debounce must be above zero");
  expect(() => controller("c", { rateLimit: { qps: 0 } })).toThrow("rateLimit.qps must be above zero");
  expect(() => controller("c", { rateLimit: { qps: 1, burst: 0.5 } })).toThrow("rateLimit.burst must be above zero");
});
