import { expect, test } from "vitest";
import { manualClock } from "@keelson/api/test/manual-clock";
import { Manager } from "@keelson/manager";
import { observeCensus } from "../../src/observe/census-metrics.ts";
import { conditionsIn, summarize } from "../../src/observe/census.ts";
import { ChangedFields } from "../../src/observe/changed-fields.ts";
import { ReconcileHistory } from "../../src/observe/history.ts";
import { controllerMetrics } from "../../src/observe/metrics.ts";

const [created, changed] = ["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"];
const objectWith = (conditions: unknown, metadata = {}): any => ({
  metadata: { namespace: "web", name: "blog", creationTimestamp: created, ...metadata },
  status: { conditions },
});
const ready = (status: string, reason = "Why") => ({ type: "Ready", status, reason, lastTransitionTime: changed });
const rules = () => ({ condition: "Ready", finalizers: ["ours"], where: undefined, history: new ReconcileHistory() });
const newMetrics = () => new Manager({ name: "test", env: {} }).metrics;

test.each([
  [objectWith([ready("True")]), "ready", undefined],
  [objectWith([ready("Unknown")]), "waiting", changed],
  [objectWith([ready("False", "ReconcileError")]), "failing", changed],
  [objectWith([ready("False"), { type: "Stalled", status: "True", reason: "Why" }]), "stalled", changed],
  [objectWith([ready("False"), { type: "Stalled", status: "True", reason: "AnotherControllers" }]), "waiting", changed],
  [objectWith([{ ...ready("False"), lastTransitionTime: "soon" }]), "waiting", created],
  [objectWith([null, 1, { type: "Ready", message: {} }]), "pending", created],
  [objectWith("none"), "pending", created],
  [objectWith([ready("False")], { annotations: { "keelson.dev/paused": "true" } }), "paused", undefined],
  [objectWith([ready("True")], { deletionTimestamp: changed, finalizers: ["ours"] }), "deleting", changed],
  [objectWith([ready("True")], { deletionTimestamp: changed, finalizers: ["theirs"] }), undefined, undefined],
])("case %#: an object stands as its conditions and marks say", (object, state, since) => {
  const summary = summarize(rules(), object);
  expect([summary?.state, summary?.since]).toEqual([state, since && Date.parse(since)]);
});

test("a controller that sets conditions itself is judged by Ready, where there is one", () => {
  const objects = [objectWith([ready("False")]), objectWith([])];
  expect(objects.map((each) => summarize({ ...rules(), optional: true }, each)!.state)).toEqual(["waiting", "ready"]);
});

test("a run that failed counts even if the condition could not be changed", () => {
  const given = rules();
  given.history.unsettled.set("web/blog", { result: "failed", reason: "ReconcileError", since: 5 });
  expect(summarize(given, objectWith([ready("True")]))).toMatchObject({ state: "failing", since: 5 });
});

test("reasons that differ for each object make a bounded number of series, which go with their objects", async () => {
  const [metrics, clock] = [newMetrics(), manualClock()];
  let objects = Array.from({ length: 3000 }, (_, at) =>
    objectWith([{ type: `Extra${at}`, status: `Odd${at}` }, ready("False", `Why"\n${at}`)]),
  );
  const each = () =>
    objects.map((object) => ({ summary: summarize(rules(), object)!, conditions: conditionsIn(object) }));
  const close = observeCensus({ metrics, clock, signal: new AbortController().signal, name: "c" }, "Ready", each);
  const lines = async () =>
    (await metrics.registry.metrics()).split("\n").filter((line) => line.startsWith("keelson_o"));
  const scraped = await lines();
  expect(scraped.filter((line) => line.startsWith("keelson_object_conditions"))).toHaveLength(202);
  expect(scraped).toEqual(
    expect.arrayContaining([
      'keelson_objects{controller="c",state="waiting"} 3000',
      String.raw`keelson_object_conditions{controller="c",condition="Ready",status="False",reason="Why\"\n0"} 1`,
      'keelson_object_conditions{controller="c",condition="Ready",status="False",reason="other"} 2900',
      'keelson_object_conditions{controller="c",condition="other",status="Unknown",reason="other"} 2900',
    ]),
  );
  objects = [];
  expect((await lines()).filter((line) => !line.endsWith(" 0"))).toEqual([]);
  close();
  expect(await lines()).toEqual([]);
});

test("steps' names make a bounded number of series", async () => {
  const metrics = newMetrics();
  const load = { normal: 0, low: 0, workers: 1, slow: 0, stuck: 0, ages: [] };
  const own = controllerMetrics(metrics, "c", () => load);
  for (let at = 0; at < 80; at++)
    own.observeStep({ name: `make ${at}`, reads: false, at: 0, seconds: 1, result: "done" });
  const counts = async () => (await metrics.registry.metrics()).match(/^keelson_step_duration_seconds_count.*/gm);
  expect(await counts()).toHaveLength(51);
  expect((await counts())!.at(-1)).toMatch(/step="other".* 30$/);
  own.close();
  expect(await counts()).toBeNull();
});

test("the runs of an unready object outlast those of thousands that are done", () => {
  const history = new ReconcileHistory();
  const run = { key: "", cause: "", startedAt: "", seconds: 0, reads: [], writes: [] };
  for (let at = 0; at < 30; at++) history.record("/late", { ...run, result: "waiting" });
  for (let at = 0; at < 5000; at++) history.record(`/${at}`, { ...run, result: "done" });
  expect(["/late", "/4000", "/4001"].map((key) => history.all(key).length)).toEqual([20, 0, 1]);
});

test("a flood of writes is not compared, but for the key that someone looks at", () => {
  const fields = new ChangedFields(manualClock());
  const compare = (key: string) => fields.of(key, objectWith([ready("False")]), objectWith([ready("True")]), true);
  expect(Array.from({ length: 1000 }, () => compare("/a")).filter(Boolean)).toHaveLength(200);
  fields.watch("/b");
  expect([compare("/a"), compare("/b")]).toEqual([undefined, ["status.conditions[0].status"]]);
});
