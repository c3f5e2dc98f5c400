import { configMapStore, dynamicKind, z } from "keelson";
import type { Frozen } from "keelson/api";
import type { ConfigMapStore, ManagerOptions } from "keelson/manager";

/** A kind that Trials may run. The group of `Pod.v1.` is the empty, core one. */
const trialResource = z
  .string()
  .regex(
    /^[A-Za-z][A-Za-z\d]*\.[a-z\d]+\.([a-z\d]+([.-][a-z\d]+)*)?$/,
    "expected Kind.version.group, as in Job.v1.batch",
  )
  .transform((text) => {
    const [kind = "", version = "", ...labels] = text.split(".");
    const group = labels.join(".");
    return dynamicKind({ kind, apiVersion: group ? `${group}/${version}` : version });
  });

const init = z.object({
  controller: z
    .object({
      metricsAddr: z.string().default(":8080"),
      healthzAddr: z.string().default(":18080"),
      webhookPort: z.int().default(8443),
      enableLeaderElection: z.boolean().default(false),
      leaderElectionID: z.string().default("3fbc96e9.katib.kubeflow.org"),
      trialResources: z.array(trialResource).prefault(["Job.v1.batch"]),
      injectSecurityContext: z.boolean().default(false),
      enableGRPCProbeInSuggestion: z.boolean().default(true),
      // There is one implementation, whatever this names.
      experimentSuggestionName: z.string().default("default"),
    })
    .prefault({}),
  certGenerator: z
    .object({
      enable: z.boolean().default(false),
      webhookServiceName: z.string().optional(),
      webhookSecretName: z.string().optional(),
    })
    .transform(({ enable, webhookServiceName, webhookSecretName }) => ({
      enable: enable || Boolean(webhookServiceName || webhookSecretName),
      webhookServiceName: webhookServiceName || "katib-controller",
      webhookSecretName: webhookSecretName || "katib-webhook-cert",
    }))
    .prefault({}),
});

/** The part of a KatibConfig that is read once, from the file. */
export type Init = Frozen<z.output<typeof init>>;

/** What the process is started with: a KatibConfig file, and its namespace. */
export const settings = z.looseObject({
  apiVersion: z.literal("config.kubeflow.org/v1beta1").optional().meta({ flag: false, env: false }),
  kind: z.literal("KatibConfig").optional().meta({ flag: false, env: false }),
  init: init.prefault({}).meta({ flag: false, env: false }),
  coreNamespace: z.string().optional().meta({ flag: false, env: "KATIB_CORE_NAMESPACE" }),
  podNamespace: z.string().default("kubeflow").meta({ flag: false, env: "POD_NAMESPACE" }),
});

export type Settings = z.output<typeof settings>;

/** The manager's defaults, from the file. */
export function managerOptions(config: Frozen<Settings>): Partial<ManagerOptions> {
  const { controller, certGenerator } = config.init;
  return {
    namespace: config.coreNamespace ?? config.podNamespace,
    metricsBindAddress: controller.metricsAddr,
    healthProbeBindAddress: controller.healthzAddr,
    leaderElect: controller.enableLeaderElection,
    lease: { name: controller.leaderElectionID },
    webhookPort: controller.webhookPort,
    webhookCertPath: certGenerator.enable ? undefined : "/tmp/cert",
  };
}

const runtime = z.looseObject({
  suggestions: z.array(z.looseObject({ algorithmName: z.string(), image: z.string().min(1) })).default([]),
  metricsCollectors: z.array(z.looseObject({ kind: z.string(), image: z.string().min(1) })).default([]),
});

const live = z.looseObject({ runtime: runtime.prefault({}) });

export type RuntimeStore = ConfigMapStore<z.output<typeof live>>;

/** The part of a KatibConfig that follows the ConfigMap: which image serves each algorithm and collector. */
export function runtimeStore(): RuntimeStore {
  return configMapStore({ name: "katib-config", key: "katib-config.yaml", schema: live, startup: "defaults" });
}

export function algorithmImage(store: RuntimeStore, name: string): string | undefined {
  return store.current.runtime.suggestions.find(({ algorithmName }) => algorithmName === name)?.image;
}

export function collectorImage(store: RuntimeStore, name: string): string | undefined {
  return store.current.runtime.metricsCollectors.find(({ kind }) => kind === name)?.image;
}
