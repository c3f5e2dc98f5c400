import { defineOperator, z } from "keelson";
import { configuration } from "./controllers/configuration.ts";
import { management } from "./controllers/management.ts";
import { owner } from "./controllers/owner.ts";
import { progressing } from "./controllers/progressing.ts";
import { status } from "./controllers/status.ts";
import { template, templateManager } from "./controllers/template.ts";
import { AddOnDeploymentConfig, AddOnTemplate, ClusterManagementAddOn, ManagedClusterAddOn } from "./kinds/addon.ts";

export default defineOperator({
  name: "addon-manager",
  installs: [ClusterManagementAddOn, ManagedClusterAddOn, AddOnTemplate, AddOnDeploymentConfig],
  config: z.object({
    kubeApiQps: z.number().positive().default(50).describe("Requests a second to the API server"),
    kubeApiBurst: z.int().positive().default(100).describe("Requests that may be sent at once"),
  }),
  options: (config) => ({
    rateLimit: { qps: config.kubeApiQps, burst: config.kubeApiBurst },
    lease: { duration: "137s", renewDeadline: "107s", retryPeriod: "26s" },
  }),
  setup(manager) {
    for (const each of [management, configuration, owner, progressing, status, template]) manager.add(each);
    manager.permit(templateManager("example")); // the rights of the child managers to come
  },
});
