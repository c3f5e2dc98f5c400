import type { Crd } from "@keelson/manifests";
import { loadManifests } from "./project.ts";

/** The flag of a command that sets the operator up to learn its CRDs. */
export const configFlag = { value: "FILE", help: "The operator's configuration file, if it needs one" } as const;

/** The name and the CRDs of the operator in `directory`. It takes its settings from `args`, the file and the environment. */
export async function loadCrds(
  directory: string,
  args: readonly string[],
  configFile?: string,
): Promise<{ name: string; crds: Crd[] }> {
  const manifests = await loadManifests(directory, { args, configFile, workload: false, env: { ...process.env } });
  return {
    name: manifests.find(({ kind }) => kind === "ServiceAccount")!.metadata.name,
    crds: manifests.filter(({ kind }) => kind === "CustomResourceDefinition") as Crd[],
  };
}
