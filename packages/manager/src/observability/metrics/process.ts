import { readdirSync } from "node:fs";
import type { Gauge } from "prom-client";
import { helpAt, systemClock } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import type { Metrics } from "../../runnable/runnable.ts";

/** How often the event loop is sampled. Node's own monitor wakes an idle process a hundred times a second. */
const sampleInterval = 500;
const warnAfter = 1000;

/** Publishes the process's CPU, memory and event-loop delay, and logs a blocked loop. Returns a function that ends it. */
export function observeProcess(metrics: Metrics, log: Logger, clock: Clock = systemClock): () => void {
  const gauge = (name: string, help: string): Gauge => metrics.gauge({ name, help });
  const cpu = metrics.counter({ name: "process_cpu_seconds_total", help: "User and system CPU time, in seconds." });
  const resident = gauge("process_resident_memory_bytes", "Resident memory, in bytes.");
  const heapUsed = gauge("nodejs_heap_size_used_bytes", "JavaScript heap in use, in bytes.");
  const heapTotal = gauge("nodejs_heap_size_total_bytes", "JavaScript heap reserved, in bytes.");
  const external = gauge("nodejs_external_memory_bytes", "Memory held by buffers and other native objects, in bytes.");
  const files = process.platform === "linux" ? gauge("process_open_fds", "Open file descriptors.") : undefined;
  gauge("process_start_time_seconds", "When the process started, in Unix seconds.").set(performance.timeOrigin / 1000);
  const delay = metrics.histogram({
    name: "keelson_event_loop_delay_seconds",
    help: "How late a timer fires, sampled twice a second.",
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  });

  const endScrapes = metrics.onScrape(() => {
    const { user, system } = process.cpuUsage();
    cpu.reset();
    cpu.inc((user + system) / 1e6);
    const memory = process.memoryUsage();
    resident.set(memory.rss);
    heapUsed.set(memory.heapUsed);
    heapTotal.set(memory.heapTotal);
    external.set(memory.external);
    // Less the one that reads the folder.
    files?.set(readdirSync("/proc/self/fd").length - 1);
  });

  let cancel: () => void;
  const sample = (): void => {
    const due = clock.monotonic() + sampleInterval;
    cancel = clock.after(sampleInterval, () => {
      const late = Math.max(0, clock.monotonic() - due);
      delay.observe(late / 1000);
      if (late >= warnAfter) {
        log.warn(
          { blockedMs: Math.round(late), ...helpAt("the-event-loop-was-blocked") },
          "The event loop was blocked, which holds up every reconcile, probe and lease renewal. Look for long synchronous work, or a CPU limit that is too low",
        );
      }
      sample();
    });
  };
  sample();
  return () => {
    cancel();
    endScrapes();
  };
}
