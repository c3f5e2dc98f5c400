// Has each owner list its ConfigMaps by three labels, as go/fanout does with controller-runtime.
import { controller, defineOperator, run } from "../../../packages/keelson/src/index.ts";
import { ConfigMap, ServiceAccount } from "../../../packages/keelson/src/kinds.ts";
import { serveReports } from "./report.ts";

const seen = new Map<string, number>();
let [reconciles, sum, terms] = [0, 0, 0];

const owners = controller("owner")
  .for(ServiceAccount)
  .reads(ConfigMap)
  .reconcile(async ({ metadata: { name } }, ctx) => {
    const maps = await ctx.list(ConfigMap, { labelSelector: { matchLabels: { app: "web", id: name, tier: "front" } } });
    const total = maps.reduce((all, { data }) => all + Number(data!.revision), 0);
    reconciles++;
    sum += total - (seen.get(name) ?? 0);
    seen.set(name, total);
  });

serveReports({ state: () => ({ reconciles, owners: seen.size, sum, terms }) });

await run(
  defineOperator({
    name: "fanout",
    options: () => ({ leaderElect: true, explainPort: 0 }),
    setup(manager) {
      manager.add(owners);
      manager.add(async function lead() {
        terms++;
      });
    },
  }),
);
