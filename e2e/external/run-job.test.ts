import { expect, test } from "vitest";
import { Job } from "keelson/kinds";
import { markJobComplete, markJobFailed } from "keelson/testing";
import { controller, runJob } from "keelson";
import { erase, recreate } from "../../packages/builder/test/past.ts";
import { rig, Widget } from "../../packages/builder/test/rig.ts";

async function migrations(ttlSecondsAfterFinished?: number) {
  const t = await rig();
  const runnable = controller("migrations")
    .for(Widget)
    .owns(Job)
    .reports("Ready")
    .reconcile(({ spec }, ctx) => {
      const template = { spec: { restartPolicy: "Never" as const, containers: [{ name: "m", image: spec.value }] } };
      return runJob(ctx, { metadata: { name: "m".repeat(70) }, spec: { template, ttlSecondsAfterFinished } });
    });
  const jobs = async () => (await t.admin.list(Job, { namespace: t.namespace })).items;
  await t.widget("w", { value: "v1" });
  await t.start(runnable);
  /** Does something, and gives the owner's reason and the images of the Jobs. */
  const after = async (action?: (job: Job) => unknown) => {
    await action?.((await jobs())[0]!);
    await t.settled();
    return [
      (await t.condition("w"))!.reason,
      ...(await jobs()).map(({ spec }) => spec.template.spec!.containers[0]!.image),
    ];
  };
  const complete = ({ metadata }: Job) => markJobComplete(t.admin, metadata);
  const image = (value: string) => () => t.edit(Widget, "w", { spec: { value } });
  return { ...t, runnable, after, complete, image };
}

test("a Job runs once for each input, one at a time, and again only if it failed and is deleted", async () => {
  const t = await migrations();
  const remove = (job: Job) => erase(t.admin, Job, job);
  expect(await t.after(t.image("v2"))).toEqual(["JobRunning", "v1"]);
  expect(await t.after(t.complete)).toEqual(["JobRunning", "v2"]);
  expect(await t.after(({ metadata }) => markJobFailed(t.admin, metadata))).toEqual(["JobFailed", "v2"]);
  expect(await t.after(remove)).toEqual(["JobRunning", "v2"]);
  expect(await t.after(t.complete)).toEqual(["Reconciled", "v2"]);
  expect(await t.after(remove)).toEqual(["Reconciled"]);
  expect(await t.after(t.image("v1"))).toEqual(["Reconciled"]);

  const widget = (await t.get(Widget, "w"))!;
  await erase(t.admin, Widget, widget);
  expect(await t.after(() => recreate(t.admin, Widget, widget))).toEqual(["Reconciled"]);
});

test("a Job with a time to live goes only once its success is on record", async () => {
  const t = await migrations(0);
  const [job] = (await t.admin.list(Job, { namespace: t.namespace })).items;
  expect(job!.spec.ttlSecondsAfterFinished).toBeUndefined();
  await t.stop();
  await t.complete(job!);
  expect(await t.after(() => t.start(t.runnable))).toEqual(["Reconciled"]);
});
