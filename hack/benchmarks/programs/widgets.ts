// Gives each Widget a ConfigMap and a status, as go/widgets does with controller-runtime.
import { setTimeout as sleep } from "node:timers/promises";
import { controller, defineOperator, run } from "../../../packages/keelson/src/index.ts";
import type { RunContext } from "../../../packages/keelson/src/index.ts";
import { ConfigMap } from "../../../packages/keelson/src/kinds.ts";
import { serveReports } from "./report.ts";
import { Widget } from "./widget.ts";

// The release goes into every ConfigMap, so a new one has all of them to rewrite.
const { RELEASE: release = "", WAIT_MS: wait, SHORT_LEASE: shortLease } = process.env;
let [begun, ended] = [0, 0];
let leader: RunContext | undefined;

const widgets = controller("widget", { workers: 16 })
  .for(Widget)
  .owns(ConfigMap)
  .reports("Ready")
  .reconcile(async ({ metadata: { name }, spec: { message } }, ctx) => {
    begun++;
    try {
      if (wait) await sleep(Number(wait));
      await ctx.apply(ConfigMap, { metadata: { name }, data: { message, release } });
      ctx.status.configMap = name;
    } finally {
      ended++;
    }
  });

serveReports({
  state: () => ({
    reconciles: ended,
    running: begun - ended,
    leading: Number(leader?.signal.aborted === false),
    cached: leader?.cache.status().reduce((sum, { objects }) => sum + objects, 0) ?? 0,
  }),
});

await run(
  defineOperator({
    name: "widgets",
    options: () => ({
      leaderElect: false,
      healthProbeBindAddress: "0",
      explainPort: 0,
      lease: shortLease ? { duration: "5s", renewDeadline: "3s", retryPeriod: "500ms" } : {},
    }),
    setup(manager) {
      manager.add(widgets);
      manager.add(async function lead(context) {
        leader = context;
        await new Promise((resolve) => context.signal.addEventListener("abort", resolve));
      });
    },
  }),
);
