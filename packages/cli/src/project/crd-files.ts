import { createReadStream, existsSync, statSync } from "node:fs";
import type { KubeInput } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { manifestFiles, parseManifests, readManifestText } from "@keelson/client";

/** A CRD, and where it was found. */
export interface Found {
  readonly crd: KubeInput;
  readonly source: string;
}

const declaresCrd = /kind\W+CustomResourceDefinition/;

/** The CRDs in files, folders and `-`, which is standard input. Throws if there are none. */
export async function crdsInFiles(paths: readonly string[]): Promise<Found[]> {
  const found: Found[] = [];
  for (const path of paths) {
    if (path === "-") found.push(...crdsIn(await readManifestText(process.stdin, "Standard input"), "Standard input"));
    else if (!existsSync(path)) throw new Error(`There is no ${path}.`);
    else if (statSync(path).isDirectory()) found.push(...(await fromFolder(path)));
    else found.push(...crdsIn(await readManifestText(createReadStream(path), path), path));
  }
  if (found.length === 0)
    throw new Error(
      `There is no CustomResourceDefinition in ${paths.map((path) => (path === "-" ? "standard input" : path)).join(", ")}.`,
    );
  return withoutPatches(found);
}

/** A folder also holds YAML that is no manifest, such as a chart's values. */
async function fromFolder(folder: string): Promise<Found[]> {
  const found: Found[] = [];
  for await (const file of manifestFiles(folder, true)) {
    const text = await readManifestText(createReadStream(file), file);
    if (declaresCrd.test(text)) found.push(...crdsIn(text, file));
  }
  return found;
}

function crdsIn(text: string, source: string): Found[] {
  return parseManifests(text, source)
    .filter(({ kind }) => kind === CustomResourceDefinition.kind)
    .map((crd) => ({ crd, source }));
}

/** A kustomize patch, such as kubebuilder's for a conversion webhook, looks like part of the CRD that it names. */
function withoutPatches(found: readonly Found[]): Found[] {
  const isWhole = ({ crd }: Found): boolean => {
    const { group, names } = (crd as { spec?: { group?: unknown; names?: unknown } }).spec ?? {};
    return Boolean(group && names);
  };
  const whole = new Set(found.filter(isWhole).map(({ crd }) => crd.metadata?.name));
  return found.filter((each) => {
    const name = each.crd.metadata?.name;
    if (isWhole(each) || !whole.has(name)) return true;
    console.error(`Skipped ${each.source}, a patch of ${name}. To apply it, give what kubectl kustomize prints.`);
    return false;
  });
}
