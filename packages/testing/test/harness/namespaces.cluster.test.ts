// An operator that makes namespaces and binds a built-in role in them fails here as it would in a real cluster.
import { expect, test } from "vitest";
import { defineKind, findCondition } from "@keelson/api";
import { ClusterRole, Namespace, Role, RoleBinding } from "@keelson/api/kinds";
import { controller } from "@keelson/builder";
import { uniqueName } from "@keelson/controlplane/test/support";
import { defineOperator } from "@keelson/manager";
import { startOperator } from "../../src/index.ts";

/** Creates one Team, which wants a namespace in which ada may edit, and gives what came of it. */
async function outcome({ clusterWide = true, binds = ["edit"], withRole = false }) {
  const name = uniqueName();
  const Team = defineKind({ group: `${name}.keelson.dev`, version: "v1", kind: "Team", scope: "Cluster" });
  const teams = controller("team")
    .for(Team)
    .owns([Namespace, Role, RoleBinding])
    .permit({ kind: ClusterRole, verbs: ["bind"], names: binds })
    .reports("Ready")
    .reconcile(async (_team, ctx) => {
      const metadata = { namespace: name, name: "members" };
      await ctx.apply(Namespace, { metadata: { name } });
      if (withRole)
        await ctx.apply(Role, { metadata, rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }] });
      await ctx.apply(RoleBinding, {
        metadata,
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "edit" },
        subjects: [{ kind: "User", name: "ada" }],
      });
    });
  const operator = defineOperator({ name, installs: [Team], setup: (manager) => manager.add(teams) });
  await using t = await startOperator(operator, { clusterWide });
  await t.create(Team, { metadata: { name } });
  const ready = async () => findCondition((await t.get(Team, name)).status?.conditions, "Ready");
  await t.eventually(async () => (await ready()) !== undefined);
  await t.settled();
  return { ...(await ready()), logs: JSON.stringify(t.logs) };
}

test("binding edit takes the verb bind, and the refusal says so in a few lines", async () => {
  const { status, message } = await outcome({ binds: ["view"] });
  expect(status).toBe("False");
  expect(message).toMatch(/^[^\n]* not currently held\. Grant the verb "bind" on the role/);
  expect(await outcome({})).toMatchObject({ status: "True" });
});

test("a refused Role names the rights that the operator lacks", async () => {
  const { message } = await outcome({ withRole: true });
  expect(message).toMatch(/Resources:\["pods"\].*Grant those rights/);
});

test("a child outside the watched namespace leads to clusterWide", async () => {
  const { message, logs } = await outcome({ clusterWide: false });
  expect(message).toContain("since it does not watch that namespace");
  expect(logs).toContain("clusterWide: true");
});
