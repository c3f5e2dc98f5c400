import { certificates, defineOperator } from "keelson";
import type { Operator } from "keelson/manager";
import { managerOptions, runtimeStore, settings, type Settings } from "./config.ts";
import { experimentController } from "./controllers/experiment.ts";
import { suggestionController } from "./controllers/suggestion.ts";
import { trialController } from "./controllers/trial.ts";
import { Experiment, Suggestion, Trial } from "./kinds.ts";
import { memoryLog, type MetricLog } from "./metric-log.ts";
import { webhooks } from "./webhooks/server.ts";

/** Katib, reading what its Trials measure from `metricLog`. */
export function katib(metricLog: MetricLog): Operator<Settings> {
  return defineOperator({
    name: "katib",
    installs: [Experiment, Suggestion, Trial],
    config: settings,
    configFlag: "katib-config",
    options: managerOptions,
    setup(manager, { init }) {
      manager.log.info({ init }, "Settings");
      const certs = certificates({ secret: init.certGenerator.webhookSecretName });
      const runtime = runtimeStore();
      const when = [certs.ready, runtime.ready];

      manager.add(webhooks(init, certs, runtime, manager.operator), { when });
      manager.add(experimentController(manager.metrics), { when });
      manager.add(suggestionController(init, runtime), { when });
      manager.add(trialController(init, metricLog, manager.metrics), { when });
    },
  });
}

export default katib(memoryLog());
