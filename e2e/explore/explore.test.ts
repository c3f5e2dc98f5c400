import { findCondition } from "keelson";
import { ConfigMap } from "keelson/kinds";
import { explore, ExplorationError, markRolledOut } from "keelson/testing";
import type { Harness } from "keelson/testing";
import { describe, expect, test } from "vitest";
import siteOperator from "../../examples/site/src/operator.ts";
import { Site } from "../../examples/site/src/site.ts";
import { inFlight } from "../support/faults.ts";
import * as flawed from "../fixtures/flawed/operators.ts";

const pairs = { ...flawed };
const quietly = { onProgress() {} };

const findings = [
  [
    "generatedName",
    "crash before patch tasks.flawed.e2e.keelson.dev/status a #1",
    "ConfigMap output-*: 2, but 1 without the fault",
  ],
  ["earlyFlag", "crash before apply configmaps output #1", "ConfigMap output: none, but 1 without the fault"],
  [
    "noFinalizer",
    "down during delete tasks.flawed.e2e.keelson.dev a #1",
    'state: buckets[] is "a", but absent without the fault',
  ],
  [
    "deleteByName",
    // Whether a run falls between the held events depends on how they arrive, so either fault may be the first.
    expect.stringMatching(/^stale configmaps from (create|delete) configmaps notes #1$/),
    "ConfigMap notes: none, but 1 without the fault",
  ],
  [
    "passingState",
    "unseen state after patch tasks.flawed.e2e.keelson.dev a #1",
    "ConfigMap archive: none, but 1 without the fault",
  ],
  ["restlessTimestamp", undefined, expect.stringMatching(/^Task a: status.checkedAt is "20.*", but "20.*" before$/)],
] as const;

async function publish(t: Harness) {
  await t.create(Site, { metadata: { name: "blog" }, spec: { image: "nginx:1.27", pages: "pages" } });
  await t.settled();
  await t.create(ConfigMap, { metadata: { name: "pages" }, data: { "index.html": "one" } });
  await t.settled();
  await t.patch(ConfigMap, "pages", { data: { "index.html": "two" } });
  await t.patch(Site, "blog", { spec: { expose: false } });
  await t.settled();
  await markRolledOut(t.client, t.key("blog"));
  await t.settled();
  expect(findCondition((await t.get(Site, "blog")).status?.conditions, "Ready")?.status).toBe("True");
}

// A run mostly waits for the API server, so they overlap well.
describe("explore", { concurrent: true }, () => {
  test("passes the site operator", async () => {
    const { passed } = await explore(siteOperator, publish, { ...quietly, only: inFlight });
    expect(passed.length).toBeGreaterThanOrEqual(30);
  });

  test.for(findings)("finds the bug in %s, and passes it once mended", async ([name, fault, difference]) => {
    const { wrong, right, scenario, options } = pairs[name];
    const error = await explore(wrong, scenario, { ...options, ...quietly }).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(ExplorationError);
    expect(error, String(error)).toMatchObject({ fault, differences: [difference] });
    const found = (error as ExplorationError).fault;
    if (found) expect(String(error)).toContain(`only: "${found}"`);

    const { passed, missed, untried } = await explore(right, scenario, { ...options, ...quietly });
    expect({ missed, untried }).toEqual({ missed: [], untried: [] });
    expect(passed).toEqual(expect.arrayContaining([found ?? expect.stringContaining("crash")]));
  });

  test("replays one fault by its name", async () => {
    const { wrong, scenario } = pairs.earlyFlag;
    const only = "crash after patch tasks.flawed.e2e.keelson.dev/status a #1";
    await expect(explore(wrong, scenario, { ...quietly, only })).rejects.toMatchObject({ fault: only });
  });
});
