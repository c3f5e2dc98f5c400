import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "keelson/client";
import { sharedControlPlane } from "keelson/controlplane";
import { CustomResourceDefinition, Service } from "keelson/kinds";
import { install, operatorManifests } from "keelson/manifests";
import { freePort, freshNamespace, uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { converter } from "../fixtures/observed/converts.ts";
import { keelson, startNode } from "../support/cli.ts";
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
  // The watch brings this one after that deletion.
  await put("later", { mode: "stalls" });
  await reaches("later", "UnknownSize");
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

test("a conversion has a span, and one that fails is found in the log by its id", async () => {
  const [plane, port, group] = [await sharedControlPlane(), await freePort(), `${uniqueName("converts")}.keelson.dev`];
  const namespace = await freshNamespace(plane);
  const { operator, v1, v2 } = converter(group);
  await using client = await connect({ kubeconfig: plane.kubeconfig });
  await using collector = await startCollector();
  const webhookUrl = `https://127.0.0.1:${port}`;
  await install(client, await operatorManifests(operator, { workload: false, namespace, webhookUrl }));
  const flags = ["--health-probe-bind-address=0", "--explain-port=0", "--shutdown-delay=0s", `--webhook-port=${port}`];
  await using program = startNode(
    [join(fixture, "converts.ts"), `--kubeconfig=${plane.kubeconfig}`, `--namespace=${namespace}`, ...flags],
    { env: { ...process.env, CONVERTS_GROUP: group, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url } },
  );
  try {
    // Nothing is stored, so that nothing else in the cluster comes to need the webhook.
    const create = (size: string) =>
      client.with({ dryRun: true }).create(v2, { metadata: { namespace, name: "data" }, spec: { size } });
    await until(() => create("even"), { timeout: 90_000 });
    await expect(create("odd")).rejects.toThrow("v2 has no such size");
  } finally {
    await client.delete(CustomResourceDefinition, { name: `${v1.plural}.${group}` });
  }
  expect(await program.interrupt()).toBe(0);

  const spans = collector.spans().filter(({ name }) => name === "convert");
  expect(new Set(spans.map(({ error }) => error))).toEqual(new Set([undefined, "The conversion failed: see the log"]));
  const line = JSON.parse(/^.*Conversion failed.*$/m.exec(program.output())![0]);
  expect(spans.find(({ id }) => id === line.span_id)).toMatchObject({
    trace: line.trace_id,
    error: expect.any(String),
  });
});

test("a program's own SDK is used in place of keelson's, even with an older API, and is flushed at the exit", async () => {
  await using ours = await startCollector();
  await using theirs = await startCollector();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: ours.url, OWN_COLLECTOR: theirs.url };
  await using observed = await startObserved({ program: preload("own-sdk.ts"), env });
  await observed.put("fine");
  await observed.reaches("fine", "Reconciled");
  expect(await observed.process.interrupt()).toBe(0);
  const run = theirs.spans().find(({ name }) => name === "reconcile database");
  const beneath = theirs.spans().filter(({ parent }) => parent === run!.id);
  expect(beneath.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["step look up database", "patch configmaps"]),
  );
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
