import { join } from "node:path";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { importCrd, importedHeader } from "@keelson/manifests";
import { defineCommand, suggestion, UsageError } from "../command.ts";
import { crdsInFiles } from "../project/crd-files.ts";
import type { Found } from "../project/crd-files.ts";
import { compare, update } from "../project/generated-files.ts";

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
    const files = modulesOf(isCluster ? await fromCluster(operands, cluster) : await crdsInFiles(operands));
    await update(out, files, await compare(out, files, importedHeader, []));
    for (const name of files.keys()) console.log(join(out, name));
  },
});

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
