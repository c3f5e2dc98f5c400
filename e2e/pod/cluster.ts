// The cluster that runs the Pods: that of an explicit context, or else a guest.
import { join } from "node:path";
import { runToEnd } from "../../packages/controlplane/test/support.ts";
import { startGuest } from "./guest/guest.ts";
import { crane } from "./images.ts";

export interface PodCluster {
  /** The environment and context for kubectl and Helm. */
  readonly env: NodeJS.ProcessEnv;
  readonly context: string;
  /** An image that has Node. */
  readonly base: string;
  /** Runs a `crane mutate`, hands the image to the cluster as `name`, and gives the name by which Pods pull it. */
  publish(name: string, mutate: string[]): Promise<string>;
  /** The end of the node's log, where that can be read. */
  log?(): Promise<string>;
  stop?(): Promise<void>;
}

/** `directory` is for scratch files. */
export async function podCluster(directory: string): Promise<PodCluster> {
  const { KEELSON_POD_CONTEXT: context, KEELSON_POD_REGISTRY: registry } = process.env;
  if (!context) return startGuest();
  const kind = /^kind-(.+)/.exec(context)?.[1];
  if (!registry && !kind) {
    throw new Error(`The context ${context} is not kind's, so give a --registry that its nodes pull images from`);
  }
  return {
    env: process.env,
    context,
    base: "node:24-slim",
    async publish(name, mutate) {
      const image = `${registry ?? "registry.test"}/${name}`;
      const archive = join(directory, "image.tar");
      const platform = `--platform=linux/${process.arch === "x64" ? "amd64" : process.arch}`;
      await crane(...mutate, platform, "--tag", image, ...(registry ? [] : ["--output", archive]));
      if (!registry) await runToEnd("kind", ["load", "image-archive", "--name", kind!, archive], process.env);
      return image;
    },
  };
}
