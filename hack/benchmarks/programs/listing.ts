// An operator with probes, a webhook and a Lease, whose controller needs every Pod.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { certificates, controller, defineOperator, run, webhookServer } from "../../../packages/keelson/src/index.ts";
import { Pod } from "../../../packages/keelson/src/kinds.ts";
import { serveReports } from "./report.ts";

const state = { reconciles: 0, terms: 0 };
const delays = monitorEventLoopDelay({ resolution: 5 });
/** The most CPU time, in microseconds, that the thread has spent between two ticks. It leaves out waiting for a core. */
let busiest = 0;

function begin(): Record<string, number> {
  delays.enable();
  let before = process.threadCpuUsage();
  setInterval(() => {
    const now = process.threadCpuUsage();
    busiest = Math.max(busiest, now.user + now.system - before.user - before.system);
    before = now;
  }, 5).unref();
  return {};
}

serveReports({
  state: () => state,
  // Loading modules blocks the loop too, so the runner says when start-up is over.
  begin,
  delays: () => ({ longestSeconds: delays.max / 1e9, busiestSeconds: busiest / 1e6 }),
});

await run(
  defineOperator({
    name: "listing",
    options: () => ({ explainPort: 0 }),
    setup(manager) {
      const certs = certificates();
      manager.add(certs);
      manager.add(webhookServer({ certs }).validate(Pod, { path: "/validate" }, () => {}));
      manager.add(
        controller("pod")
          .for(Pod)
          .reconcile(async () => {
            state.reconciles++;
          }),
      );
      manager.add(async function lead({ signal }) {
        state.terms++;
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
      });
    },
  }),
);
