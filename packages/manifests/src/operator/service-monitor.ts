import type { Description } from "@keelson/manager";
import { commonLabels, podLabels } from "./labels.ts";
import type { Manifest } from "./options.ts";

const apiGroup = "rbac.authorization.k8s.io";

/**
 * The ServiceMonitor and, for secure metrics, an account that may do nothing but read them. Prometheus' own token would
 * give the operator Prometheus' rights, which is why OpenShift refuses a `bearerTokenFile`.
 */
export function serviceMonitorOf({ operator, options, ports }: Description, roleName: string): Manifest[] {
  if (!ports.some(({ name }) => name === "metrics")) {
    throw new RangeError("A ServiceMonitor needs metrics, which --metrics-bind-address turns off.");
  }
  const { namespace } = operator;
  const labels = commonLabels(operator.name);
  const name = `${roleName}-metrics-reader`;
  const secure = {
    scheme: "https",
    authorization: { type: "Bearer", credentials: { name, key: "token" } },
    // Each replica signs its own certificate for metrics.
    tlsConfig: { insecureSkipVerify: true },
  };
  const monitor = {
    apiVersion: "monitoring.coreos.com/v1",
    kind: "ServiceMonitor",
    metadata: { name: operator.name, namespace, labels },
    spec: {
      selector: { matchLabels: podLabels(operator.name) },
      endpoints: [{ port: "metrics", path: "/metrics", ...(options.metricsSecure && secure) }],
    },
  };
  if (!options.metricsSecure) return [monitor];
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace, labels } },
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, namespace, labels, annotations: { "kubernetes.io/service-account.name": name } },
      type: "kubernetes.io/service-account-token",
    },
    {
      apiVersion: `${apiGroup}/v1`,
      kind: "ClusterRole",
      metadata: { name, labels },
      rules: [{ nonResourceURLs: ["/metrics"], verbs: ["get"] }],
    },
    {
      apiVersion: `${apiGroup}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name, labels },
      roleRef: { apiGroup, kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", name, namespace }],
    },
    monitor,
  ];
}
