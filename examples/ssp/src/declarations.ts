import { annotationsChanged, controller, generationChanged, labelsChanged } from "keelson";
import type { ContextOf } from "keelson";
import {
  ClusterRole,
  ClusterRoleBinding,
  ConfigMap,
  DaemonSet,
  Deployment,
  Namespace,
  Role,
  RoleBinding,
  Service,
  ServiceAccount,
  ValidatingWebhookConfiguration,
} from "keelson/kinds";
import { DataSource, PrometheusRule, ServiceMonitor, SSP, Template } from "./kinds.ts";

/** The names of the roles that the operator hands out. */
export const roles = {
  prometheus: "prometheus-k8s-ssp",
  validator: "template:view",
  viewImages: "os-images.kubevirt.io:view",
  editImages: "os-images.kubevirt.io:edit",
};

/** The names of what the retired node labeller left behind. */
export const labeller = { name: "kubevirt-node-labeller", configMap: "kubevirt-cpu-plugin-configmap" };

const on = [generationChanged, labelsChanged, annotationsChanged];

/** All that the SSP controller watches and may do. */
export const ssps = controller("ssp", {
  finalizer: "ssp.kubevirt.io/finalizer",
  formerFinalizers: ["finalize.ssp.kubevirt.io"],
  ownership: { keyAnnotation: "operator-sdk/primary-resource", kindAnnotation: "operator-sdk/primary-resource-type" },
})
  .for(SSP, { on })
  .owns(Deployment)
  .owns([ServiceAccount, Service, Namespace, ClusterRole, ClusterRoleBinding, ValidatingWebhookConfiguration], { on })
  .owns([PrometheusRule, ServiceMonitor], { on, optional: true })
  .owns([Template, Role, RoleBinding], { on, crossNamespace: true })
  .owns(DataSource, { on, crossNamespace: true, optional: true })
  .reads(DaemonSet, { names: [labeller.name] })
  .reads(ConfigMap, { names: [labeller.configMap] })
  .writes([ClusterRole, ClusterRoleBinding, ServiceAccount, DaemonSet], ["delete"], { names: [labeller.name] })
  .writes(ConfigMap, ["delete"], { names: [labeller.configMap] })
  .writes(Template, ["patch"])
  // It grants rights that it does not hold itself.
  .permit(
    { kind: ClusterRole, names: Object.values(roles), verbs: ["escalate", "bind"] },
    { kind: Role, names: [roles.viewImages], verbs: ["escalate", "bind"] },
  )
  .reports();

export type SspContext = ContextOf<typeof ssps>;
