import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export type BinaryName = "etcd" | "kube-apiserver" | "kube-controller-manager" | "kubectl";
export interface BinaryOptions {
  readonly signal?: AbortSignal;
}

/** Finds the programs. */
export async function resolveBinaries<Name extends BinaryName>(
  names: readonly Name[],
  _options: BinaryOptions = {},
): Promise<Record<Name, string>> {
  const directories = [process.env.KUBEBUILDER_ASSETS ?? "", ...(process.env.PATH ?? "").split(delimiter)].filter(
    Boolean,
  );
  return Object.fromEntries(
    names.map((name) => {
      const path = directories.map((directory) => join(directory, name)).find((file) => existsSync(file));
      if (!path) throw new Error(`${name} is not in KUBEBUILDER_ASSETS or on PATH`);
      return [name, path];
    }),
  ) as Record<Name, string>;
}
