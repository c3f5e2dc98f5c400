// Gives each Widget a child and a status, as go/widgets does with controller-runtime.
import { setTimeout as sleep } from "node:timers/promises";
import { controller, defineOperator, run } from "../../../packages/keelson/src/index.ts";
import type { RunContext } from "../../../packages/keelson/src/index.ts";
import { ConfigMap, Deployment } from "../../../packages/keelson/src/kinds.ts";
import { deploymentOf } from "./deployment.ts";
import { serveReports } from "./report.ts";
import { Widget } from "./widget.ts";

// The release goes into every child, so a new one has all of them to rewrite.
const { RELEASE: release = "", WAIT_MS: wait, SHORT_LEASE: shortLease, CHILD } = process.env;
let [begun, ended] = [0, 0];
let leader: RunContext | undefined;

const child = CHILD === "Deployment" ? Deployment : ConfigMap;
const widgets = controller("widget", { workers: 16 })
  .for(Widget)
  .owns(child)
  .reports("Ready")
  .reconcile(async ({ metadata: { name }, spec: { message } }, ctx) => {
    begun++;
    try {
      if (wait) await sleep(Number(wait));
      const data = { message, release };
      await ctx.apply(child, child === Deployment ? deploymentOf(name, data) : { metadata: { name }, data });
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
