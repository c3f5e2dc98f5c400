import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { explore, ExplorationError } from "keelson/testing";
import { describe, expect, test } from "vitest";
import { long, rounds } from "../../packages/controlplane/test/support.ts";
import * as flawed from "../fixtures/flawed/outside.ts";

const pairs = { ...flawed };
const quietly = { onProgress() {} };
const status = "patch tasks.flawed.e2e.keelson.dev/status a #1";
const leak = /^state: keys has 2 values, but 1 without the fault$/;

/** Each bug, with the first fault that shows it. */
const findings = [
  ["lostPassword", "crash before apply secrets login #1", /^Secret login: data.password does not agree with state: /],
  ["idInVariable", `crash before ${status}`, leak],
  ["timeoutAsFailure", 'timeout of step "create" a #1', leak],
  [
    "doneOnFailure",
    'failure of step "create" a #1',
    /has its database" does not hold after patch tasks\S+status a #1$/,
  ],
  [
    "twoPasswords",
    "crash before apply secrets client #1",
    /^Secret client: data.url does not agree with Secret server/,
  ],
  ["generatedTwice", `crash before ${status}`, /^Secret login: data.password was generated 2 times, but once without/],
  ["leakedCreate", `crash before ${status}`, leak],
  ["swallowedFailure", 'failure of step "create" a #1', /^state: keys has 0 values/],
  ["failureAsAbsence", 'failure of step "find" a #2', leak],
  ["gapInRollout", undefined, /has a page" does not hold after delete configmaps running #1$/],
  ["portCounter", "crash before apply configmaps a #1", /^atEnd does not hold$/],
] as const;

describe("explore", { concurrent: true, timeout: rounds(300_000, 1_800_000) }, () => {
  test.for(findings.slice(0, rounds(4, Infinity)))(
    "finds the bug in %s, and passes it once mended",
    async ([name, fault, difference]) => {
      const { wrong, right, scenario, options } = pairs[name];
      const chosen = { ...options, ...quietly, only: long ? undefined : fault };
      const error = await explore(wrong, scenario, chosen).catch((thrown: unknown) => thrown);
      expect(error).toBeInstanceOf(ExplorationError);
      const differences = expect.arrayContaining([expect.stringMatching(difference)]);
      expect(error, String(error)).toMatchObject({ fault, differences });
      if (name === "idInVariable") expect(String(error)).toContain("lost what it had in: ids (outside.ts).");

      const { passed, missed } = await explore(right, scenario, chosen);
      expect(missed).toEqual([]);
      expect(passed).toContain(fault ?? "restore at the end");
    },
  );

  test.runIf(long)("finds what only a variable of the test's own file holds, under node:test", async () => {
    const file = fileURLToPath(new URL("../fixtures/flawed/under-node-test.ts", import.meta.url));
    await expect(promisify(execFile)(process.execPath, ["--test", file])).rejects.toMatchObject({
      stdout: expect.stringMatching(
        /each restart changes something[^]*lost what it had in: made \(under-node-test.ts\)/,
      ),
    });
  });

  test("passes a correct allocator whose objects swap ports, once the test says what must hold", async () => {
    const { right, scenario, options } = pairs.portCounter;
    const swap = { ...quietly, only: 'failure of step "reserve" b #1' };
    if (long) {
      const advice = /data.port is "8000", but "8001" without the fault[^]*compare: false/;
      await expect(explore(right, scenario, swap)).rejects.toThrow(advice);
    }
    expect((await explore(right, scenario, { ...options, ...swap })).passed).toEqual([swap.only]);
  });
});
