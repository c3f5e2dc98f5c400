// Holds the tables of docs/reference.md to the code, in both directions.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { kubebuilderFlags } from "../../packages/manager/src/config/kubebuilder-flags.ts";
import { standardFlags } from "../../packages/manager/src/config/options.ts";

const root = join(import.meta.dirname, "../..");
const read = (path: string): string => readFileSync(join(root, path), "utf8");
const reference = read("docs/reference.md");
const runtime = globSync("packages/{client,cache,manager,builder,webhook}/src/**/*.ts", { cwd: root }).map(read);

function namesIn(texts: string[], pattern: RegExp): string[] {
  return texts.flatMap((text) => Array.from(text.matchAll(pattern), (match) => match[1]!));
}

/** The names in the first column of a section's tables. */
function listedUnder(heading: string): string[] {
  const section = reference.split(/^## /m).find((each) => each.startsWith(`${heading}\n`))!;
  return namesIn(namesIn([section], /^\|([^|]*)\|/gm), /`([^`]+)`/g).toSorted();
}

test("the reference lists each flag of an operator once, and no other", () => {
  const ofRunnables = namesIn(runtime, /^ +"([a-z-]+)": \{\s+description: /gm);
  const flags = ["help", "config", ...[...standardFlags, ...kubebuilderFlags].map(({ name }) => name), ...ofRunnables];
  expect(listedUnder("Flags")).toEqual(flags.map((name) => `--${name}`).toSorted());
});

test("the reference lists each metric once, and no other", () => {
  const metric =
    /"((?:keelson|controller_runtime|workqueue|rest_client|leader_election|certwatcher|process|nodejs)_\w+)"/g;
  expect(listedUnder("Metrics")).toEqual([...new Set(namesIn(runtime, metric))].toSorted());
});
