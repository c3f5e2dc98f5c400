// The cluster that runs the Pods, as main.ts names it.
import { join } from "node:path";
import { runToEnd } from "../../packages/controlplane/test/support.ts";
import { crane } from "./images.ts";

export interface PodCluster {
  readonly context: string;
  /** An image that has Node. */
  readonly base: string;
  /** Runs a `crane mutate`, hands the image to the cluster as `name`, and gives the name by which Pods pull it. */
  publish(name: string, mutate: string[]): Promise<string>;
}

/** `directory` is for scratch files. */
export function podCluster(directory: string): PodCluster {
  const { KEELSON_POD_CONTEXT: context, KEELSON_POD_REGISTRY: registry, KEELSON_POD_BASE: base } = process.env;
  if (!context || !base) throw new Error("Run this with hack/test --pod");
  const kind = /^kind-(.+)/.exec(context)?.[1];
  if (!registry && !kind) {
    throw new Error(`The context ${context} is not kind's, so give a --registry that its nodes pull images from`);
  }
  return {
    context,
    base,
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
