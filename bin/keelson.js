#!/usr/bin/env node
import { tooOld } from "./node-version.js";

if (tooOld) {
  console.error(tooOld);
  process.exitCode = 1;
} else {
  // No top-level await, which the oldest versions cannot parse.
  void import("../dist/cli/src/main.js").then(async ({ main }) => {
    process.exitCode = await main(process.argv.slice(2));
  });
}
