// An operator's alerts. Each has an entry of its name in docs/troubleshooting.md.
import { runbookOf } from "./runbook.ts";

/** What the queries of one installation are made from. */
export interface Monitored {
  readonly operator: string;
  readonly namespace: string;
  /** The Service of its metrics, by which a ServiceMonitor labels them. */
  readonly job: string;
  readonly leaderElect: boolean;
  readonly webhooks: boolean;
}

/** An alerting rule, as Prometheus reads it. */
export interface AlertRule {
  readonly alert: string;
  readonly expr: string;
  readonly for: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: { readonly summary: string; readonly description: string; readonly runbook_url?: string };
}

type Alert = readonly [name: string, severity: "warning" | "critical", pending: string, expr: string, summary: string];

/** Gives a function that selects one installation's series of a metric. A JSON string is a PromQL string too. */
export function selectorOf({ namespace, job }: Monitored): (metric: string, ...matchers: string[]) => string {
  const own = [`namespace=${JSON.stringify(namespace)}`, `job=${JSON.stringify(job)}`];
  return (metric, ...matchers) => `${metric}{${[...own, ...matchers].join(",")}}`;
}

/** The alerts that apply to an installation. */
export function alertsOf(monitored: Monitored, runbookUrl?: string): AlertRule[] {
  const { operator, namespace, leaderElect, webhooks } = monitored;
  const of = selectorOf(monitored);
  const controller = "The controller {{ $labels.controller }}";
  const requests = (...matchers: string[]): string => `sum(rate(${of("rest_client_requests_total", ...matchers)}[5m]))`;
  const grew = (metric: string): string => `sum(increase(${of(metric)}[5m])) > 0`;
  const skipped = of("keelson_webhook_skipped_total");
  const expiry = of("keelson_webhook_certificate_expiration_timestamp_seconds");
  const lifetime = of("keelson_webhook_certificate_lifetime_seconds");

  const ofElection: Alert[] = [
    [
      "KeelsonNoLeader",
      "critical",
      "5m",
      `max by (name) (${of("leader_election_master_status")}) == 0`,
      "No replica holds the Lease {{ $labels.name }}, so nothing is reconciled.",
    ],
    [
      "KeelsonBucketsNotHeld",
      "critical",
      "5m",
      `sum by (name) (${of("keelson_buckets_held")}) < max by (name) (${of("keelson_buckets")})`,
      "Some buckets of {{ $labels.name }} have no replica, so their objects are not reconciled.",
    ],
  ];
  const ofWebhooks: Alert[] = [
    [
      "KeelsonWebhookFailing",
      "critical",
      "10m",
      [
        "controller_runtime_webhook_panics_total",
        "controller_runtime_conversion_webhook_panics_total",
        "keelson_webhook_refusals_total",
      ]
        .map(grew)
        .join(" or "),
      "A webhook keeps failing, which can block writes to the cluster.",
    ],
    [
      "KeelsonWebhookSkipped",
      "warning",
      "5m",
      // A rollout's skips lie within ten minutes of each other. Pods that keep restarting would go on skipping.
      `sum(increase(${skipped}[10m])) > 0 and sum(increase(${skipped}[1h] offset 25m)) > 0`,
      "Requests keep being admitted without a webhook that the operator's image lacks.",
    ],
    [
      "KeelsonCertificateExpiring",
      "critical",
      "5m",
      // The gauge is 0 until there is a certificate. keelson renews when half is left, and cert-manager when a third is.
      `min((${expiry} > 0) - time() < clamp_max(${lifetime} / 4, 7 * 86400))`,
      "The webhooks' certificate has not been renewed, and is about to expire.",
    ],
  ];
  const alerts: Alert[] = [
    ["KeelsonOperatorDown", "critical", "5m", `absent(${of("up")} == 1)`, "No replica of the operator can be scraped."],
    ...(leaderElect ? ofElection : []),
    [
      "KeelsonObjectsNotReady",
      "warning",
      "5m",
      `max by (controller) (${of("keelson_oldest_unready_seconds")}) > 1800`,
      `${controller} has an object that has not been ready for {{ $value | humanizeDuration }}.`,
    ],
    [
      "KeelsonReconcilesFailing",
      "warning",
      "10m",
      `sum by (controller) (${of("keelson_objects", 'state="failing"')}) > 0`,
      `${controller} keeps failing for {{ $value }} of its objects.`,
    ],
    [
      "KeelsonReconcilesSlow",
      "warning",
      "15m",
      `sum by (controller) (${of("keelson_slow_reconciles")}) > 0`,
      `${controller} keeps having reconciles that take over 30 s.`,
    ],
    [
      "KeelsonReconcileStuck",
      "critical",
      "5m",
      `sum by (controller) (${of("keelson_stuck_reconciles")}) > 0`,
      `${controller} has a reconcile that goes on past its timeout.`,
    ],
    [
      "KeelsonQueueBacklog",
      "warning",
      "15m",
      `sum by (controller) (${of("workqueue_depth", 'priority="0"')}) > 100`,
      `${controller} does not keep up: {{ $value }} changes wait.`,
    ],
    [
      "KeelsonWriteFight",
      "warning",
      "10m",
      `sum by (controller) (increase(${of("keelson_write_fights_total")}[5m])) > 0`,
      `${controller} keeps rewriting the same fields.`,
    ],
    [
      "KeelsonWatchFailing",
      "critical",
      "5m",
      `max by (watch) (${of("keelson_watch_error")}) == 1`,
      "The watch of {{ $labels.watch }} fails, so its changes are not seen.",
    ],
    [
      "KeelsonRunnableFailing",
      "warning",
      "15m",
      `max by (runnable) (max_over_time(${of("keelson_runnable_not_running", 'state="backoff"')}[5m]) ` +
        `or ${of("keelson_periodic_error")}) == 1`,
      "The runnable {{ $labels.runnable }} keeps failing.",
    ],
    [
      "KeelsonRequestsFailing",
      "warning",
      "10m",
      `${requests('code=~"401|403|429|5..|<error>"')} / ${requests()} > 0.1`,
      "{{ $value | humanizePercentage }} of the requests to the API server fail.",
    ],
    [
      "KeelsonEventLoopBlocked",
      "warning",
      "10m",
      `histogram_quantile(0.99, sum by (pod, le) (rate(${of("keelson_event_loop_delay_seconds_bucket")}[5m]))) > 1`,
      "The event loop of {{ $labels.pod }} is blocked for over a second at a time.",
    ],
    ...(webhooks ? ofWebhooks : []),
  ];
  // Prometheus reads an annotation as a template.
  const page = runbookUrl && new URL(runbookUrl).href.replace(/#.*/, "").replace(/[{}]/g, encodeURIComponent);
  const entryOf = runbookOf(operator, namespace);
  return alerts.map(([alert, severity, pending, expr, summary]) => ({
    alert,
    expr,
    for: pending,
    labels: { severity, operator, namespace },
    annotations: {
      summary,
      description: entryOf(alert),
      ...(page && { runbook_url: `${page}#${alert.toLowerCase()}` }),
    },
  }));
}
