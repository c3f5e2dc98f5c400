import type { Manifest } from "@keelson/manifests";
import { defineCommand, UsageError } from "../command.ts";
import { clusterFlags, inCluster, installFlags } from "../deploy/flags.ts";
import { uninstall } from "../deploy/uninstall.ts";

/** `keelson uninstall`. */
export const command = defineCommand({
  usage: "[DIR] [FLAG…] [-- OPERATOR-FLAG…]",
  description:
    "Removes the operator in DIR/src/operator.ts from a cluster. Users' objects, the CRDs and the namespace stay.\n" +
    "Give the --name and --namespace that it was installed with.",
  maxOperands: 1,
  takesRest: true,
  flags: {
    ...clusterFlags,
    "delete-crds": { help: "First delete the CRDs and ALL their objects, which the operator finalizes" },
    "delete-namespace": { help: "Also delete the namespace and all in it, if keelson deploy made it" },
    "remove-finalizers": { help: "Take the operator's finalizers off its objects, without their clean-up" },
    ...installFlags,
  },
  examples: ["keelson uninstall --context staging", "keelson uninstall --delete-crds --delete-namespace --dry-run"],
  async run(input) {
    const { flags } = input;
    if (flags["no-crds"] && flags["delete-crds"]) throw new UsageError("Give --no-crds or --delete-crds, not both.");
    // The roles that let people use the kinds come with the CRDs.
    const isOwn = ({ metadata: { labels = {} } }: Manifest): boolean =>
      !flags["no-crds"] || !Object.keys(labels).some((key) => key.includes("/aggregate-to-"));
    // Whoever installed the CRDs, they may point at this install.
    await inCluster(
      { ...input, flags: { ...flags, "no-crds": false } },
      ["Uninstalling", "uninstalled"],
      (target, manifests) =>
        uninstall(target, manifests.filter(isOwn), {
          deleteCrds: flags["delete-crds"],
          deleteNamespace: flags["delete-namespace"],
          removeFinalizers: flags["remove-finalizers"],
        }),
    );
  },
});
