import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineKind } from "@keelson/api";
import { ClusterRole, ConfigMap, CustomResourceDefinition } from "@keelson/api/kinds";
import { controller } from "@keelson/builder";
import { connect } from "@keelson/client";
import { uniqueName } from "@keelson/controlplane/test/support";
import { defineOperator, migrationPending } from "@keelson/manager";
import { explore } from "../../src/index.ts";
import type { Exploration, Harness } from "../../src/index.ts";
import { group, Note, notes } from "../operators.ts";

const quietly = { onProgress() {} };

async function writeNote(t: Harness) {
  await t.create(Note, { metadata: { name: "a" }, spec: { text: "x" } });
  await t.settled();
}

test.concurrent("cluster-scoped children with random names and values are compared, and removed between runs", async () => {
  const Fleet = defineKind({ group, version: "v1", kind: "Fleet", scope: "Cluster", spec: z.object({}) });
  const name = uniqueName("fleet");
  const fleets = controller("fleet")
    .for(Fleet, { names: [name] })
    .owns(ClusterRole)
    .reconcile(async (_fleet, ctx) => {
      const random = () => randomBytes(4).toString("hex");
      for (let have = (await ctx.children(ClusterRole)).length; have < 2; have++) {
        await ctx.create(ClusterRole, {
          metadata: { name: `${name}-${random()}`, labels: { fleet: name, value: random() } },
        });
      }
    });
  const operator = defineOperator({ name, installs: [Fleet], setup: (manager) => manager.add(fleets) });
  const { passed } = await explore(
    operator,
    async (t) => {
      expect(await t.list(ClusterRole, { labelSelector: `fleet=${name}` })).toEqual([]);
      await t.create(Fleet, { metadata: { name }, spec: {} });
    },
    { ...quietly, namespace: name, only: (fault) => /^(crash after|lost reply).*#2/.test(fault) },
  );
  expect(passed).toEqual([
    "crash after create clusterroles.rbac.authorization.k8s.io * #2",
    "lost reply to create clusterroles.rbac.authorization.k8s.io * #2",
  ]);
});

test.concurrent("a scenario may check its progress, through crashes of the operator's webhooks", async () => {
  const progress: Exploration[] = [];
  const result = await explore(
    notes,
    async (t) => {
      await writeNote(t);
      await t.patch(Note, "a", { spec: { text: "y" } });
      await t.settled();
      expect((await t.get(ConfigMap, "a")).data).toEqual({ text: "y" });
    },
    { config: { webhooks: true }, sample: 6, seed: 1, onProgress: (each) => progress.push(each) },
  );
  expect(result.passed).toHaveLength(6);
  expect(result.untried.length).toBeGreaterThan(6);
  expect(progress.map(({ passed }) => passed.length)).toEqual([0, 1, 2, 3, 4, 5, 6]);
});

test.concurrent("a fault may strike during start-up, and an operator that exits over it is started again", async () => {
  const operator = defineOperator({
    name: "seeder",
    setup(manager) {
      manager.add(
        async ({ client, operator: { namespace } }) => {
          await client.apply(ConfigMap, { metadata: { namespace, name: "seed" }, data: { a: "b" } });
        },
        { permissions: [{ kind: ConfigMap, verbs: ["create", "patch"] }] },
      );
    },
  });
  const { passed } = await explore(operator, () => {}, quietly);
  expect(passed).toEqual([
    ...["crash before", "crash after", "lost reply to"].map((sort) => `${sort} apply configmaps seed #1`),
    ...["restore", "live restore", "live restore with stale configmaps", "stripped labels on configmaps"].map(
      (what) => `${what} at the end`,
    ),
  ]);
});

test.concurrent("a reconcile that fails for good after a fault is reported, though every object is right", async () => {
  const once = controller("once")
    .for(Note)
    .reconcile(async (_note, ctx) => {
      if (await ctx.recall("sent")) return;
      if (await ctx.recall("sending")) throw new Error("a message is half sent");
      await ctx.remember("sending", true);
      await ctx.remember("sent", true);
    });
  const operator = defineOperator({ name: "sender", installs: [Note], setup: (manager) => manager.add(once) });
  const only = (fault: string) => /^crash after patch .* #1$/.test(fault);
  await expect(explore(operator, writeNote, { ...quietly, only })).rejects.toThrow(
    /does not come to rest\.\s+Still failing:?\s+once \S+\/a: a message is half sent/,
  );
});

test.concurrent("a spent budget leaves the faults untried", async () => {
  const { passed, untried } = await explore(notes, writeNote, { ...quietly, budget: "1ms" });
  expect(passed).toEqual([]);
  expect(untried).toContain("crash after apply configmaps a #1");
});

test.concurrent("a replay that does not happen is an error, which lists those that can", async () => {
  await expect(explore(notes, writeNote, { ...quietly, only: "crash after delete pods p #1" })).rejects.toThrow(
    /did not happen[^]*crash after apply configmaps a #1/,
  );
});

test.concurrent("a scenario that fails by itself is not blamed on a fault", async () => {
  await expect(explore(notes, (t) => t.get(Note, "none"), quietly)).rejects.toMatchObject({
    fault: undefined,
    message: expect.stringContaining("The scenario failed with no fault: Note"),
  });
});

test("wrong options are refused before anything runs", async () => {
  await expect(explore(notes, writeNote, { only: "crash" })).rejects.toThrow("names no fault");
  await expect(explore(notes, writeNote, { sample: -1 })).rejects.toThrow("sample");
  await expect(explore(notes, undefined as never)).rejects.toThrow("needs a scenario");
  await expect(explore(notes, writeNote, { compare: false })).rejects.toThrow("give `atEnd` or `invariants`");
  await expect(explore(notes, writeNote, { invariants: (() => true) as never })).rejects.toThrow("functions by name");
});

test.concurrent("what storage migration writes to the operator's CRD is no write, fault or difference", async () => {
  const spec = z.object({ text: z.string() });
  const Memo = defineKind({ group, version: "v1", kind: "Memo", spec, versions: { v2: { spec, served: false } } });
  const name = uniqueName("memos");
  const operator = defineOperator({ name, installs: [Memo], setup() {} });
  const crd = { name: `memos.${group}` };
  const { passed, untried } = await explore(
    operator,
    async (t) => {
      await t.create(Memo, { metadata: { name: "a" }, spec: { text: "x" } });
      const migrated = async () => migrationPending((await t.client.get(CustomResourceDefinition, crd))!) === undefined;
      await t.eventually(migrated);
      expect(t.writes).toEqual([]);
      // Another test's change has the migration begin again, and ends each run with another CRD.
      await using other = await connect({ kubeconfig: t.controlPlane.kubeconfig, env: {} });
      await other.patch(CustomResourceDefinition, crd, {
        merge: { spec: { names: { shortNames: [uniqueName("m")] } } },
      });
    },
    { ...quietly, clusterWide: true, only: "restore at the end" },
  );
  expect(passed).toEqual(["restore at the end"]);
  expect(untried.filter((fault) => fault.includes("/status"))).toEqual([]);
});
