// Rights that are given namespace by namespace.
import { controller, defineKind, z } from "keelson";
import {
  ClusterRoleBinding,
  ConfigMap,
  CustomResourceDefinition,
  Namespace,
  RoleBinding,
  SubjectAccessReview,
} from "keelson/kinds";
import { crdOf, install } from "keelson/manifests";
import { expect, test } from "vitest";
import { long, uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { Locker, tenants } from "./tenants.ts";

/** A ready operator that serves one selected namespace, and reports another as forbidden. */
async function grantedAndForbidden() {
  const t = await tenants({ rightsPerNamespace: true });
  const [granted, forbidden] = await Promise.all([t.tenant("on"), t.tenant("on")]);
  await t.grant(granted);
  const operator = await t.start();
  await until(() => t.textIn(granted));
  await until(operator.isReady);
  await until(async () => (await operator.metrics()).includes('keelson_selected_namespaces{state="forbidden"} 1'));
  return { t, operator, granted, forbidden };
}

test("a forbidden namespace holds up no other, is reported, and starts once it is granted", async () => {
  const { t, operator, granted, forbidden } = await grantedAndForbidden();
  const complaint = expect.stringContaining(`in ${forbidden}: it is forbidden`);
  expect(t.complaints()).toContainEqual(complaint);
  expect(operator.manager.inspect().watches.map(({ error }) => error)).toContainEqual(complaint);
  const why = (namespace: string) => operator.manager.inspect({ kind: "locker", namespace, name: "a" }).unserved;
  expect([why(granted), why(forbidden), why(t.home)]).toEqual([
    undefined,
    expect.stringContaining("lacks rights there"),
    expect.stringContaining("does not match the selector"),
  ]);

  await t.grant(forbidden);
  await until(() => t.textIn(forbidden));
  await operator.settled();
  expect(t.complaints()).not.toContain("The reconcile failed");
  expect(await operator.metrics()).toContain('keelson_selected_namespaces{state="forbidden"} 0');

  await operator.stop();
  await t.unlabel(granted);
  await t.start();
  await t.deleteLocker(granted);
  expect(t.finalized).toEqual([`${granted}/a: brass`]);
});

test("where the rights go with the label, that is reported, and a deletion ends once they are back", async () => {
  const t = await tenants({ rightsPerNamespace: true });
  const namespace = await t.tenant();
  await t.grant(namespace);
  await t.label(namespace);
  const operator = await t.start();
  await until(() => t.textIn(namespace));
  await t.client.delete(RoleBinding, { namespace, name: "any-name" });
  const resourceAttributes = { namespace, verb: "list", group: Locker.group, resource: Locker.plural };
  const spec = { user: `system:serviceaccount:${t.home}:${t.name}`, resourceAttributes };
  await until(async () => !(await t.client.create(SubjectAccessReview, { metadata: {}, spec })).status?.allowed);
  await t.unlabel(namespace);
  await until(() => t.complaints().some((each) => each.includes(`in ${namespace} (metadata): it is forbidden`)));
  await t.grant(namespace);
  await t.deleteLocker(namespace);
  expect(t.finalized).toHaveLength(1);
  // Nothing is left to watch there, so the binding can go with no complaint.
  await until(() => !operator.manager.inspect().watches.some(({ resource }) => resource.startsWith("lockers")));
});

test("a forbidden namespace that leaves does not end the watch of another that has left", async () => {
  const { t, operator, granted, forbidden } = await grantedAndForbidden();
  const watched = () => operator.manager.inspect().watches.filter(({ resource }) => resource.startsWith("lockers"));
  await t.unlabel(granted);
  await until(async () => (await operator.metrics()).includes('namespaces{state="served"} 0'));
  await t.unlabel(forbidden);
  await until(async () => (await operator.metrics()).includes('namespaces{state="forbidden"} 0'));
  await operator.settled();
  expect(watched()).toHaveLength(1);
  await t.deleteLocker(granted);
  expect(t.finalized).toEqual([`${granted}/a: brass`]);
});

test("an object is finalized though its namespace came back and left again before it could be listed", async () => {
  const t = await tenants();
  const namespace = await t.tenant("on");
  const operator = await t.start();
  await operator.settled();
  await t.unlabel(namespace);
  await operator.settled();
  await t.label(namespace);
  await t.unlabel(namespace);
  await t.deleteLocker(namespace);
  expect(t.finalized).toHaveLength(1);
});

test.each([false, true])(
  "an owner's deletion takes its children in a namespace that has left (rights per namespace: %s)",
  async (rightsPerNamespace) => {
    const copies = controller("copy")
      .for(Locker)
      .owns(ConfigMap, { crossNamespace: true })
      .reconcile(async ({ spec }, ctx) => {
        if (spec.text !== "first")
          await ctx.apply(ConfigMap, { metadata: { namespace: spec.text, name: "a" }, data: spec });
      });
    const t = await tenants({ rightsPerNamespace, setup: (manager) => manager.add(copies) });
    const [owner, other] = await Promise.all([t.tenant("on"), t.tenant("on")]);
    await Promise.all([t.grant(owner), t.grant(other), t.edit(owner, other)]);
    const operator = await t.start();
    await until(() => t.textIn(other));
    await t.unlabel(other);
    await until(async () => (await operator.metrics()).includes('namespaces{state="served"} 1'));
    expect(await t.textIn(other)).toBe(other);
    await t.deleteLocker(owner);
    expect(await t.textIn(other)).toBeUndefined();
  },
);

test.runIf(long)(
  "a namespace can be deleted whole, selected or not, though the operator is down at first",
  async () => {
    const t = await tenants({ rightsPerNamespace: true });
    const both = await Promise.all([t.tenant("on"), t.tenant("on")]);
    await Promise.all(both.map(t.grant));
    const operator = await t.start();
    for (const namespace of both) await until(() => t.textIn(namespace));
    await operator.stop();
    await t.unlabel(both[0]);
    for (const name of both) await t.client.delete(Namespace, { name });
    for (const name of both)
      await until(async () => (await t.client.get(Namespace, { name }))!.status?.conditions, { timeout: 90_000 });
    await t.start();
    for (const name of both) await until(async () => !(await t.client.get(Namespace, { name })), { timeout: 120_000 });
    expect(t.finalized).toHaveLength(2);
  },
);

test.runIf(long)("a namespace that is deleted after its binding is finalized under a ClusterRoleBinding", async () => {
  const t = await tenants({ rightsPerNamespace: true });
  const namespace = await t.tenant("on");
  const { metadata, roleRef, subjects } = await t.grant(namespace);
  const first = await t.start();
  await until(() => t.textIn(namespace));
  await first.stop();
  await t.client.delete(RoleBinding, metadata);
  await t.client.delete(Namespace, { name: namespace });
  await until(async () => (await t.client.get(Locker, { namespace, name: "a" }))!.metadata.deletionTimestamp, {
    timeout: 90_000,
  });
  await expect(t.grant(namespace)).rejects.toThrow("being terminated");
  await t.start();
  await until(() => t.complaints().some((each) => each.includes(namespace) && each.includes("forbidden")));
  await t.client.create(ClusterRoleBinding, { metadata: { name: `${t.name}-meanwhile` }, roleRef, subjects });
  await until(async () => !(await t.client.get(Locker, { namespace, name: "a" })), { timeout: 90_000 });
  expect(t.finalized).toHaveLength(1);
});

test.each([
  [false, ["v2"], 3],
  [true, ["v1", "v2"], 1],
])("storage is migrated as far as the rights go (per namespace: %s)", async (rightsPerNamespace, stored, rewritten) => {
  const names = { group: `${uniqueName("notes")}.test`, kind: "Note", spec: z.object({}) };
  const Before = defineKind({ ...names, version: "v1" });
  const Note = defineKind({ ...names, version: "v2", versions: { v1: { spec: names.spec } } });
  const t = await tenants({ rightsPerNamespace, installs: [Locker, Note], setup() {} });
  const crd = { name: `notes.${names.group}` };
  // The objects must be older than the storage version.
  await t.client.delete(CustomResourceDefinition, crd);
  await until(async () => !(await t.client.get(CustomResourceDefinition, crd)));
  await install(t.client, [crdOf(Before)]);
  const namespaces = await Promise.all([t.tenant("on"), t.tenant("on"), t.tenant()]);
  await t.grant(namespaces[0]);
  for (const namespace of namespaces)
    await until(() => t.client.create(Before, { metadata: { namespace, name: "old" }, spec: {} }));
  await install(t.client, [crdOf(Note)]);
  const { manager } = await t.start({ flags: { "migration-delay": "1s" } });
  await until(() => JSON.stringify(manager.inspect().runnables).includes('"Migrated"'));
  expect(t.logs.find(({ msg }) => msg.startsWith("Migrated"))).toMatchObject({ rewritten });
  expect((await t.client.get(CustomResourceDefinition, crd))!.status?.storedVersions).toEqual(stored);
});
