import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { Clock } from "@keelson/api";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { RateLimiter } from "../../src/controller/rate-limiter.ts";
import { WorkQueue } from "../../src/controller/queue.ts";

function pausedClock() {
  let now = 0;
  const timers = new Set<{ due: number; callback: () => void }>();
  const clock: Clock = {
    now: () => now,
    monotonic: () => now,
    after(ms, callback) {
      const timer = { due: now + ms, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
  };
  const advance = (ms: number) => {
    now += ms;
    for (const timer of [...timers].sort((a, b) => a.due - b.due)) {
      if (timer.due <= now && timers.delete(timer)) timer.callback();
    }
  };
  return { clock, advance, timers };
}

const key = fc.constantFrom("a", "b", "c", "d", "e");
const priority = fc.constantFrom("normal" as const, "low" as const);
const step = fc.oneof(
  fc.record({ do: fc.constant("add" as const), key, priority }),
  fc.record({ do: fc.constant("addAfter" as const), key, priority, ms: fc.integer({ min: 1, max: 100 }) }),
  fc.record({ do: fc.constant("take" as const) }),
  fc.record({ do: fc.constant("done" as const), key }),
  fc.record({ do: fc.constant("advance" as const), ms: fc.nat(60) }),
);

test("a key runs once at a time, never without cause, and again after every change", async () => {
  const property = fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => {
    const { clock, advance, timers } = pausedClock();
    const queue = new WorkQueue(clock, () => {});
    const running = new Set<string>();
    const owed = new Set<string>();
    const due = new Map<string, number>();
    const pass = (ms: number) => {
      advance(ms);
      for (const [key, at] of due) if (at <= clock.now() && due.delete(key)) owed.add(key);
    };
    const take = () => {
      const ready = [...owed].filter((key) => !running.has(key));
      expect(queue.counts.normal + queue.counts.low).toBe(ready.length);
      const item = queue.take();
      if (!item) return expect(ready).toEqual([]);
      expect(ready).toContain(item.key);
      owed.delete(item.key);
      due.delete(item.key);
      running.add(item.key);
    };
    for (const step of steps) {
      if (step.do === "take") take();
      else if (step.do === "advance") pass(step.ms);
      else if (step.do === "add") {
        queue.add(step.key, "", step.priority);
        owed.add(step.key);
      } else if (step.do === "addAfter") {
        queue.addAfter(step.key, step.ms, "", step.priority);
        due.set(step.key, Math.min(due.get(step.key) ?? Infinity, clock.now() + step.ms));
      } else if (running.delete(step.key)) queue.done(step.key);
    }
    pass(100);
    for (const key of running) queue.done(key);
    running.clear();
    while (owed.size > 0) take();
    expect([queue.take(), timers.size]).toEqual([undefined, 0]);
  });
  await fc.assert(property, { seed: seeded().seed, numRuns: rounds(200, 20_000) });
});

test("fresh changes go before the backlog, each in order of arrival", () => {
  const queue = new WorkQueue(pausedClock().clock, () => {});
  for (const key of ["a", "b", "c"]) queue.add(key, "start-up", "low");
  queue.add("d", "new", "normal");
  queue.add("b", "edited", "normal");
  queue.add("d", "resync", "low");
  const taken = Array.from({ length: 5 }, () => queue.take());
  expect(taken.map((item) => item && `${item.key} ${item.cause}`)).toEqual([
    "d new",
    "b edited",
    "a start-up",
    "c start-up",
    undefined,
  ]);
});

test("an object that changes without pause does not starve the backlog", () => {
  const queue = new WorkQueue(pausedClock().clock, () => {});
  for (let at = 0; at < 3000; at++) queue.add(`old${at}`, "", "low");
  for (let turn = 0; turn < 3000 * 16; turn++) {
    queue.add("hot", "", "normal");
    queue.done(queue.take()!.key);
  }
  expect(queue.counts.low).toBe(0);
});

test("backoff doubles with jitter up to its cap, and starts from the beginning after a success", () => {
  const limiter = new RateLimiter({ initial: 10, max: 100, qps: 1000, burst: 1000 }, pausedClock().clock);
  const ceilings = [10, 20, 40, 80, 100, 100];
  for (const ceiling of ceilings)
    expect(limiter.fail("a")).toSatisfy((ms: number) => ms >= 0.8 * ceiling && ms <= ceiling);
  for (let failures = 0; failures < 2000; failures++) expect(limiter.fail("a")).toBeLessThanOrEqual(100);
  limiter.forget("a");
  expect(limiter.fail("a")).toBeLessThanOrEqual(10);
});

test("retries of many keys are spread out under one rate limit", () => {
  const { clock, advance } = pausedClock();
  const limiter = new RateLimiter({ initial: 1, max: 1, qps: 10, burst: 5 }, clock);
  const delays = Array.from({ length: 25 }, (_, at) => limiter.fail(`key${at}`));
  expect(delays.map((ms) => Math.floor(ms / 100))).toEqual([0, 0, 0, 0, ...Array(21).keys()]);
  advance(2500);
  expect(limiter.fail("late")).toBeLessThanOrEqual(1);
});
