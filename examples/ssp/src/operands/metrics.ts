import { ClusterRole, ClusterRoleBinding } from "keelson/kinds";
import { roles } from "../declarations.ts";
import { PrometheusRule, ServiceMonitor } from "../kinds.ts";
import { adopt } from "./operand.ts";
import type { Operand } from "./operand.ts";
import { grantToAccount, view } from "./rbac.ts";

/** The label of the Services that Prometheus scrapes. */
export const scraped = { "prometheus.ssp.kubevirt.io": "true" };

const monitor = {
  namespaceSelector: { any: true },
  selector: { matchLabels: scraped },
  endpoints: [{ port: "metrics", scheme: "https" }],
};

const alerts = {
  groups: [
    {
      name: "cnv.rules",
      rules: [
        { record: "kubevirt_ssp_operator_up_total", expr: "sum(up{pod=~'ssp-operator.*'}) OR on() vector(0)" },
        { alert: "SSPDown", expr: "kubevirt_ssp_operator_up_total == 0", for: "5m" },
      ],
    },
  ],
};

export const metrics: Operand = {
  name: "metrics",
  component: "monitoring",
  requires: [PrometheusRule],
  async install({ ctx, labelled }) {
    const monitoring = labelled({ name: "prometheus-k8s-rules-cnv" });
    const access = labelled({ name: roles.prometheus });
    const rules = [{ apiGroups: [""], resources: ["services", "endpoints", "pods"], verbs: view }];
    const binding = grantToAccount(roles.prometheus, "openshift-monitoring", "prometheus-k8s");
    return [
      await ctx.apply(ServiceMonitor, { metadata: monitoring, spec: monitor }, adopt),
      await ctx.apply(PrometheusRule, { metadata: monitoring, spec: alerts }, adopt),
      await ctx.apply(ClusterRole, { metadata: access, rules }, adopt),
      await ctx.apply(ClusterRoleBinding, { metadata: access, ...binding }, adopt),
    ];
  },
};
