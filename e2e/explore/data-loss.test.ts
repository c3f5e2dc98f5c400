import { ConfigMap } from "keelson/kinds";
import { explore, ExplorationError, markRolledOut } from "keelson/testing";
import type { Harness } from "keelson/testing";
import { describe, expect, test } from "vitest";
import siteOperator from "../../examples/site/src/operator.ts";
import { Site } from "../../examples/site/src/site.ts";
import { atRest } from "../support/faults.ts";
import * as flawed from "../fixtures/flawed/data-loss.ts";

const pairs = { ...flawed };
const quietly = { onProgress() {} };
const newPassword = /^Secret login: data.password is \(hidden \w+\), but \(hidden \w+\) before$/;

const findings = [
  ["passwordInStatus", "restore at the end", newPassword],
  ["nameFromUid", "restore at the end", /^ConfigMap data-\(uid of Task a\): 2, but 1 before$/],
  ["cleanSlate", "restore at the end", /^ConfigMap data was deleted and made again$/],
  ["ownCollector", "live restore at the end", /^Secret login was deleted and made again$/],
  ["eagerFinalizer", "orphaning delete of tasks.flawed.e2e.keelson.dev at the end", /^ConfigMap data was deleted$/],
  ["unguardedWrite", "live restore with stale configmaps at the end", /^ConfigMap identity: data.id is ".*" before$/],
  ["foundByLabel", "stripped labels on secrets at the end", /^Secret login-\w+: 1, but none before$/],
] as const;

async function publish(t: Harness) {
  await t.create(ConfigMap, { metadata: { name: "pages" }, data: { "index.html": "one" } });
  await t.create(Site, { metadata: { name: "blog" }, spec: { image: "nginx:1.27", pages: "pages" } });
  await t.settled();
  await t.patch(ConfigMap, "pages", { data: { "index.html": "two" } });
  await t.settled();
  await markRolledOut(t.client, t.key("blog"));
}

describe("explore", { concurrent: true }, () => {
  test.for(findings)("finds the loss in %s, and passes it once mended", async ([name, fault, difference]) => {
    const { wrong, right, scenario } = pairs[name];
    const only = (each: string) => each === fault || atRest(each);
    const error = await explore(wrong, scenario, { ...quietly, only: fault }).catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(ExplorationError);
    const differences = expect.arrayContaining([expect.stringMatching(difference)]);
    expect(error, String(error)).toMatchObject({ fault, differences });

    const { passed, missed } = await explore(right, scenario, { ...quietly, only });
    expect(missed).toEqual([]);
    expect(passed).toContain(fault);
  });

  test("does not blame an operator for what a restore or its finalizer rightly changes", async () => {
    const { operator, scenario, options } = flawed.blameless;
    const only = (fault: string) => /^(live restore at|orphaning)/.test(fault) || atRest(fault);
    const { passed, missed } = await explore(operator, scenario, { ...options, ...quietly, only });
    expect(missed).toEqual([]);
    expect(passed).toHaveLength(9);
  });

  test("finds no loss in the site operator", { concurrent: false }, async () => {
    const { passed, missed } = await explore(siteOperator, publish, { ...quietly, only: atRest });
    expect(missed).toEqual([]);
    expect(passed.length).toBeGreaterThanOrEqual(10);
  });
});
