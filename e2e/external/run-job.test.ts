import { controller, defineKind, defineOperator, findCondition, runJob, z } from "keelson";
import { Job } from "keelson/kinds";
import { markJobComplete, markJobFailed, startOperator } from "keelson/testing";
import { expect, onTestFinished, test } from "vitest";

const Schema = defineKind({
  group: "external.keelson.dev",
  version: "v1",
  kind: "Schema",
  spec: z.object({ image: z.string(), ttl: z.int().optional() }),
});

const migrations = controller("migrations")
  .for(Schema)
  .owns(Job)
  .reports("Ready")
  .reconcile(({ spec: { image, ttl } }, ctx) => {
    const template = { spec: { restartPolicy: "Never" as const, containers: [{ name: "m", image }] } };
    return runJob(ctx, { metadata: { name: "m".repeat(70) }, spec: { template, ttlSecondsAfterFinished: ttl } });
  });

async function start(ttl?: number) {
  const t = await startOperator(
    defineOperator({ name: "migrations", installs: [Schema], setup: (manager) => void manager.add(migrations) }),
  );
  onTestFinished(() => t.stop());
  await t.create(Schema, { metadata: { name: "a" }, spec: { image: "v1", ttl } });
  await t.settled();
  /** Does something, and gives the owner's reason and the images of the Jobs. */
  const after = async (action: (job: Job) => unknown) => {
    await action((await t.list(Job))[0]!);
    await t.settled();
    const { reason } = findCondition((await t.get(Schema, "a")).status?.conditions, "Ready")!;
    return [reason, ...(await t.list(Job)).map(({ spec }) => spec.template.spec!.containers[0]!.image)];
  };
  return { t, after, complete: ({ metadata }: Job) => markJobComplete(t.client, metadata) };
}

test("a Job runs once for each input, one at a time, and again only if it failed and is deleted", async () => {
  const { t, after, complete } = await start();
  const image = (value: string) => () => t.patch(Schema, "a", { spec: { image: value } });
  const remove = ({ metadata }: Job) => t.client.delete(Job, metadata, { propagationPolicy: "Background" });
  expect(await after(image("v2"))).toEqual(["JobRunning", "v1"]);
  expect(await after(complete)).toEqual(["JobRunning", "v2"]);
  expect(await after(({ metadata }) => markJobFailed(t.client, metadata))).toEqual(["JobFailed", "v2"]);
  expect(await after(remove)).toEqual(["JobRunning", "v2"]);
  expect(await after(complete)).toEqual(["Reconciled", "v2"]);
  expect(await after(remove)).toEqual(["Reconciled"]);
  expect(await after(image("v1"))).toEqual(["Reconciled"]);
  expect(await after(async () => t.restore(await t.backup()))).toEqual(["Reconciled"]);
});

test("a Job with a time to live goes only once its success is on record", async () => {
  const { t, after, complete } = await start(600);
  expect((await t.list(Job))[0]!.spec.ttlSecondsAfterFinished).toBeUndefined();
  expect(await after(complete)).toEqual(["Reconciled", "v1"]);
  expect(await after(() => t.clock.advance("11m"))).toEqual(["Reconciled"]);
});
