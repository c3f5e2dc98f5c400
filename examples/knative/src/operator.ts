import { defineOperator, field, z } from "keelson";
import { stageController } from "./controller.ts";
import { StagePodAutoscaler } from "./kinds.ts";
import { liveLogLevel, settingsStores } from "./settings.ts";

export default defineOperator({
  name: "stagepodautoscaler",
  installs: [StagePodAutoscaler],
  config: z.object({
    namespace: z.string().optional().meta({ env: "SYSTEM_NAMESPACE" }),
    lease: z.object({
      duration: field.duration().default("60s"),
      renewDeadline: field.duration().default("40s"),
      retryPeriod: field.duration().default("10s"),
    }),
  }),
  options: ({ namespace, lease }) => ({ namespace, lease }),
  setup(manager) {
    const settings = settingsStores();
    manager.add(liveLogLevel(manager.log));
    manager.add(stageController(settings), { when: Object.values(settings).map((store) => store.ready) });
  },
});
