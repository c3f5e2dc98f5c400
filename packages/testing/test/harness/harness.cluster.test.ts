import { expect, test } from "vitest";
import { z } from "zod";
import { defineKind, findCondition, ownerReference } from "@keelson/api";
import {
  ClusterRole,
  ConfigMap,
  CustomResourceDefinition,
  Namespace,
  Secret,
  ValidatingWebhookConfiguration,
} from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { startControlPlane } from "@keelson/controlplane";
import { long, uniqueName } from "@keelson/controlplane/test/support";
import { defineOperator, periodic } from "@keelson/manager";
import { crdOf } from "@keelson/manifests";
import { certificates, webhookServer } from "@keelson/webhook";
import { startOperator } from "../../src/index.ts";
import type { Harness } from "../../src/index.ts";
import { group, Note, notes } from "../operators.ts";

const note = (text: string, name = "a") => ({ metadata: { name }, spec: { text } });
const textOf = async (t: Harness) => (await t.get(ConfigMap, "a")).data?.text;

test("settled needs no sleep, and the writes are on record", async () => {
  await using t = await startOperator(notes);
  const writes = await t.writesDuring(() => t.create(Note, note("hello")));
  expect(writes.map(({ verb, kind, name, subresource }) => [verb, kind, name, subresource])).toEqual([
    ["patch", "Note", "a", undefined],
    ["patch", "ConfigMap", "a", undefined],
    ["patch", "Note", "a", "status"],
  ]);
  expect(findCondition((await t.get(Note, "a")).status?.conditions, "Ready")?.status).toBe("True");
  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
  expect(await t.operator.metrics()).toContain("controller_runtime_reconcile_total");
  expect((await fetch(`${t.operator.probeUrl}/readyz`)).status).toBe(200);
  expect(t.logs.filter(({ msg }) => msg === "Started")).toHaveLength(2);
});

test("the operator has its generated rights and no others", async () => {
  await using t = await startOperator(notes);
  await using own = await connect({ kubeconfig: t.operator.manager.describe().options.kubeconfig });
  await own.list(ConfigMap, { namespace: t.namespace });
  await expect(own.list(Secret, { namespace: t.namespace })).rejects.toThrow(
    `system:serviceaccount:${t.namespace}:notes`,
  );
  await expect(own.list(ConfigMap, { namespace: "default" })).rejects.toThrow("Forbidden");
});

test("two tests run one operator at once, each with its own webhooks and objects", async () => {
  const start = (prefix: string) => startOperator(notes, { config: { prefix, webhooks: true } });
  const both = await Promise.all([start("1:"), start("2:")]);
  await using first = both[0];
  await using second = both[1];
  await expect(first.create(Note, note(""))).rejects.toThrow("1:empty");
  await expect(second.create(Note, note(""))).rejects.toThrow("2:empty");
  await first.create(Note, note("x"));
  await Promise.all([first.settled(), second.settled()]);
  expect(await textOf(first)).toBe("1:x");
  expect(second.writes).toEqual([]);
});

test("with ownCertificates the operator issues the certificate and injects it", async () => {
  const name = uniqueName("notes");
  await using t = await startOperator({ ...notes, name }, { config: { webhooks: true }, ownCertificates: true });
  await expect(t.create(Note, note(""))).rejects.toThrow("empty");
  expect(await t.exists(Secret, `${name}-webhook-cert`)).toBe(true);
  const { webhooks } = await t.get(ValidatingWebhookConfiguration, name);
  expect(atob(webhooks![0]!.clientConfig.caBundle!)).not.toContain(t.controlPlane.ca);
});

test("stop leaves nothing behind, so the next test can have the same names", async () => {
  const namespace = uniqueName();
  const options = { namespace, config: { webhooks: true } };
  await using first = await startOperator(notes, options);
  await first.create(Note, note("x"));
  await first.create(ClusterRole, { metadata: { name: namespace, finalizers: ["example.com/held"] } });
  await first.create(Namespace, { metadata: { name: `${namespace}-2` } });
  await first.settled();
  await first.stop();

  await using second = await startOperator(notes, { namespace });
  expect([...(await second.list(Note)), ...(await second.list(ConfigMap))]).toEqual([]);
  expect(await second.exists(ClusterRole, namespace)).toBe(false);
  expect(await second.exists(Namespace, `${namespace}-2`)).toBe(false);
  expect(JSON.stringify(await second.list(ValidatingWebhookConfiguration))).not.toContain(namespace);
});

test("stop spares what was there before", async () => {
  await using outer = await startOperator(notes, { start: false });
  await outer.create(ConfigMap, { metadata: { name: "old" } });
  await using t = await startOperator(notes, { namespace: outer.namespace });
  await t.patch(ConfigMap, "old", { data: { a: "b" } });
  await t.create(ConfigMap, { metadata: { name: "new" } });
  await t.stop();
  expect((await outer.list(ConfigMap)).map(({ metadata }) => metadata.name)).toEqual(["old"]);
});

test("eventually tells what it last read, and what the operator did and logged", async () => {
  await using t = await startOperator(notes);
  const created = await t.create(Note, note("throw"));
  await t.create(Secret, { metadata: { name: "s" }, data: { password: "c2VzYW1l" } });
  await t.eventually(async () => (await t.events(created)).some(({ reason }) => reason === "ReconcileError"));
  const check = async () => {
    await t.get(Secret, "s");
    expect((await t.get(Note, "a")).spec.text).toBe("other");
  };
  const { message } = await t.eventually(check, { timeout: 50 }).then(
    () => new Error("passed"),
    (error: Error) => error,
  );
  expect(message).toMatch(/^Still not so after 50ms: expected 'throw' to be 'other'/);
  expect(message).toMatch(
    /Last read:[^]*text: throw[^]*Recent runs:\n.*note .*\/a .*failed[^]*Recent logs:[^]*the note says so/,
  );
  expect(message).not.toContain("c2VzYW1l");
  // @ts-expect-error An object that is not found would count as success.
  await t.eventually(() => t.client.get(Note, t.key("a")));
});

test("the clock drives requeueAfter and periodic runnables, but not the lease", async () => {
  let calls = 0;
  const operator = defineOperator({
    ...notes,
    setup(manager, config) {
      manager.add(periodic("count", "30m", () => calls++));
      return notes.setup(manager, config);
    },
  });
  await using t = await startOperator(operator, { args: ["--leader-elect"] });
  await t.create(Note, note("tick"));
  await t.settled();
  const progress = async (by: string) => {
    t.clock.advance(by);
    await t.settled();
    return [(await t.get(Note, "a")).status?.runs, calls];
  };
  expect(await progress("45m")).toEqual([1, 2]);
  expect(await progress("20m")).toEqual([2, 2]);
  expect(t.operator.manager.inspect().leading).toBe(true);
});

test("the clock starts at the time that the test gives", async () => {
  const minutes: string[] = [];
  const operator = defineOperator({
    ...notes,
    setup(manager, config) {
      manager.add(
        periodic("time", "8h", ({ clock }) => minutes.push(new Date(clock.now()).toISOString().slice(0, 15))),
      );
      return notes.setup(manager, config);
    },
  });
  await using t = await startOperator(operator, { now: new Date("2020-02-29T22:00:00Z"), args: ["--leader-elect"] });
  await t.settled();
  t.clock.advance("9h");
  await t.settled();
  expect(minutes).toEqual(["2020-02-29T22:0", "2020-03-01T07:0"]);
});

test("settings come from flags, the environment and a file, and a restart can change them", async () => {
  await using t = await startOperator(notes, { config: { prefix: "file:" }, before: (t) => t.create(Note, note("x")) });
  expect(await textOf(t)).toBe("file:x");
  await t.operator.restart({ env: { NOTES_PREFIX: "env:" } });
  expect(await textOf(t)).toBe("env:x");
  await t.operator.restart({ args: ["--prefix=flag:", "--webhooks"] });
  expect(await textOf(t)).toBe("flag:x");
  await expect(t.create(Note, note("", "b"))).rejects.toThrow("flag:empty");
});

test("a second replica takes over the work and the webhooks", async () => {
  await using t = await startOperator(notes, { args: ["--leader-elect", "--webhooks"] });
  const second = await t.addReplica({ env: { NOTES_PREFIX: "second:" } });
  expect(second.manager.inspect().leading).toBe(false);
  await t.operator.stop();
  await t.create(Note, note("x"));
  await t.eventually(async () => expect(await textOf(t)).toBe("second:x"));
  expect([t.operator.state, second.state]).toEqual(["stopped", "running"]);
});

test("an operator that ends by itself says how", async () => {
  const operator = defineOperator({
    name: "ender",
    config: z.object({ failAt: z.string().default("never") }),
    setup(manager, { failAt }) {
      manager.add(async ({ clock }) => {
        if (failAt === "start") throw new Error("no good");
        clock.after(60_000, () => (failAt === "later" ? manager.fail(new Error("worn out")) : manager.stop("done")));
      });
    },
  });
  await expect(startOperator(operator, { config: { failAt: "start" } })).rejects.toThrow("no good");

  await using t = await startOperator(operator);
  t.clock.advance("1m");
  await t.operator.exited;
  expect(t.operator.state).toBe("stopped");

  await t.operator.start({ config: { failAt: "later" } });
  t.clock.advance("1m");
  await expect(t.settled()).rejects.toThrow(/The operator failed: .*worn out/);
  await expect(t.operator.exited).rejects.toThrow("worn out");
});

test("the operator alone goes through the fault proxy", async () => {
  await using t = await startOperator(notes, { proxy: true });
  const rule = t.proxy.inject(({ resource }) => resource === "configmaps", { type: "status", code: 500 }, { times: 1 });
  await t.create(Note, note("x"));
  await t.eventually(async () => expect(await textOf(t)).toBe("x"));
  expect(rule.hits).toBe(1);
  expect(t.proxy.requests.filter(({ method, resource }) => method === "POST" && resource === "notes")).toEqual([]);
});

test("an installed CRD takes the place of the generated one, and a late one goes at stop", async () => {
  const group = `${uniqueName()}.keelson.dev`;
  const define = (kind: string, max: number) =>
    defineKind({ group, version: "v1", kind, spec: z.object({ n: z.int().max(max) }) });
  const [Own, Late] = [define("Own", 9), define("Late", 9)];
  const operator = defineOperator({ name: "owner", installs: [Own], setup() {} });
  await using t = await startOperator(operator, { install: [{ ...crdOf(define("Own", 1)) }] });
  expect(JSON.stringify(await t.get(CustomResourceDefinition, `owns.${group}`))).toContain('"maximum":1');
  await t.install(Late);
  expect(await t.list(Late)).toEqual([]);
  await t.stop();

  await using next = await startOperator(operator);
  expect(JSON.stringify(await next.get(CustomResourceDefinition, `owns.${group}`))).toContain('"maximum":9');
  expect(await next.exists(CustomResourceDefinition, `lates.${group}`)).toBe(false);
  await next.delete(CustomResourceDefinition, `owns.${group}`);
});

test("conversion is live, and is taken off the CRD at stop", async () => {
  const Size = defineKind({
    group: `${uniqueName()}.keelson.dev`,
    version: "v1",
    kind: "Size",
    spec: z.object({ metres: z.int() }),
    versions: { v1alpha1: { spec: z.object({ m: z.int() }) } },
  });
  const Old = Size.versions.v1alpha1;
  const operator = defineOperator({
    name: "sizes",
    installs: [Size],
    setup(manager) {
      const certs = certificates();
      manager.add(certs);
      manager.add(
        webhookServer({ certs }).convert(Size, Old, {
          toHub: ({ spec }) => ({ spec: { metres: spec.m } }),
          fromHub: ({ spec }) => ({ spec: { m: spec.metres } }),
        }),
      );
    },
  });
  await using t = await startOperator(operator);
  await t.create(Old, { metadata: { name: "a" }, spec: { m: 3 } });
  expect((await t.get(Size, "a")).spec).toEqual({ metres: 3 });
  await t.stop();
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/sizes.${Size.group}`;
  expect(await t.controlPlane.request("DELETE", path)).toMatchObject({ spec: { conversion: { strategy: "None" } } });
});

test("garbageCollection removes the children of a deleted object", async () => {
  await using t = await startOperator(notes, { garbageCollection: true });
  await t.create(Note, note("x"));
  await t.settled();
  expect(await t.exists(ConfigMap, "a")).toBe(true);
  await t.delete(Note, "a");
  // Another test's CRD that cannot be listed holds the garbage collector up for 30 s.
  await t.eventually(async () => !(await t.exists(ConfigMap, "a")), { timeout: "90s" });
});

test("mistakes get a clear error", async () => {
  await expect(startOperator({} as never)).rejects.toThrow("not an operator");
  await expect(startOperator(notes, { args: ["--no-such-flag"] })).rejects.toThrow("no-such-flag");
  await using t = await startOperator(notes);
  expect(() => t.proxy).toThrow("Pass { proxy: true }");
  await expect(t.get(Note, "none")).rejects.toThrow(`Note ${t.namespace}/none does not exist`);
  await expect(t.operator.start()).rejects.toThrow("running already");
});

test.runIf(long)("eventually does not wait half a minute for the garbage collector to notice a new CRD", async () => {
  const Fresh = defineKind({ group: `${uniqueName()}.${group}`, version: "v1", kind: "Fresh", spec: z.object({}) });
  // On the shared one, other tests restart the garbage collector, and hold it up with CRDs that cannot be listed.
  await using controlPlane = await startControlPlane();
  await using t = await startOperator(notes, { controlPlane, install: [Fresh] });
  const owner = await t.create(Fresh, { metadata: { name: "a" }, spec: {} });
  await t.create(ConfigMap, { metadata: { name: "a", ownerReferences: [ownerReference(owner)] } });
  await t.client.delete(Fresh, owner.metadata, { propagationPolicy: "Foreground" });
  await t.eventually(async () => !(await t.exists(Fresh, "a")), { timeout: "15s" });
  expect(await t.exists(ConfigMap, "a")).toBe(false);
});
