import { referenceOf } from "@keelson/manifests";
import { defineCommand } from "../command.ts";
import { configFlag, loadCrds } from "../project/crds.ts";

/** `keelson docs`. */
export const command = defineCommand({
  usage: "[DIR] [FLAG…] [-- OPERATOR-FLAG…]",
  description:
    "Prints a Markdown reference of the kinds that the operator in DIR installs: every field of every version.",
  maxOperands: 1,
  takesRest: true,
  flags: { config: configFlag },
  examples: ["keelson docs > API.md"],
  async run({ flags, operands: [directory = "."], rest }) {
    const { name, crds } = await loadCrds(directory, rest, flags.config);
    process.stdout.write(referenceOf(name, crds));
  },
});
