import type { Description } from "@keelson/manager";
import { alertsOf } from "../monitoring/alerts.ts";
import { dashboardOf } from "../monitoring/dashboard.ts";
import { commonLabels } from "./labels.ts";
import type { Manifest } from "./options.ts";
import { servesWebhooks } from "./webhooks.ts";

/** The alerts, as a PrometheusRule, and the dashboard, as a ConfigMap that Grafana's sidecar loads. */
export function alertingOf(description: Description, installation: string, runbookUrl?: string): Manifest[] {
  if (runbookUrl !== undefined && !/^https?:$/.test(URL.parse(runbookUrl)?.protocol ?? "")) {
    throw new RangeError(
      `${JSON.stringify(runbookUrl)} is not a page. Give a URL such as https://example.com/troubleshooting.`,
    );
  }
  const { name: operator, namespace } = description.operator;
  const monitored = {
    operator,
    namespace,
    job: description.ports.find(({ name }) => name === "metrics")?.service ?? `${operator}-metrics`,
    leaderElect: description.options.leaderElect,
    webhooks: servesWebhooks(description),
  };
  const labels = commonLabels(operator);
  const rules = {
    apiVersion: "monitoring.coreos.com/v1",
    kind: "PrometheusRule",
    metadata: { name: operator, namespace, labels },
    spec: { groups: [{ name: operator, rules: alertsOf(monitored, runbookUrl) }] },
  };
  const dashboard = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: `${operator}-dashboard`, namespace, labels: { ...labels, grafana_dashboard: "1" } },
    data: { [`${installation}.json`]: `${JSON.stringify(dashboardOf(monitored, installation), null, 2)}\n` },
  };
  return [rules, dashboard];
}
