// `keelson manifests --format helm` and `olm`.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readManifests } from "@keelson/client";
import type { BundleOptions, PackageFiles } from "@keelson/manifests";
import { readManifest } from "../build/packages.ts";
import type { Files } from "../project/generated-files.ts";
import { generate } from "../project/project.ts";

/** The chart or the bundle of the project in `directory`, described as its package.json describes it. */
export async function packageOf(directory: string, format: "helm" | "olm", options: BundleOptions): Promise<Files> {
  const { description, author } = readManifest(join(directory, "package.json"));
  const samples = join(directory, "samples");
  const described: BundleOptions = {
    ...options,
    description: description || undefined,
    provider: (typeof author === "string" ? author.replace(/\s*[<(].*/, "") : author?.name) || undefined,
    samples: format === "olm" && existsSync(samples) ? await readManifests(samples) : [],
  };
  const files = await generate<PackageFiles>(directory, format === "helm" ? "helmChart" : "olmBundle", described);
  return new Map(Object.entries(files));
}
