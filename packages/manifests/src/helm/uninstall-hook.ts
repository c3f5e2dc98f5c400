// Helm keeps the CRDs when it deletes the operator. A converted one would go on calling the operator's Service, which
// stalls garbage collection and the deletion of namespaces. So a Job runs first, with rights that last only as long.
import { resourceName } from "@keelson/api";
import { leaveCrdsCommand } from "@keelson/manager";
import type { Description } from "@keelson/manager";
import { commonLabels } from "../operator/labels.ts";
import type { Manifest } from "../operator/options.ts";
import { rbacOf } from "../operator/rbac.ts";
import { placeholders } from "../output/package.ts";

/** The pre-delete hook of an operator that converts a kind. */
export function uninstallHookOf({ operator, conversions }: Description): Manifest[] {
  if (conversions.length === 0) return [];
  const { name: install, namespace } = placeholders;
  const name = `${install}-uninstall`;
  const crds = conversions.map(({ kind }) => resourceName(kind));
  const definitions = ["customresourcedefinitions", "customresourcedefinitions/status"];
  const rules = [
    { apiGroups: ["apiextensions.k8s.io"], resources: definitions, resourceNames: crds, verbs: ["get", "patch"] },
    ...conversions.map(({ kind }) => ({ apiGroups: [kind.group], resources: [kind.plural], verbs: ["list", "patch"] })),
    // To find another install that can convert.
    { apiGroups: ["apps"], resources: ["deployments"], verbs: ["list"] },
    { apiGroups: [""], resources: ["services"], verbs: ["list"] },
  ];
  const container = {
    name: "uninstall",
    args: [leaveCrdsCommand, namespace, install, ...crds],
    env: [{ name: "NODE_OPTIONS" }],
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  const pod = {
    serviceAccountName: name,
    restartPolicy: "Never",
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: [container],
  };
  // The operator's Services must not select its Pod.
  const template = { metadata: { labels: commonLabels(name) }, spec: pod };
  const job = {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, namespace },
    // A Pod whose image cannot be pulled never fails. This ends the Job within the five minutes that Helm waits.
    spec: { backoffLimit: 2, activeDeadlineSeconds: 240, template },
  };
  return [...rbacOf({ ...operator, name, namespace }, rules, name), job].map((object) => {
    const annotations = {
      "helm.sh/hook": "pre-delete",
      "helm.sh/hook-weight": object === job ? "1" : "0",
      "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded",
    };
    return { ...object, metadata: { ...object.metadata, labels: commonLabels(install), annotations } };
  });
}
