import { createReadStream, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { KubeInput } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { connect, manifestFiles, parseManifests, readManifestText } from "@keelson/client";
import { importCrd, importedHeader } from "@keelson/manifests";
import { defineCommand, suggestion, UsageError } from "../command.ts";
import { compare, update } from "../project/generated-files.ts";

/** A CRD, and where it was found. */
interface Found {
  readonly crd: KubeInput;
  readonly source: string;
}

const declaresCrd = /kind\W+CustomResourceDefinition/;

/** `keelson import`. */
export const command = defineCommand({
  usage: "FILE… [FLAG…]\n       keelson import --from-cluster [CRD|GROUP…] [FLAG…]",
  description:
    "Writes a TypeScript module for each CRD, which exports the kind under its own name.\n" +
    "A FILE is YAML or JSON, a folder with such files at any depth, or - for standard input.",
  maxOperands: Infinity,
  flags: {
    out: { value: "DIR", short: "o", help: "Where the modules go (default: src/api)" },
    "from-cluster": { help: "Read the named CRDs and API groups from a cluster; without any, every CRD" },
    kubeconfig: { value: "FILE", help: "That cluster's kubeconfig" },
    context: { value: "NAME", help: "That cluster's context" },
  },
  examples: ["keelson import crds/*.yaml --out src/imported", "keelson import --from-cluster cert-manager.io"],
  async run({ flags: { out = join("src", "api"), "from-cluster": isCluster, ...cluster }, operands }) {
    if (!isCluster && (cluster.kubeconfig ?? cluster.context))
      throw new UsageError("--kubeconfig and --context need --from-cluster.");
    if (!isCluster && operands.length === 0)
      throw new UsageError("Name the files that hold the CRDs, or give --from-cluster.");
    const files = modulesOf(isCluster ? await fromCluster(operands, cluster) : await fromFiles(operands));
    await update(out, files, await compare(out, files, importedHeader, []));
    for (const name of files.keys()) console.log(join(out, name));
  },
});

async function fromFiles(paths: readonly string[]): Promise<Found[]> {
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
    console.error(`Skipped ${each.source}, a patch of ${name}. To apply it, import what kubectl kustomize prints.`);
    return false;
  });
}

async function fromCluster(
  wanted: readonly string[],
  options: { kubeconfig?: string; context?: string },
): Promise<Found[]> {
  const client = await connect(options);
  try {
    // Whole CRDs are large, so only those that are wanted are fetched.
    const names = (await client.list(CustomResourceDefinition, { metadataOnly: true })).items.map(
      ({ metadata }) => metadata.name,
    );
    const namesOf = (name: string): string[] => [name, name.slice(name.indexOf(".") + 1)];
    const known = names.flatMap(namesOf);
    const unknown = wanted.find((each) => !known.includes(each));
    if (unknown !== undefined)
      throw new Error(`The cluster has no CRD or API group ${unknown}.${suggestion(unknown, known)}`);
    if (names.length === 0) throw new Error("The cluster has no CRDs.");
    const chosen = names.filter((name) => wanted.length === 0 || namesOf(name).some((each) => wanted.includes(each)));
    const crds = await Promise.all(chosen.map((name) => client.get(CustomResourceDefinition, { name })));
    return crds.flatMap((crd) => (crd ? [{ crd, source: "The cluster" }] : []));
  } finally {
    await client.close();
  }
}

function modulesOf(found: readonly Found[]): Map<string, string> {
  const modules = new Map<string, string>();
  const sources = new Map<string, string>();
  for (const { crd, source } of found) {
    try {
      const { fileName, source: code } = importCrd(crd);
      if ((modules.get(fileName) ?? code) !== code)
        throw new Error(`${crd.metadata?.name} is also in ${sources.get(fileName)}, and differs. Give only one.`);
      sources.set(fileName, source);
      modules.set(fileName, code);
    } catch (cause) {
      throw new Error(`${source}: ${(cause as Error).message}`, { cause });
    }
  }
  return modules;
}
