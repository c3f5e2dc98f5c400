import { expect, test } from "vitest";
import { findCondition, rolledOut } from "@keelson/api";
import { Deployment, Job, Pod } from "@keelson/api/kinds";
import { defineOperator } from "@keelson/manager";
import { markJobComplete, markJobFailed, markPodReady, markRolledOut, startOperator } from "../../src/index.ts";

const idle = defineOperator({ name: "idle", setup() {} });
const podSpec = (image = "web:1") => ({ containers: [{ name: "main", image }] });
const labels = { app: "web" };
const web = {
  metadata: { name: "web" },
  spec: { replicas: 2, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: podSpec() } },
};

test("a Deployment is rolled out through its Pods, also after an update", async () => {
  await using t = await startOperator(idle);
  const [first] = await Promise.all([markRolledOut(t.client, t.key("web")), t.create(Deployment, web)]);
  expect(first.status?.availableReplicas).toBe(2);
  await t.patch(Deployment, "web", { spec: { template: { spec: podSpec("web:2") } } });
  expect((await markRolledOut(t.client, t.key("web"))).status).toMatchObject({
    observedGeneration: 2,
    updatedReplicas: 2,
  });
  await expect(markRolledOut(t.client, t.key("none"), { timeout: 20 })).rejects.toThrow(
    `Deployment ${t.namespace}/none`,
  );
});

test("with the kubelet option, settled waits for the rollout", async () => {
  await using t = await startOperator(idle, { kubelet: true });
  await t.create(Deployment, web);
  await t.settled();
  expect(rolledOut(await t.get(Deployment, "web"))).toBe(true);
});

test("a Pod can be made ready and unready, and a Job can end either way", async () => {
  await using t = await startOperator(idle);
  await t.create(Pod, { metadata: { name: "p" }, spec: podSpec() });
  for (const ready of [true, false]) {
    const { status } = await markPodReady(t.client, t.key("p"), { ready });
    expect([status?.phase, findCondition(status?.conditions, "Ready")?.status]).toEqual([
      "Running",
      ready ? "True" : "False",
    ]);
  }
  for (const [name, mark, type] of [
    ["good", markJobComplete, "Complete"],
    ["bad", markJobFailed, "Failed"],
  ] as const) {
    await t.create(Job, { metadata: { name }, spec: { template: { spec: { ...podSpec(), restartPolicy: "Never" } } } });
    expect(findCondition((await mark(t.client, t.key(name))).status?.conditions, type)?.status).toBe("True");
  }
});
