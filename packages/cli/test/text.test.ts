import { expect, test } from "vitest";
import { shellWord, suggestion } from "../src/command.ts";
import { progressReporter } from "../src/dev/progress.ts";
import { formatObject, formatOperator } from "../src/explain/format.ts";

test("a typo gets the nearest name, and nonsense gets none", () => {
  const near = (typed: string) => suggestion(typed, ["init", "import", "manifests", "dev"]);
  expect(["inti", "mani", "Manifest", "dve", "zebra"].map(near)).toEqual([
    ...["init", "manifests", "manifests", "dev"].map((name) => ` Did you mean ${name}?`),
    "",
  ]);
});

test("a path in a printed command stays one word", () => {
  expect(["a/b.yaml", "it's $HOME"].map(shellWord)).toEqual(["a/b.yaml", `'it'\\''s $HOME'`]);
});

test("a download shows a line for every tenth where there is no terminal", () => {
  const lines: string[] = [];
  const report = progressReporter({ write: (text) => lines.push(text) });
  for (let bytes = 0; bytes <= 50e6; bytes += 1e5) report({ name: "etcd", from: "there", bytes, totalBytes: 50e6 });
  expect(lines).toHaveLength(11);
  expect([lines[0], lines[10]]).toEqual(["keelson: fetching etcd from there\n", "keelson: etcd: 50 MB (100%)\n"]);
});

const run = {
  key: "web/blog",
  cause: "ConfigMap web/pages changed",
  startedAt: "2030-01-01T00:00:00.000Z",
  seconds: 0.012,
  reads: ["ConfigMap web/pages", "Secret web/tls"],
  writes: [],
  result: "failed",
  message: "bad\u001b[2J\nline",
};
const answer = (report: unknown) => ({
  operator: "shop",
  state: "running" as const,
  leading: true,
  runnables: [{ name: "site", state: "running" as const, leader: true, waitingFor: [], report }],
  gates: [],
  watches: [],
});

test("an object's report says why, what and when, without control characters", () => {
  expect(
    formatObject(
      answer({ type: "object", key: "web/blog", next: "2030-01-01T00:00:05.000Z", failures: 2, runs: [run] }),
    ),
  ).toBe(
    `Controller site: web/blog runs again at 2030-01-01T00:00:05.000Z, or on a change (failures in a row: 2)

Ran at 2030-01-01T00:00:00.000Z, for 12 ms
  because  ConfigMap web/pages changed
  read     ConfigMap web/pages
           Secret web/tls
  wrote    nothing
  ended    failed: bad [2J line`,
  );
});

test("an operator's report names the fields that a fight flips", () => {
  const fights = [{ object: "Deployment web/blog", fields: ["spec.replicas"] }];
  const text = formatOperator(
    answer({ type: "controller", workers: 4, running: 1, queued: 2, delayed: 3, fights, runs: [] }),
  );
  expect(text).toContain("site  1 of 4 workers busy  2 queued  3 on a timer");
  expect(text).toContain("Rewritten again and again\n  site  Deployment web/blog  spec.replicas");
});
