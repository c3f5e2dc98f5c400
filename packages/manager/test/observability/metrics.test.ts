import { register } from "prom-client";
import { expect, test } from "vitest";
import { createLogger } from "../../src/observability/log.ts";
import { observeProcess } from "../../src/observability/metrics/process.ts";
import { createMetrics } from "../../src/observability/metrics/registry.ts";
import { manualClock } from "@keelson/api/test/manual-clock";

const jobs = { name: "jobs_total", help: "Jobs.", labelNames: ["queue"] };

test("each registry is its own, and asking twice gives one metric", async () => {
  const [a, b] = [createMetrics(), createMetrics()];
  a.counter(jobs).inc({ queue: 'x"\n' });
  a.counter(jobs).inc({ queue: 'x"\n' });
  b.counter(jobs);
  expect(await a.registry.metrics()).toContain('jobs_total{queue="x\\"\\n"} 2');
  expect(await b.registry.metrics()).not.toContain("queue=");
  expect(register.getMetricsAsArray()).toEqual([]);
});

test("a name cannot change its type or labels", () => {
  const metrics = createMetrics();
  metrics.counter(jobs);
  expect(() => metrics.gauge(jobs)).toThrow("jobs_total is already a counter with the labels [queue]");
  expect(() => metrics.counter({ ...jobs, labelNames: [] })).toThrow("already a counter");
});

test("a refresh runs before each scrape until it is ended, and one that throws fails alone", async () => {
  const metrics = createMetrics();
  metrics.onScrape(() => expect.unreachable());
  const end = metrics.onScrape(() => metrics.gauge({ name: "scrapes", help: "Scrapes." }).inc());
  expect(await metrics.registry.metrics()).toContain("\nscrapes 1");
  end();
  expect(await metrics.registry.metrics()).toMatch(/keelson_metrics_refresh_errors_total 2\n[^]*\nscrapes 1/);
});

test("reports the process and a blocked event loop, and leaves no timer", async () => {
  const [metrics, clock, lines] = [createMetrics(), manualClock(), [] as string[]];
  const end = observeProcess(metrics, createLogger({ destination: { write: (line) => lines.push(line) } }), clock);
  await clock.advance(510);
  await clock.advance(2500);
  expect(lines.map((line) => JSON.parse(line).blockedMs)).toEqual([2000]);

  const text = await metrics.registry.metrics();
  const valueOf = (name: string) => Number(new RegExp(`^${name} (.*)$`, "m").exec(text)?.[1]);
  expect(valueOf("keelson_event_loop_delay_seconds_sum")).toBeCloseTo(2.01);
  expect(valueOf("process_cpu_seconds_total")).toBeGreaterThan(0);
  expect(valueOf("process_resident_memory_bytes")).toBeGreaterThan(valueOf("nodejs_heap_size_used_bytes"));
  expect(valueOf("process_start_time_seconds")).toBeCloseTo(Date.now() / 1000 - process.uptime(), -1);
  end();
  expect(clock.timers.size).toBe(0);
});
