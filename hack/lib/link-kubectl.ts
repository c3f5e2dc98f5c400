// usage: node link-kubectl.ts DIRECTORY. Links a kubectl into it, so that only that program joins PATH.
import { mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { resolveBinaries } from "../../packages/controlplane/src/index.ts";
import { announce } from "./progress.ts";

try {
  const directory = process.argv[2]!;
  const { kubectl } = await resolveBinaries(["kubectl"], { onProgress: announce });
  const draft = join(directory, `kubectl.${process.pid}`);
  mkdirSync(directory, { recursive: true });
  symlinkSync(kubectl, draft);
  renameSync(draft, join(directory, "kubectl"));
} catch (error) {
  console.error(`keelson: ${(error as Error).message}`);
  process.exitCode = 1;
}
