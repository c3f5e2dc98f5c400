import { expect, test } from "vitest";
import { sleep } from "@keelson/api";
import { OffsetClock } from "../../src/harness/clock.ts";

test("a jump fires the timers that fall due, in order, and no others", () => {
  const clock = new OffsetClock();
  const fired: string[] = [];
  const cancelLate = clock.after(7_200_000, () => fired.push("late"));
  clock.after(120_000, () => fired.push("second"));
  const cancel = clock.after(90_000, () => fired.push("cancelled"));
  clock.after(60_000, () => {
    fired.push("first");
    cancel();
  });
  const before = Date.now();
  clock.advance("1h");
  expect(fired).toEqual(["first", "second"]);
  expect(clock.now()).toBeGreaterThanOrEqual(before + 3_600_000);
  cancelLate();
  expect(clock.untilNext).toBe(Infinity);
});

test("real time runs out what a jump leaves of a timer", async () => {
  const clock = new OffsetClock();
  const start = clock.monotonic();
  const woken = sleep(clock, 3_600_000);
  clock.advance(3_599_980);
  await woken;
  expect(clock.monotonic() - start).toBeGreaterThan(3_599_990);
});

test("it cannot go back", () => {
  expect(() => new OffsetClock().advance("-1s")).toThrow("cannot go back");
});
