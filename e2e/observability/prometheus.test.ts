// The generated alerts and dashboard, under the real Prometheus and promtool.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { install, operatorManifests } from "keelson/manifests";
import type { DeploymentOptions } from "keelson/manifests";
import { freePort, long, toolFolder, until } from "../../packages/controlplane/test/support.ts";
import { observedOperator } from "../fixtures/observed/src/operator.ts";
import { execute } from "../support/cli.ts";
import { startObserved } from "./observed.ts";

const tools = await toolFolder("prometheus");
const scratch = await mkdtemp(join(tmpdir(), "keelson-prometheus-"));
afterAll(() => rm(scratch, { recursive: true }));

async function monitoringOf(operator: ReturnType<typeof observedOperator>, options: DeploymentOptions) {
  const manifests: any[] = await operatorManifests(operator, { serviceMonitor: true, ...options });
  const { spec } = manifests.find(({ kind }) => kind === "PrometheusRule");
  const { data } = manifests.find(({ metadata }) => metadata.labels?.grafana_dashboard);
  const service = manifests.find(({ kind, spec }) => kind === "Service" && spec.ports[0].name === "metrics");
  const rulesFile = join(scratch, `${operator.name}.rules.json`);
  await writeFile(rulesFile, JSON.stringify(spec));
  return {
    rulesFile,
    rules: spec.groups[0].rules as any[],
    dashboard: JSON.parse(Object.values<string>(data)[0]!),
    reader: manifests.filter(({ metadata }) => metadata.name.endsWith("-metrics-reader")),
    // As the Prometheus operator labels what a ServiceMonitor finds.
    job: service.metadata.name as string,
  };
}

const day = 86_400;
const certificate = (pod: string, expiry: number, lifetime: number) => [
  `keelson_webhook_certificate_expiration_timestamp_seconds{pod='${pod}'} ${expiry}x40`,
  `keelson_webhook_certificate_lifetime_seconds{pod='${pod}'} ${lifetime}x40`,
];

const buckets = (pod: string, held: string) => [
  `keelson_buckets{name='l',pod='${pod}'} 60x40`,
  `keelson_buckets_held{name='l',pod='${pod}'} ${held}`,
];

/** For each alert, its series when it should fire and when it should not, in promtool's notation, a sample a minute. */
const cases: Record<string, { firing: string[]; quiet: string[]; labels?: object; summary: string }> = {
  KeelsonOperatorDown: {
    firing: ["up{pod='a'} 0x40"],
    quiet: ["up{pod='a'} 0x40", "up{pod='b'} 1x40"],
    summary: "No replica of the operator can be scraped.",
  },
  KeelsonNoLeader: {
    firing: ["leader_election_master_status{name='l',pod='a'} 0x40"],
    quiet: [
      "leader_election_master_status{name='l',pod='a'} 0x40",
      "leader_election_master_status{name='l',pod='b'} 1x38 0 0",
    ],
    labels: { name: "l" },
    summary: "No replica holds the Lease l, so nothing is reconciled.",
  },
  KeelsonBucketsNotHeld: {
    firing: buckets("a", "30x40"),
    quiet: [...buckets("a", "30x40"), ...buckets("b", "30x38 0 0")],
    labels: { name: "l" },
    summary: "Some buckets of l have no replica, so their objects are not reconciled.",
  },
  KeelsonObjectsNotReady: {
    firing: ["keelson_oldest_unready_seconds{controller='c'} 0+60x40"],
    quiet: ["keelson_oldest_unready_seconds{controller='c'} 0+60x20 0+60x20"],
    labels: { controller: "c" },
    summary: "The controller c has an object that has not been ready for 40m 0s.",
  },
  KeelsonReconcilesFailing: {
    firing: ["keelson_objects{controller='c',state='failing'} 2x40"],
    quiet: [
      "keelson_objects{controller='c',state='failing'} 0x35 2x5",
      "keelson_objects{controller='c',state='waiting'} 9x40",
    ],
    labels: { controller: "c" },
    summary: "The controller c keeps failing for 2 of its objects.",
  },
  KeelsonReconcilesSlow: {
    firing: ["keelson_slow_reconciles{controller='c'} 1x40"],
    quiet: ["keelson_slow_reconciles{controller='c'} 0x35 1x5"],
    labels: { controller: "c" },
    summary: "The controller c keeps having reconciles that take over 30 s.",
  },
  KeelsonReconcileStuck: {
    firing: ["keelson_stuck_reconciles{controller='c'} 1x40"],
    quiet: ["keelson_stuck_reconciles{controller='c'} 0x40"],
    labels: { controller: "c" },
    summary: "The controller c has a reconcile that goes on past its timeout.",
  },
  KeelsonQueueBacklog: {
    firing: ["workqueue_depth{controller='c',priority='0'} 500x40"],
    quiet: [
      "workqueue_depth{controller='c',priority='0'} 3x40",
      "workqueue_depth{controller='c',priority='-100'} 9000x40",
    ],
    labels: { controller: "c" },
    summary: "The controller c does not keep up: 500 changes wait.",
  },
  KeelsonWriteFight: {
    firing: ["keelson_write_fights_total{controller='c'} 0+1x40"],
    quiet: ["keelson_write_fights_total{controller='c'} 0x37 1x3"],
    labels: { controller: "c" },
    summary: "The controller c keeps rewriting the same fields.",
  },
  KeelsonWatchFailing: {
    firing: ["keelson_watch_error{watch='pods'} 1x40"],
    quiet: ["keelson_watch_error{watch='pods'} 0x38 1 1"],
    labels: { watch: "pods" },
    summary: "The watch of pods fails, so its changes are not seen.",
  },
  KeelsonRunnableFailing: {
    firing: [`keelson_runnable_not_running{runnable='r',state='backoff'} ${"1 stale ".repeat(21)}`],
    quiet: [
      "keelson_runnable_not_running{runnable='r',state='waiting'} 1x40",
      "keelson_periodic_error{runnable='p'} 0x40",
    ],
    labels: { runnable: "r" },
    summary: "The runnable r keeps failing.",
  },
  KeelsonRequestsFailing: {
    firing: ["rest_client_requests_total{code='<error>'} 0+10x40", "rest_client_requests_total{code='200'} 0+30x40"],
    quiet: [
      "rest_client_requests_total{code='404'} 0+50x40",
      "rest_client_requests_total{code='409'} 0+50x40",
      "rest_client_requests_total{code='500'} 0+1x40",
    ],
    summary: "25% of the requests to the API server fail.",
  },
  KeelsonEventLoopBlocked: {
    firing: ["1'} 0x40", "2.5'} 0+9x40", "+Inf'} 0+9x40"].map(
      (rest) => `keelson_event_loop_delay_seconds_bucket{pod='a',le='${rest}`,
    ),
    quiet: ["1'} 0+9x40", "2.5'} 0+9x40", "+Inf'} 0+9x40"].map(
      (rest) => `keelson_event_loop_delay_seconds_bucket{pod='a',le='${rest}`,
    ),
    labels: { pod: "a" },
    summary: "The event loop of a is blocked for over a second at a time.",
  },
  KeelsonWebhookFailing: {
    firing: [
      "controller_runtime_webhook_panics_total{pod='a'} 0x40",
      "keelson_webhook_refusals_total{reason='tls'} 0+1x40",
    ],
    quiet: ["controller_runtime_webhook_panics_total{pod='a'} 0x37 1x3"],
    summary: "A webhook keeps failing, which can block writes to the cluster.",
  },
  KeelsonWebhookSkipped: {
    firing: ["keelson_webhook_skipped_total{pod='a'} 0+1x40"],
    // One rollout.
    quiet: ["keelson_webhook_skipped_total{pod='a'} 0x29 1+1x10"],
    summary: "Requests keep being admitted without a webhook that the operator's image lacks.",
  },
  KeelsonCertificateExpiring: {
    firing: certificate("a", 6 * day, 90 * day),
    // A long one with over a week left, a short one that is not yet due, and none at all.
    quiet: [...certificate("a", 8 * day, 90 * day), ...certificate("b", day / 3, day), ...certificate("c", 0, 0)],
    summary: "The webhooks' certificate has not been renewed, and is about to expire.",
  },
};

test("each alert carries its entry of the troubleshooting page, with commands for its installation", async () => {
  const { rules } = await monitoringOf(observedOperator("linked.keelson.dev"), { namespace: "shop" });
  const page = await readFile(join(import.meta.dirname, "../../docs/troubleshooting.md"), "utf8");
  expect(rules.map(({ alert }) => alert)).toEqual([...page.matchAll(/^### (Keelson\w+)$/gm)].map(([, name]) => name));
  for (const { annotations } of rules) {
    expect(Object.keys(annotations)).toEqual(["summary", "description"]);
    expect(annotations.description).toMatch(/`(kubectl|keelson) [^`]*shop/);
    // Whoever is paged sees plain text, which Prometheus has read as a template.
    expect(annotations.description).not.toMatch(/\]\(|\{\{|^\||OPERATOR|NAMESPACE/m);
  }
});

test.runIf(long)("promtool shows each alert firing and staying quiet", async () => {
  const options = { namespace: "shop", runbookUrl: "https://docs.example/{{help}}" };
  const { rules, rulesFile, job } = await monitoringOf(observedOperator("alerted.keelson.dev"), options);
  expect(rules.map(({ alert }) => alert)).toEqual(Object.keys(cases));
  const seriesOf = (lines: string[], namespace: string) =>
    lines.map((line) => {
      const [, series, values] = /^(.*)\} (.*)$/.exec(line)!;
      return { series: `${series!.replaceAll("'", '"')},namespace="${namespace}",job="${job}"}`, values };
    });
  const tests = rules.flatMap(({ alert: alertname, labels: { severity }, annotations: { description } }) => {
    const { firing, quiet, labels, summary } = cases[alertname]!;
    const runbook_url = `https://docs.example/%7B%7Bhelp%7D%7D#${alertname.toLowerCase()}`;
    const fired = {
      exp_labels: { ...labels, severity, operator: "alerted", namespace: "shop" },
      exp_annotations: { summary, description, runbook_url },
    };
    const expecting = (input_series: object[], exp_alerts: object[]) => ({
      interval: "1m",
      input_series,
      alert_rule_test: [{ eval_time: "40m", alertname, exp_alerts }],
    });
    // Another installation's trouble is not this one's.
    return [
      expecting(seriesOf(firing, "shop"), [fired]),
      expecting([...seriesOf(quiet, "shop"), ...seriesOf(firing, "other")], []),
    ];
  });
  const file = join(scratch, "tests.json");
  await writeFile(file, JSON.stringify({ rule_files: [rulesFile], tests }));
  const { code, stdout, stderr } = await execute(join(await toolFolder("promtool"), "promtool"), [
    "test",
    "rules",
    file,
  ]);
  expect(code, stdout + stderr).toBe(0);
});

test("Prometheus scrapes the secure endpoint, and every query of the dashboard returns data", async () => {
  const [metricsPort, webPort] = [await freePort(), await freePort()];
  await using observed = await startObserved({
    args: [`--metrics-bind-address=127.0.0.1:${metricsPort}`, "--leader-elect"],
  });
  const { client, plane, own, put } = observed;
  const { rules, rulesFile, dashboard, reader, job } = await monitoringOf(observed.operator, { namespace: own });
  const account = reader.find(({ kind }) => kind === "ServiceAccount").metadata;
  await install(client, reader);
  const scrape = {
    job_name: job,
    scheme: "https",
    tls_config: { insecure_skip_verify: true },
    authorization: { credentials: await plane.serviceAccountToken(account) },
    static_configs: [{ targets: [`127.0.0.1:${metricsPort}`], labels: { namespace: own, pod: "one" } }],
  };
  const config = join(scratch, "prometheus.json");
  await writeFile(
    config,
    JSON.stringify({ global: { scrape_interval: "1s" }, rule_files: [rulesFile], scrape_configs: [scrape] }),
  );
  const flags = [
    `--config.file=${config}`,
    `--storage.tsdb.path=${join(scratch, "data")}`,
    `--web.listen-address=127.0.0.1:${webPort}`,
  ];
  const prometheus = spawn(join(tools, "prometheus"), flags, { stdio: "ignore" });
  const closed = once(prometheus, "close");
  onTestFinished(async () => {
    prometheus.kill("SIGKILL");
    await closed;
  });
  const query = async (expr: string): Promise<any[]> => {
    const parameters = new URLSearchParams({ query: expr.replaceAll("$__rate_interval", "1m") });
    const { data } = (await (
      await fetch(`http://127.0.0.1:${webPort}/api/v1/query?${parameters.toString()}`)
    ).json()) as any;
    return data.result.filter(({ value }: any) => value[1] !== "NaN");
  };

  await put("late", { mode: "waits" });
  await until(async () => (await query("keelson_step_duration_seconds_count")).length > 0, { timeout: 90_000 });
  await put("fine");
  const queries: string[] = dashboard.panels.flatMap(({ targets = [] }: any) => targets.map(({ expr }: any) => expr));
  // A figure from a range would still show its last value hours after the operator had gone.
  const figures = dashboard.panels.filter(({ type }: any) => type === "stat");
  expect(figures.map(({ targets }: any) => targets[0].instant)).toEqual([true, true, true, true]);
  expect(queries.length).toBeGreaterThan(20);
  const empty = async () =>
    (await Promise.all(queries.map(async (expr) => ((await query(expr)).length > 0 ? [] : [expr])))).flat();
  await expect.poll(empty, { timeout: 60_000, interval: 500 }).toEqual([]);

  // A scrape that takes over a second empties every series until the next, so each is waited for.
  const valueOf = (expr: string) => expect.poll(async () => Number((await query(expr))[0]?.value[1]));
  await valueOf('keelson_object_conditions{condition="Ready",status="False",reason="Provisioning"}').toBe(1);
  await valueOf('keelson_objects{controller="database",state="waiting"}').toBe(1);
  await valueOf('keelson_reconciles_total{controller="database",result="waiting"}').toBeGreaterThan(0);
  await valueOf('keelson_oldest_unready_seconds{controller="database"}').toBeGreaterThan(0);
  await valueOf("keelson_webhook_certificate_lifetime_seconds").toBe(90 * day);
  // An alert on a misspelt metric would never fire. These have no series without a periodic, a refusal or buckets.
  const later = ["keelson_periodic_error", "keelson_webhook_refusals_total", "keelson_buckets", "keelson_buckets_held"];
  const alerted = new Set<string>(rules.flatMap(({ expr }) => expr.match(/\w+(?=\{)/g)));
  for (const metric of alerted.difference(new Set(later)))
    await until(async () => (await query(metric)).length > 0, { what: metric });
});
