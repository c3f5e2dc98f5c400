import { defineCommand, UsageError } from "../command.ts";
import { deploy } from "../deploy/deploy.ts";
import { clusterFlags, inCluster, installFlags, warnOfFloating } from "../deploy/flags.ts";

/** `keelson deploy`. */
export const command = defineCommand({
  usage: "[DIR] --image IMAGE [FLAG…] [-- OPERATOR-FLAG…]",
  description:
    "Installs or upgrades the operator in DIR/src/operator.ts, in an order that fails no request.\n" +
    "It waits for the rollout, and then removes what the release no longer has.",
  maxOperands: 1,
  takesRest: true,
  flags: { ...clusterFlags, ...installFlags },
  examples: [
    "keelson deploy --context staging --image registry.example.com/shop:1.0 --replicas 2",
    "keelson deploy --image registry.example.com/shop:1.1 --dry-run",
  ],
  async run(input) {
    const { image } = input.flags;
    if (image === undefined)
      throw new UsageError("Give the image to run, as in --image registry.example.com/shop:1.0.");
    warnOfFloating(image);
    await inCluster(input, ["Deploying", "deployed"], deploy);
  },
});
