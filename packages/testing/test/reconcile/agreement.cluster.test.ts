import { expect, test } from "vitest";
import type { KubeObject } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { defineOperator } from "@keelson/manager";
import { times, uids } from "../../src/explore/state.ts";
import { callReconcile, startOperator } from "../../src/index.ts";
import type { ReconcileCall, Reconciled, Write } from "../../src/index.ts";
import { licence, misreadsToken, Shop, shops } from "./shop.ts";

/** Without what is allotted, and the digests of that. */
function comparable(objects: readonly (KubeObject | undefined)[]): unknown {
  const allotted = ["managedFields", "resourceVersion", "keelson.dev/applied-digest"];
  const text = JSON.stringify(objects, (key, value: unknown) => (allotted.includes(key) ? undefined : value));
  return JSON.parse(text.replace(times, "(time)").replace(uids, "(uid)"));
}

const named = (writes: readonly Write[]) =>
  writes.map(({ verb, kind, name, subresource }) => [verb, kind, name, subresource]);

test("callReconcile and the harness agree on every write and object, through an object's life", async () => {
  const [real, imagined] = [new Set<string>(), new Set<string>()];
  await using t = await startOperator(
    defineOperator({ name: "shops", installs: [Shop], setup: (manager) => manager.add(shops(real)) }),
  );
  let after: Reconciled<typeof Shop> | undefined;
  const reasons = new Set<string>();
  async function both(action: () => unknown, call: ReconcileCall<typeof Shop>, outcome: string) {
    const writes = await t.writesDuring(action);
    const operator = { name: "shops", namespace: t.namespace };
    after = await callReconcile(shops(imagined), { kind: Shop, after, operator, ...call });
    expect(after.outcome, after.message).toBe(outcome);
    expect(named(after.writes)).toEqual(named(writes));
    const children = (await t.list(ConfigMap)).filter(({ metadata }) => metadata.ownerReferences);
    const shop = await t.client.get(Shop, t.key("s"));
    expect(comparable([after.object, ...after.children(ConfigMap)])).toEqual(comparable([shop, ...children]));
    expect(imagined).toEqual(real);
    for (const { reason } of after.events) reasons.add(reason);
  }
  const edit = (spec: object, outcome = "done") =>
    both(() => t.patch(Shop, "s", { spec }), { object: { spec } }, outcome);

  const object = { metadata: { namespace: t.namespace, name: "s" }, spec: { shelves: ["a", "b"] } };
  await both(() => t.create(Shop, object), { object }, "waiting");
  await both(() => t.create(Secret, licence), { objects: [[Secret, licence]] }, "done");
  await both(() => t.operator.restart(), {}, "done");
  await edit({ sign: { colour: "red" } });
  await edit({ sign: { colour: null }, shelves: ["b", "c"] });
  const drift = { metadata: { name: "b" }, data: { text: "closed", extra: "stays" } };
  await both(() => t.patch(ConfigMap, "b", drift), { objects: [[ConfigMap, drift]] }, "done");
  const foreign = { metadata: { name: "taken" } };
  await both(() => t.create(ConfigMap, foreign), { objects: [[ConfigMap, foreign]] }, "done");
  await edit({ shelves: ["b", "c", "taken"] }, "waiting");
  await edit({ mood: "stall" }, "stalled");
  await edit({ mood: "stray" }, "failed");
  await edit({ mood: "throw" }, "failed");
  expect(after?.message).not.toContain("hunter2");
  await t.eventually(async () => expect(new Set((await t.events()).map(({ reason }) => reason))).toEqual(reasons));
  await edit({ mood: null, shelves: [] });
  await both(() => t.delete(Shop, "s"), { deleting: true }, "done");
  expect(after?.object).toBeUndefined();
});

test("the harness keeps the operator's namespace apart where a bare name could mean either", async () => {
  await using t = await startOperator(
    defineOperator({ name: "tokens", installs: [Shop], setup: (manager) => manager.add(misreadsToken) }),
  );
  await t.create(Secret, { metadata: { namespace: t.operatorNamespace, name: "token" } });
  for (const mood of ["careful", "careless"]) await t.create(Shop, { metadata: { name: mood }, spec: { mood } });
  await t.settled();
  const reasons = (await t.list(Shop)).map(
    ({ status }) => status?.conditions?.find(({ type }) => type === "Ready")?.reason,
  );
  expect(reasons).toEqual(["Reconciled", "NoToken"]);
});
