import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { resolveBinaries } from "@keelson/controlplane";
import type { Manifest } from "@keelson/manifests";
import { shellWord } from "../command.ts";
import { defaultExplainPort } from "../explain/ask.ts";
import { progressReporter } from "./progress.ts";

/** What the suggested commands must point at. */
export interface HintOptions {
  readonly directory: string;
  readonly explainPort: number;
  /** The flags by which the user named a cluster. */
  readonly cluster: Readonly<Record<string, string | undefined>>;
}

/** Commands to try on a running operator. */
export async function commandsToTry(
  { directory, explainPort, cluster }: HintOptions,
  manifests: readonly Manifest[],
  signal: AbortSignal,
): Promise<string[]> {
  const samples = join(directory, "samples");
  const crd = manifests.find(({ kind }) => kind === "CustomResourceDefinition");
  const kubectl = [
    await findKubectl(signal),
    ...Object.entries(cluster).flatMap(([flag, value]) => (value ? [`--${flag}`, value] : [])),
    ...(existsSync(samples) ? ["apply", "-f", samples] : ["get", crd?.metadata.name ?? "events", "--all-namespaces"]),
  ];
  const explain = [
    ...(existsSync("node_modules/.bin/keelson") ? ["npx"] : []),
    "keelson",
    "explain",
    ...(explainPort === defaultExplainPort ? [] : ["--port", String(explainPort)]),
  ];
  return [kubectl, ...(explainPort === 0 ? [] : [explain])].map((words) => words.map(shellWord).join(" "));
}

/** How the user can call kubectl, which is fetched if they have none. */
async function findKubectl(signal: AbortSignal): Promise<string> {
  if ((process.env.PATH ?? "").split(delimiter).some((entry) => existsSync(join(entry, "kubectl")))) return "kubectl";
  const found = await resolveBinaries(["kubectl"], { signal, onProgress: progressReporter() }).catch(() => undefined);
  return found?.kubectl ?? "kubectl";
}
