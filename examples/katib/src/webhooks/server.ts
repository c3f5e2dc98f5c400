import { deny, webhookServer } from "keelson";
import type { Runnable } from "keelson";
import { Namespace, Pod } from "keelson/kinds";
import type { OperatorInfo } from "keelson/manager";
import type { Certificates } from "keelson/webhook";
import { collectorImage, type Init, type RuntimeStore } from "../config.ts";
import { Experiment, injectionLabel, Trial } from "../kinds.ts";
import { defaultExperiment } from "./default-experiment.ts";
import { injectCollector, ownerKinds, trialAbove } from "./inject-pod.ts";
import { problemsOf } from "./validate-experiment.ts";

/** The three webhooks, under the names and paths that Katib's own manifests use. */
export function webhooks(init: Init, certs: Certificates, runtime: RuntimeStore, operator: OperatorInfo): Runnable {
  const owners = [...init.controller.trialResources, ...ownerKinds];

  return (
    webhookServer({ certs, service: init.certGenerator.webhookServiceName, configuration: "katib.kubeflow.org" })
      // Live reads, since a cache may not yet show what was made a moment before the request.
      .reads([Namespace, Trial], { cache: "none" })
      .reads(owners, { cache: "none", optional: true })
      .mutate(
        Experiment,
        { name: "defaulter.experiment.katib.kubeflow.org", path: "/mutate-experiment" },
        defaultExperiment,
      )
      .validate(
        Experiment,
        { name: "validator.experiment.katib.kubeflow.org", path: "/validate-experiment" },
        async (experiment, { old, get }) => {
          const namespace = await get(Namespace, experiment.metadata.namespace);
          if (namespace?.metadata.labels?.[injectionLabel] !== "enabled") {
            return deny(`the namespace ${experiment.metadata.namespace} needs the label ${injectionLabel}=enabled`);
          }
          // Katib's own CRDs have no schema, so under them the API server has checked nothing.
          return deny(Experiment.check(experiment)) ?? deny([...problemsOf(experiment, old, runtime)]);
        },
      )
      .mutate(
        Pod,
        {
          name: "mutator.pod.katib.kubeflow.org",
          path: "/mutate-pod",
          operations: ["CREATE"],
          // Trials may run beside the operator, whose own Pods must start without it.
          everyNamespace: true,
          namespaceSelector: `${injectionLabel}=enabled`,
          objectSelector: `${injectionLabel}!=disabled,app.kubernetes.io/name!=${operator.name}`,
        },
        async (pod, ctx) => {
          const trial = await trialAbove(pod, owners, ctx);
          if (!trial) return;
          return injectCollector(pod, trial, {
            image: collectorImage(runtime, trial.spec.metricsCollector.collector.kind),
            database: `katib-db-manager.${operator.namespace}:6789`,
            copySecurityContext: init.controller.injectSecurityContext,
          });
        },
      )
  );
}
