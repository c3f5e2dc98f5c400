import { existsSync } from "node:fs";
import { join } from "node:path";
import { deepEqual } from "@keelson/api";
import { breakingChanges, readCrd, toYaml } from "@keelson/manifests";
import type { BreakingChange, Crd } from "@keelson/manifests";
import { defineCommand, UsageError } from "../command.ts";
import { crdsInFiles } from "../project/crd-files.ts";
import { configFlag, loadCrds } from "../project/crds.ts";
import { readWaivers, waives } from "../project/waivers.ts";

/** `keelson compat`. */
export const command = defineCommand({
  usage: "OLD [DIR] [FLAG…] [-- OPERATOR-FLAG…]",
  description:
    "Compares the CRDs of the operator in DIR with those of the last release. It names each change that would break\n" +
    "or lose stored objects, break clients or skip a stage of a version, and then exits with 1.\n" +
    "OLD is YAML or JSON, a folder with such files at any depth, or - for standard input.",
  maxOperands: 2,
  takesRest: true,
  flags: {
    waivers: { value: "FILE", help: "The changes that you accept (default: DIR/compat-waivers.yaml, if it exists)" },
    config: configFlag,
  },
  examples: ["keelson compat released/", "kubectl get crd sites.example.com -o yaml | keelson compat -"],
  async run({ flags, operands: [source, directory = "."], rest }) {
    if (!source) throw new UsageError("Name the file or folder with the last release's CRDs: keelson compat OLD");
    const file = flags.waivers ?? join(directory, "compat-waivers.yaml");
    if (flags.waivers && !existsSync(file)) throw new Error(`There is no ${file}.`);
    const waivers = existsSync(file) ? await readWaivers(file) : [];
    const old = await readOld(source);
    const changes = breakingChanges(old, (await loadCrds(directory, rest, flags.config)).crds);

    for (const waiver of waivers.filter((each) => !changes.some((change) => waives(each, change)))) {
      console.error(`The waiver of ${titleOf(waiver)} matches no change. Remove it from ${file}.`);
    }
    const open = changes.filter((change) => !waivers.some((waiver) => waives(waiver, change)));
    const waived = changes.length > open.length ? `, beside ${changes.length - open.length} waived` : "";
    if (open.length === 0) return console.error(`No breaking change in ${counted(old.length, "CRD")}${waived}.`);
    for (const change of open) console.log(`${titleOf(change)}\n  ${change.problem}\n  ${change.remedy}\n`);
    const { crd, version, path, rule } = open[0]!;
    const example = toYaml([[{ crd, ...(version && { version }), ...(path && { path }), rule, reason: "" }]]);
    throw new Error(
      `${counted(open.length, "breaking change")}${waived}. To accept one, list it with a reason in ${file}:\n${example.trimEnd()}`,
    );
  },
});

async function readOld(path: string): Promise<Crd[]> {
  const crds = new Map<string, { crd: Crd; source: string }>();
  for (const { crd: object, source } of await crdsInFiles([path])) {
    try {
      const crd = readCrd(object);
      const twin = crds.get(crd.metadata.name);
      if (twin && !deepEqual(twin.crd.spec, crd.spec)) {
        throw new Error(`${crd.metadata.name} is also in ${twin.source}, and differs. Give only the last release.`);
      }
      crds.set(crd.metadata.name, { crd, source });
    } catch (cause) {
      throw new Error(`${source}: ${(cause as Error).message}`, { cause });
    }
  }
  return [...crds.values()].map(({ crd }) => crd);
}

function titleOf({ crd, version, path, rule }: Omit<BreakingChange, "problem" | "remedy">): string {
  return `${[crd, version, path].filter(Boolean).join(" ")} (${rule})`;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
