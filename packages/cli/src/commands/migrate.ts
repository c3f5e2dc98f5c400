import { CustomResourceDefinition } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { defineCommand, UsageError } from "../command.ts";
import { clusterFlags } from "../deploy/flags.ts";
import { mendOwnerReferences, servedVersions } from "../deploy/owner-references.ts";
import { Target } from "../deploy/target.ts";

const { timeout: _timeout, ...flags } = clusterFlags;

/** `keelson migrate`. */
export const command = defineCommand({
  usage: "CRD [FLAG…]",
  description:
    "Points every owner reference to the CRD's kind at its storage version. Run it before retiring another version.\n" +
    "The operator does that only for the kinds that it has rights for. keelson deploy includes this step.",
  maxOperands: 1,
  flags,
  examples: ["keelson migrate sites.demo.keelson.dev"],
  async run({ operands: [name], flags: { kubeconfig, context, "dry-run": dryRun = false } }) {
    if (!name) throw new UsageError("Name the CRD, as in sites.demo.keelson.dev.");
    const client = await connect({ kubeconfig, context });
    try {
      const crd = await client.get(CustomResourceDefinition, { name });
      if (!crd) throw new Error(`The cluster at ${client.server} has no CRD ${name}.`);
      const [version] = servedVersions(crd.spec);
      if (!version) throw new Error(`The CRD ${name} serves no version.`);
      const target = new Target(client, { dryRun, timeout: 0, say: (line) => console.log(line) });
      const unsearched = await mendOwnerReferences(target, crd.spec, [version]);
      if (unsearched.length > 0) throw new Error(`These kinds could not be searched:\n${unsearched.join("\n")}`);
      target.say(
        dryRun ? "This was a dry run. Nothing was changed." : `Every owner reference to ${name} names ${version}.`,
      );
    } finally {
      await client.close();
    }
  },
});
