// Does for each Widget the work that a ConfigMap asks for, as go/replicas does with controller-runtime.
import { setTimeout as sleep } from "node:timers/promises";
import { controller, defineOperator, run } from "../../../packages/keelson/src/index.ts";
import type { Manager } from "../../../packages/keelson/src/index.ts";
import { ConfigMap } from "../../../packages/keelson/src/kinds.ts";
import { report, serveReports } from "./report.ts";
import { Widget } from "./widget.ts";

/** The Widgets that it has reconciled for the latest task. */
let done = { task: 0, indexes: new Set<number>() };
let started: Manager | undefined;
let checksum = 0;

function compute(spins: number): number {
  let state = 1;
  for (let spin = 0; spin < spins; spin++) state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 1;
  return state;
}

const widgets = controller("widget", { workers: 16 })
  .for(Widget)
  .reads(ConfigMap)
  .reconcile(async ({ metadata, spec }, ctx) => {
    const {
      task = 0,
      waitMs = 0,
      spins = 0,
    } = JSON.parse((await ctx.get(ConfigMap, "work"))!.data!.work!) as Record<string, number>;
    if (waitMs) await sleep(waitMs);
    checksum ^= compute(spins);
    if (task > done.task) done = { task, indexes: new Set() };
    if (task === done.task) done.indexes.add(Number(metadata.name.slice("widget-".length)));
    if (/^\d+$/.test(spec.message)) report("saw", { change: Number(spec.message) });
  });

serveReports({
  state() {
    const { leading = false, buckets } = started?.inspect() ?? {};
    return {
      task: done.task,
      done: done.indexes.size,
      leading: Number(leading),
      buckets: buckets?.held ?? 0,
      checksum,
    };
  },
  keys: () => Object.fromEntries([...done.indexes].map((index) => [index, 1])),
});

await run(
  defineOperator({
    name: "widgets",
    options: () => ({ activeActive: true, healthProbeBindAddress: "0", explainPort: 0 }),
    setup(manager) {
      started = manager;
      manager.add(widgets);
    },
  }),
);
