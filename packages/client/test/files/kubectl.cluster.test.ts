import { execFileSync } from "node:child_process";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { resolveBinaries } from "@keelson/controlplane";
import { rounds } from "@keelson/controlplane/test/support";
import { parseManifests } from "../../src/index.ts";

const { kubectl } = await resolveBinaries(["kubectl"]);
const head = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a, labels: {a: b}}\n";

function expectAsKubectl(body: string) {
  const args = ["--kubeconfig=/dev/null", "label", "--local", "--overwrite", "-f-", "-ojson", "a=b"];
  const theirs: unknown = JSON.parse(execFileSync(kubectl, args, { input: head + body, encoding: "utf8" }));
  expect(parseManifests(head + body, "f")).toEqual([theirs]);
}

test("keys, merges and tags are read as kubectl reads them", () => {
  expectAsKubectl(`
repeated: {app: one, b: {p: 1}, app: two, b: {q: 2}}
keys: {on: 1, 010: 2, 1.10: 3, 0x1f: 4, "no": 5, __proto__: 6}
first: &first {p: 1, q: 1}
second: &second {p: 2, r: 2}
merges:
- {<<: *first, p: 0}
- {p: 0, <<: *first}
- {<<: [*first, *second]}
- {<<: *first, <<: *second}
- {"<<": *first}
tags: [!!binary aGk=, !mine 1, ! 1, !!float 1, !!int "3", !!str on, !!timestamp 2001-01-01]
empty: {a, b: , c: ~}
folded: "a
  b"
`);
});

test("any unquoted scalar is read as kubectl reads it", async () => {
  const unit = fc.constantFrom(..."0 0 1 7 8 9 _ . . e E + - x o b f : y n on Off NO null".split(" "));
  const scalars = await fc.sample(fc.string({ unit, minLength: 1, maxLength: 5 }), {
    seed: 1,
    numRuns: rounds(3000, 30_000),
  });
  // The first two are not scalars. Go also takes a sign after 0b, by accident.
  const usable = scalars.filter((text) => !/^-$|:$|^0_*b_*[+-]/.test(text));
  expectAsKubectl(`values:\n${usable.map((text) => `- ${text}\n`).join("")}`);
});
