import { expect, test } from "vitest";
import { defineKind, defineOperator, findCondition, z } from "keelson";
import { ConfigMap, CustomResourceDefinition } from "keelson/kinds";
import { loadOperator } from "keelson/manager";
import { crdOf, install } from "keelson/manifests";
import { startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { uniqueName } from "../../packages/controlplane/test/support.ts";
import { release, widgets } from "../fixtures/widgets/releases.ts";

const crdIn = (t: Harness, name: string) => t.get(CustomResourceDefinition, { name });
const migrated = async (t: Harness, name: string) =>
  findCondition((await crdIn(t, name)).status?.conditions ?? [], "Migrated");
const reportOf = (t: Harness) =>
  t.operator.manager.inspect().runnables.find(({ name }) => name === "storage-migration")?.report;

/** An operator that stores v2, not yet started, with objects that are stored as v1. */
async function withOldObjects(count: number, options: HarnessOptions) {
  const names = { group: `${uniqueName("notes")}.test`, kind: "Note", spec: z.object({}) };
  const Note = defineKind({ ...names, version: "v2", versions: { v1: { spec: names.spec } } });
  const Before = defineKind({ ...names, version: "v1" });
  const t = await startOperator(defineOperator({ name: "notes", installs: [Note], setup() {} }), {
    ...options,
    start: false,
    install: [Before],
    async before(t) {
      for (let at = 0; at < count; at++) await t.create(Before, { metadata: { name: `n${at}` }, spec: {} });
      await install(t.client, [crdOf(Note)]);
    },
  });
  return { t, name: `notes.${names.group}` };
}

test("only a kind with several versions brings the runnable and its rights", async () => {
  const resources = async (stage: "v1 only" | "v2 served") =>
    (await loadOperator(release("widgets.test", stage))).describe().rules.flatMap((rule) => rule.resources ?? []);
  expect((await resources("v1 only")).filter((each) => each.startsWith("customresource"))).toEqual([]);
  expect(await resources("v2 served")).toContain("customresourcedefinitions/status");
});

test("an object that cannot be rewritten forbids the trim, and a restart rewrites only what is left", async () => {
  const { t, name } = await withOldObjects(6, { clusterWide: true, proxy: true });
  await using _ = t;
  t.proxy.inject(({ method, name }) => method === "PATCH" && name === "n3", { type: "status", code: 403 });
  await t.operator.start();
  await t.eventually(async () =>
    expect(await migrated(t, name)).toMatchObject({ reason: "Blocked", message: expect.stringContaining("/n3") }),
  );
  expect((await crdIn(t, name)).status?.storedVersions).toEqual(["v1", "v2"]);
  await t.eventually(() => expect(reportOf(t)).toMatchObject({ [name]: { phase: "Blocked" } }));
  expect(await t.operator.metrics()).toContain(`keelson_storage_migration_pending{crd="${name}"} 1`);

  await t.operator.stop();
  t.proxy.heal();
  const writes = await t.writesDuring(() => t.operator.start());
  expect(writes.filter(({ kind }) => kind === "Note").map(({ name }) => name)).toEqual(["n3"]);
  expect((await crdIn(t, name)).status?.storedVersions).toEqual(["v2"]);
  expect(await t.operator.metrics()).toContain(`keelson_storage_migration_pending{crd="${name}"} 0`);
});

test("it waits for the API servers, and then keeps its pace", async () => {
  const { t, name } = await withOldObjects(3, {
    clusterWide: true,
    args: ["--migration-delay=1h", "--migration-qps=0.001"],
  });
  await using _ = t;
  const rewritten = () => t.writes.filter(({ kind }) => kind === "Note").length;
  await t.operator.start();
  expect([(await migrated(t, name))?.reason, rewritten()]).toEqual(["Waiting", 0]);
  t.clock.advance("61m");
  await t.eventually(() => rewritten() > 0);
  expect([(await migrated(t, name))?.reason, rewritten()]).toEqual(["Migrating", 1]);
  t.clock.advance("1h");
  await t.eventually(async () => (await migrated(t, name))?.status === "True");
  expect(rewritten()).toBe(3);
});

test("an operator that watches some namespaces migrates those, and never trims", async () => {
  const { t, name } = await withOldObjects(2, {});
  await using _ = t;
  await t.operator.start();
  await t.eventually(() =>
    expect(reportOf(t)).toMatchObject({ [name]: { message: expect.stringContaining("storedVersions is kept") } }),
  );
  expect(t.writes.map(({ kind }) => kind)).toEqual(["Note", "Note"]);
  expect((await crdIn(t, name)).status?.storedVersions).toEqual(["v1", "v2"]);
});

test("the harness upgrades past skipped stages and rolls back, with no failed request", async () => {
  const group = `${uniqueName("widgets")}.test`;
  const { v1, v2 } = widgets(group);
  await using t = await startOperator(release(group, "v1 only"), { clusterWide: true, args: ["--leader-elect"] });
  const metadata = t.key("a");
  let size = 0;
  const traffic = () =>
    t.client.apply(
      v1,
      { metadata, spec: { image: { repo: "nginx", tag: "1" }, size: ++size } },
      { fieldManager: "old" },
    );
  await traffic();

  await expect(t.upgrade(release(group, "v1 gone"))).rejects.toThrow("its objects have nowhere to go");
  await t.upgrade(release(group, "v2 stored"), { traffic });
  expect((await crdIn(t, `widgets.${group}`)).status?.storedVersions).toEqual(["v2"]);
  await t.client.apply(v2, { metadata, spec: { comment: "c", tier: "gold" } as never }, { fieldManager: "new" });

  await t.upgrade(release(group, "v1 only"), { traffic });
  expect((await t.get(ConfigMap, "a")).metadata.ownerReferences).toMatchObject([{ apiVersion: v1.apiVersion }]);
  expect((await t.get(v1, "a")).spec).toMatchObject({ size, note: "c" });
  // The manager still has its field, under the name that it has in v1.
  await t.client.apply(v1, { metadata } as never, { fieldManager: "new" });
  expect((await t.get(v1, "a")).spec.note).toBeUndefined();

  const broken = () => Promise.reject(new Error("refused"));
  await expect(t.upgrade(release(group, "v1 only"), { traffic: broken })).rejects.toThrow(
    /Traffic failed while .*: refused/,
  );
});
