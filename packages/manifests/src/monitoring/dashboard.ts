// An operator's Grafana dashboard. It reads from the top down as one would ask: is all well, what is not, and why.
import { digest } from "@keelson/api";
import { selectorOf } from "./alerts.ts";
import type { Monitored } from "./alerts.ts";

type Query = readonly [expr: string, legend?: string];
type Panel = readonly [title: string, unit: string, ...queries: Query[]];
type Row = readonly [title: string, type: "stat" | "timeseries", panels: readonly Panel[]];

/** Grafana's grid is this wide. */
const columns = 24;
const datasource = { type: "prometheus", uid: "${datasource}" };

/** The dashboard's JSON model. `installation` tells it from those of the operator's other installations. */
export function dashboardOf(monitored: Monitored, installation: string): object {
  const panels: object[] = [];
  let y = 0;
  for (const [title, type, row] of rowsOf(monitored)) {
    panels.push({
      id: panels.length + 1,
      type: "row",
      title,
      collapsed: false,
      panels: [],
      gridPos: { x: 0, y: y++, w: columns, h: 1 },
    });
    const h = type === "stat" ? 4 : 8;
    const w = columns / row.length;
    for (const [at, [title, unit, ...queries]] of row.entries()) {
      panels.push({
        id: panels.length + 1,
        type,
        title,
        datasource,
        gridPos: { x: at * w, y, w, h },
        fieldConfig: {
          defaults: {
            unit,
            min: 0,
            color: { mode: type === "stat" ? "fixed" : "palette-classic", fixedColor: "text" },
          },
          overrides: [],
        },
        targets: queries.map(([expr, legendFormat = title], index) => ({
          refId: String.fromCharCode(65 + index),
          datasource,
          expr,
          legendFormat,
          // Over a range, a figure would show its last value long after the operator had gone.
          instant: type === "stat",
          range: type !== "stat",
        })),
      });
    }
    y += h;
  }
  return {
    uid: `keelson-${digest(installation).slice(0, 16)}`,
    title: installation,
    tags: ["keelson"],
    schemaVersion: 39,
    graphTooltip: 1,
    refresh: "30s",
    time: { from: "now-6h", to: "now" },
    templating: { list: [{ name: "datasource", label: "Prometheus", type: "datasource", query: "prometheus" }] },
    panels,
  };
}

function rowsOf(monitored: Monitored): Row[] {
  const of = selectorOf(monitored);
  const sum = (by: string, metric: string): string => `sum by (${by}) (${of(metric)})`;
  const rate = (by: string, metric: string): string => `sum by (${by}) (rate(${of(metric)}[$__rate_interval]))`;
  const p99 = (by: string, histogram: string): string =>
    `histogram_quantile(0.99, ${rate(`${by}, le`, `${histogram}_bucket`)})`;
  const expiry = of("keelson_webhook_certificate_expiration_timestamp_seconds");

  const webhooks: Row = [
    "Webhooks",
    "timeseries",
    [
      [
        "Reviews",
        "reqps",
        [rate("webhook, code", "controller_runtime_webhook_requests_total"), "{{webhook}} {{code}}"],
      ],
      ["Review time, p99", "s", [p99("webhook", "controller_runtime_webhook_latency_seconds"), "{{webhook}}"]],
      ["Certificate expires in", "s", [`min(${expiry} > 0) - time()`]],
    ],
  ];
  return [
    [
      "At a glance",
      "stat",
      [
        ["Ready", "short", [`sum(${of("keelson_objects", 'state="ready"')})`]],
        ["Not ready", "short", [`sum(${of("keelson_objects", 'state!~"ready|paused"')})`]],
        ["Longest unready", "s", [`max(${of("keelson_oldest_unready_seconds")})`]],
        ["Replicas up", "short", [`sum(${of("up")}) or vector(0)`]],
      ],
    ],
    [
      "Objects",
      "timeseries",
      [
        ["By state", "short", [sum("controller, state", "keelson_objects"), "{{controller}} {{state}}"]],
        [
          "By condition and reason",
          "short",
          [sum("condition, status, reason", "keelson_object_conditions"), "{{condition}}={{status}} {{reason}}"],
        ],
        ["Longest unready", "s", [`max by (controller) (${of("keelson_oldest_unready_seconds")})`, "{{controller}}"]],
      ],
    ],
    [
      "Reconciles",
      "timeseries",
      [
        ["By result", "ops", [rate("controller, result", "keelson_reconciles_total"), "{{controller}} {{result}}"]],
        [
          "Reconcile time, p99",
          "s",
          [p99("controller", "controller_runtime_reconcile_time_seconds"), "{{controller}}"],
        ],
        ["Step time, p99", "s", [p99("step", "keelson_step_duration_seconds"), "{{step}}"]],
      ],
    ],
    [
      "Queues",
      "timeseries",
      [
        ["Queued", "short", [sum("controller", "workqueue_depth"), "{{controller}}"]],
        ["Wait in the queue, p99", "s", [p99("controller", "workqueue_queue_duration_seconds"), "{{controller}}"]],
        [
          "Under way",
          "short",
          [sum("controller", "controller_runtime_active_workers"), "{{controller}}"],
          [sum("controller", "keelson_slow_reconciles"), "{{controller}} slow"],
          [sum("controller", "keelson_stuck_reconciles"), "{{controller}} stuck"],
        ],
      ],
    ],
    [
      "API server",
      "timeseries",
      [
        ["Requests", "reqps", [rate("method, code", "rest_client_requests_total"), "{{method}} {{code}}"]],
        ["Request time, p99", "s", [p99("verb", "rest_client_request_duration_seconds"), "{{verb}}"]],
        ["Objects in memory", "short", [`max by (watch) (${of("keelson_watch_objects")})`, "{{watch}}"]],
      ],
    ],
    ...(monitored.webhooks ? [webhooks] : []),
    [
      "Processes",
      "timeseries",
      [
        ["CPU", "percentunit", [rate("pod", "process_cpu_seconds_total"), "{{pod}}"]],
        [
          "Memory",
          "bytes",
          [sum("pod", "process_resident_memory_bytes"), "{{pod}}"],
          [sum("pod", "nodejs_heap_size_used_bytes"), "{{pod}} heap"],
        ],
        ["Event loop delay, p99", "s", [p99("pod", "keelson_event_loop_delay_seconds"), "{{pod}}"]],
      ],
    ],
  ];
}
