import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "keelson/client";
import { Service } from "keelson/kinds";
import { until } from "../../packages/controlplane/test/support.ts";
import { keelson } from "../support/cli.ts";
import { fixture, password, startObserved } from "./observed.ts";
import { startCollector } from "./otlp.ts";

const main = join(fixture, "src/main.ts");
const preload = (name: string) => ["--import", join(fixture, name), main];

test("OTEL_EXPORTER_OTLP_ENDPOINT alone traces a bundled operator's runs, steps, requests and admission", async () => {
  const out = await mkdtemp(join(tmpdir(), "keelson-traced-"));
  onTestFinished(() => rm(out, { recursive: true }));
  expect(await keelson("build", fixture, "--out", out)).toMatchObject({ code: 0 });
  await using collector = await startCollector();
  await using observed = await startObserved({
    program: [join(out, "main.js")],
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url },
  });
  const { client, namespace, Database, put, reaches, port } = observed;
  await Promise.all([put("fine"), put("broken", { mode: "fails" }), put("brief", { mode: "stalls" })]);
  await Promise.all([
    reaches("fine", "Reconciled"),
    reaches("broken", "ReconcileError"),
    reaches("brief", "UnknownSize"),
  ]);
  await client.delete(Database, { namespace, name: "brief" });
  await client.delete(Service, { namespace, name: "fine" });
  await until(() => client.get(Service, { namespace, name: "fine" }));

  // The API server continues the trace of an administrator, as this one is.
  const caller = "0af7651916cd43dd8448eb211c80319c";
  const start = () => ({ headers: ["traceparent", `00-${caller}-b7ad6b7169203331-01`], end() {} });
  await using traced = await connect({ kubeconfig: observed.plane.kubeconfig, calls: { start, ended() {} } });
  await expect(
    traced.create(Database, { metadata: { namespace, name: "vast" }, spec: { size: "huge" } }),
  ).rejects.toThrow("too large");
  await until(async () =>
    (
      await (
        await fetch(`http://127.0.0.1:${port}/explain?kind=ConfigMap&namespace=${namespace}&name=fine-settings`)
      ).text()
    ).includes('"done"'),
  );
  // What has not been sent yet is sent on the way out.
  expect(await observed.process.interrupt()).toBe(0);

  const spans = collector.spans();
  const runsOf = (controller: string, name: string) =>
    spans.filter((span) => span.name === `reconcile ${controller}` && span.attributes["keelson.object.name"] === name);
  const beneath = (parent: (typeof spans)[number]) =>
    spans.filter((span) => span.parent === parent.id && span.trace === parent.trace);
  const [first, second] = runsOf("database", "fine");
  expect(first).toMatchObject({
    service: observed.operator.name,
    parent: undefined,
    links: [],
    attributes: { "keelson.result": "done" },
  });
  expect(beneath(first!).map(({ name }) => name)).toEqual(
    expect.arrayContaining([
      "step look up database",
      "step resize database",
      "patch configmaps",
      `patch databases.${Database.group}/status`,
    ]),
  );
  // Someone else's delete caused this one, and the first run's own writes did not.
  expect(second).toMatchObject({
    parent: undefined,
    links: [],
    attributes: { "keelson.cause": `Service ${namespace}/fine went` },
  });
  expect(runsOf("backup", "fine-settings")[0]).toMatchObject({ parent: undefined, links: [first!.id] });
  expect(runsOf("database", "brief").at(-1)!.attributes["keelson.result"]).toBe("nothing to do");

  const [failed] = runsOf("database", "broken");
  expect(failed!.error).toContain("refused the login [redacted]");
  expect(beneath(failed!).find(({ name }) => name.startsWith("step"))!.error).toContain("refused the login [redacted]");
  expect(Buffer.concat(collector.bodies).includes(password)).toBe(false);
  expect(spans.filter(({ name }) => /^watch|leases/.test(name))).toEqual([]);

  const admitted = spans.find(({ attributes }) => attributes["keelson.object.name"] === "vast");
  expect(admitted).toMatchObject({
    name: expect.stringMatching(/^admit /),
    trace: caller,
    attributes: { "keelson.allowed": 0 },
  });
  const lines = observed.process
    .output()
    .split("\n")
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual(
    expect.objectContaining({
      msg: "Looking at the database",
      name: "fine",
      trace_id: first!.trace,
      span_id: first!.id,
    }),
  );
  expect(lines).toContainEqual(expect.objectContaining({ msg: "Checking the database", trace_id: caller }));
});

test("a program's own SDK is used in place of keelson's, and is flushed at the exit", async () => {
  await using ours = await startCollector();
  await using theirs = await startCollector();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: ours.url, OWN_COLLECTOR: theirs.url };
  await using observed = await startObserved({ program: preload("own-sdk.ts"), env });
  await observed.put("fine");
  await observed.reaches("fine", "Reconciled");
  expect(await observed.process.interrupt()).toBe(0);
  expect(theirs.spans().map(({ name }) => name)).toContain("reconcile database");
  expect(ours.bodies).toEqual([]);
});

test("with tracing off, nothing of OpenTelemetry is loaded, and a setting that cannot work only says so", async () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: "127.0.0.1:4317" };
  await using observed = await startObserved({ program: preload("name-modules.ts"), env });
  await observed.put("fine");
  await observed.reaches("fine", "Reconciled");
  const output = observed.process.output();
  expect(output).toContain("Tracing is off: keelson sends OTLP over HTTP");
  expect(output).toMatch(/^loads .*prom-client/m);
  expect(output).not.toMatch(/opentelemetry|trace_id|preact/);
});
