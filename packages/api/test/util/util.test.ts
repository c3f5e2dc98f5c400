import { expect, test } from "vitest";
import { manualClock } from "../manual-clock.ts";
import { backoffDelay, Listeners, Notifier, ThrottledLog, TokenBucket } from "../../src/index.ts";

test("a backoff doubles up to its cap, within its jitter, however many retries there were", () => {
  const backoff = { initial: 100, max: 500 };
  expect([0, 1, 2, 3, 5000].map((retries) => backoffDelay(backoff, retries))).toEqual([100, 200, 400, 500, 500]);
  const delays = Array.from({ length: 200 }, () => backoffDelay({ ...backoff, jitter: [0.5, 1] }, 9));
  expect(delays.filter((delay) => delay < 250 || delay > 500)).toEqual([]);
  expect(new Set(delays).size).toBeGreaterThan(100);
});

test("a token bucket gives its burst at once, then one token for each interval", async () => {
  const clock = manualClock();
  const bucket = new TokenBucket({ qps: 10, burst: 2 }, clock);
  const take = (count: number, maxDebt?: number) => Array.from({ length: count }, () => bucket.reserve(maxDebt));
  expect(take(4)).toEqual([0, 0, 100, 200]);
  bucket.refund();
  expect(take(1)).toEqual([200]);
  await clock.advance(60_000);
  expect(take(5, 2)).toEqual([0, 0, 100, 200, 200]);
});

test("a listener that is added or removed during an emit does not hear it, and one that throws stops no other", () => {
  const heard: unknown[] = [];
  const listeners = new Listeners<[number]>((error) => heard.push(error));
  listeners.add(() => {
    remove();
    listeners.add(() => heard.push("added"));
    throw "thrown";
  });
  const remove = listeners.add(() => heard.push("removed"));
  listeners.add((value) => heard.push(value));
  listeners.emit(1);
  expect(heard).toEqual(["thrown", 1]);
});

test("a notification before the wait is not missed, and counts once", async () => {
  const clock = manualClock();
  const notifier = new Notifier();
  notifier.notify();
  await notifier.wait();
  let woken = false;
  void notifier.wait(undefined, { clock, ms: 100 }).then(() => (woken = true));
  await clock.advance(99);
  expect(woken).toBe(false);
  await clock.advance(1);
  expect([woken, notifier.pending, clock.timers.size]).toEqual([true, false, 0]);
  await expect(notifier.until(() => false, AbortSignal.abort("why"))).rejects.toBe("why");
});

test("a topic is logged once a minute, with the number of lines left out", async () => {
  const clock = manualClock();
  const lines: unknown[] = [];
  const log = new ThrottledLog({ warn: (fields: unknown) => void lines.push(fields) } as any, clock);
  for (const ms of [0, 1, 1, 60_000]) {
    await clock.advance(ms);
    log.report("warn", "topic", "message");
  }
  log.reset("topic");
  log.report("warn", "topic", "message");
  expect(lines).toEqual([{}, { omitted: 2 }, {}]);
});
