import { defineOperator, z } from "keelson";
import { cncController } from "./cnc.ts";
import { kccController } from "./kcc.ts";
import { kcctController } from "./kcct.ts";
import { CustomNodeConfig, group, KatalystCustomConfig } from "./kinds.ts";
import { decisionCounter } from "./metrics.ts";
import { TargetRegistry } from "./registry.ts";

export default defineOperator({
  name: "katalyst-controller",
  installs: [KatalystCustomConfig, CustomNodeConfig],
  config: z.object({
    kccValidApiGroupSet: z
      .array(z.string())
      .min(1)
      .default([group])
      .describe("The groups that a target kind may be in."),
  }),
  options: () => ({ lease: { namespace: "kube-system" }, healthProbeBindAddress: ":9316" }),
  setup(manager, config) {
    const registry = new TargetRegistry(config.kccValidApiGroupSet);
    manager.add(kccController(registry, decisionCounter(manager.metrics, "kcc")));
    manager.add(kcctController(registry, decisionCounter(manager.metrics, "kcct")));
    manager.add(cncController(registry, decisionCounter(manager.metrics, "cnc")));
  },
});
