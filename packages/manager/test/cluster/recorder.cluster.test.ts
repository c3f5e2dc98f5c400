import { expect, onTestFinished, test } from "vitest";
import { rulesOf } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { ClusterRole, ConfigMap, Event, Role, RoleBinding } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { createRecorder, eventPermissions } from "../../src/cluster/recorder.ts";
import { createLogger } from "../../src/observability/log.ts";
import { createMetrics } from "../../src/observability/metrics/registry.ts";
import { manualClock } from "@keelson/api/test/manual-clock";

async function setUp({ dryRun = false, user = "" } = {}) {
  const plane = await sharedControlPlane();
  const [namespace, proxy] = await Promise.all([freshNamespace(plane), startFaultProxy(plane)]);
  const admin = await connect({ kubeconfig: plane.kubeconfig });
  const client = await connect({
    kubeconfig: user ? await plane.writeKubeconfig({ user, url: proxy.url }) : proxy.kubeconfig,
  });
  const [clock, lines] = [manualClock(), [] as string[]];
  const log = createLogger({ destination: { write: (line) => lines.push(JSON.parse(line).msg) } });
  const operator = { name: "demo", namespace, watchNamespaces: [namespace], dryRun, webhookPort: 9443 };
  const metrics = createMetrics();
  const events = createRecorder({ metrics, client, log, clock, operator, identity: "replica-1" });
  onTestFinished(async () => {
    await events.close();
    await Promise.all([client.close(), admin.close(), proxy.close()]);
  });
  const object = await admin.create(ConfigMap, { metadata: { namespace, name: "a" } });
  const stored = async ({ metadata }: KubeObject = object) =>
    (
      await admin.list(Event, {
        namespace: metadata.namespace ?? "default",
        fieldSelector: `regarding.uid=${metadata.uid}`,
      })
    ).items;
  const counts = async () =>
    Object.fromEntries((await stored()).map((event) => [event.note, event.series?.count ?? 1]));
  const shows = (expected: Record<string, number>) => expect.poll(counts, { timeout: 20_000 }).toEqual(expected);
  return { metrics, admin, proxy, clock, lines, events, object, operator, stored, counts, shows };
}

test("repeats become a count, in few writes, and a changed message is kept", async () => {
  const { events, object, shows, proxy, clock, stored } = await setUp();
  events.warning(object, "Failed", "first");
  await shows({ first: 1 });
  events.warning(object, "Failed", "first");
  await shows({ first: 2 });
  for (let i = 0; i < 500; i++) events.warning(object, "Failed", "first");
  events.warning(object, "Failed", "second");
  await shows({ first: 2, second: 1 });
  await clock.advance(10_000);
  await shows({ first: 502, second: 1 });
  expect(proxy.requests.filter((request) => request.resource === "events")).toHaveLength(4);
  expect((await stored())[0]).toMatchObject({
    type: "Warning",
    reportingController: "demo",
    reportingInstance: "replica-1",
  });
  await until(() => clock.timers.size === 0);
});

test("past an object's limit only its latest message waits, and other objects are not held up", async () => {
  const { admin, events, object, counts, clock, stored } = await setUp();
  const other = await admin.create(ConfigMap, { metadata: { namespace: object.metadata.namespace, name: "b" } });
  for (let i = 1; i <= 300; i++) events.normal(object, "Step", `step ${i}`);
  events.normal(other, "Step", "only");
  await until(async () => (await stored(other)).length === 1);
  expect(await stored()).toHaveLength(25);
  await clock.advance(60_000);
  await until(async () => "step 300" in (await counts()));
  expect(await stored()).toHaveLength(26);
});

test("takes awkward names, cluster-scoped objects, and long or empty text", async () => {
  const { admin, events, stored, lines } = await setUp();
  for (const name of [`system:${uniqueName("X_")}.-.:`, uniqueName("a".repeat(400))]) {
    const role = await admin.create(ClusterRole, { metadata: { name } });
    events.normal(role, "R".repeat(200), "😀".repeat(400));
    events.normal(role, "", "");
    await until(async () => (await stored(role)).length === 2);
    expect((await stored(role)).map((event) => event.note)).toContain(`${"😀".repeat(255)}...`);
  }
  expect(lines).toEqual([]);
});

test("an event that has expired is made anew, and a lost reply makes no duplicate", async () => {
  const { admin, events, object, shows, stored, proxy, clock } = await setUp();
  proxy.inject((request) => request.method === "POST", { type: "loseReply" }, { times: 1 });
  events.normal(object, "Done", "done");
  await shows({ done: 1 });
  events.normal(object, "Done", "done");
  await until(() => clock.timers.size > 0);
  await clock.advance(10_000);
  await shows({ done: 2 });
  await admin.delete(Event, (await stored())[0]!.metadata);
  events.normal(object, "Done", "done");
  await clock.advance(10_000);
  await shows({ done: 3 });
});

test("a server that hangs costs the caller nothing, the queue is bounded, and closing ends", async () => {
  const { metrics, events, object, proxy, lines, clock } = await setUp();
  proxy.inject((request) => request.resource === "events", { type: "hang" });
  for (let i = 0; i < 5000; i++)
    events.normal({ ...object, metadata: { ...object.metadata, name: `o${i}` } }, "R", "m");
  events.normal(undefined as never, "R", "m");
  expect(lines).toEqual([
    "An event is dropped: 1000 are waiting to be written",
    "An event is dropped: it must regard a stored object",
  ]);
  expect(await metrics.registry.getSingleMetricAsString("keelson_event_failures_total")).toMatch(/"overflow"} \d+/);
  await events.close();
  expect(clock.timers.size).toBe(0);
});

test("a refusal says what to permit, and the declared permissions suffice", async () => {
  const user = uniqueName();
  const { admin, events, object, lines, operator, counts, clock } = await setUp({ user });
  events.normal(object, "R", "refused");
  await until(() => lines.length > 0);
  expect(lines[0]).toContain("permit(");

  const metadata = { namespace: operator.namespace, name: "events" };
  const rules = rulesOf({ permissions: eventPermissions }, operator).map(({ namespace: _, ...rule }) => rule);
  await admin.create(Role, { metadata, rules });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "events" };
  await admin.create(RoleBinding, { metadata, roleRef, subjects: [{ kind: "User", name: user }] });
  await until(async () => {
    events.normal(object, "R", "allowed");
    await clock.advance(600_000);
    return ((await counts()).allowed ?? 0) > 2;
  });
});

test("closing writes what is waiting", async () => {
  const { events, object, counts } = await setUp();
  events.normal(object, "R", "last words");
  await events.close();
  expect(await counts()).toEqual({ "last words": 1 });
});

test("a dry run logs the event and sends nothing", async () => {
  const { events, object, proxy, lines } = await setUp({ dryRun: true });
  events.normal(object, "R", "m");
  await events.close();
  expect([lines, proxy.requests]).toEqual([["Dry run: an event is not recorded"], []]);
});
