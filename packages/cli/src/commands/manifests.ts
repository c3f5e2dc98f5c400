import { join } from "node:path";
import { readManifests } from "@keelson/client";
import { generatedMark, homeFollowsOverlay, toYaml } from "@keelson/manifests";
import type { Manifest } from "@keelson/manifests";
import { isCrd } from "../project/objects.ts";
import { defineCommand, UsageError } from "../command.ts";
import { explainMissingSetting, installFlags, optionsOf, warnOfFloating } from "../deploy/flags.ts";
import { installOf, nameLabel } from "../deploy/inventory.ts";
import { packageOf } from "../deploy/packaging.ts";
import { isConfiguration } from "../deploy/webhooks.ts";
import { compare, readIfPresent, update } from "../project/generated-files.ts";
import type { Difference, Files } from "../project/generated-files.ts";
import { loadManifests } from "../project/project.ts";

const webhooksFile = "operator/webhooks.yaml";
const kustomizeConfigFile = "kustomizeconfig.yaml";

/** `keelson manifests`. */
export const command = defineCommand({
  usage: "[DIR] [FLAG…] [-- OPERATOR-FLAG…]",
  description:
    "Computes the YAML that installs the operator in DIR/src/operator.ts, from its declarations.\n" +
    "It needs no cluster. Flags after -- are given to the operator, here and in its Deployment.",
  maxOperands: 1,
  takesRest: true,
  flags: {
    format: { value: "FORMAT", help: "yaml, helm for a chart, or olm for a bundle (default: yaml)" },
    out: { value: "DIR", short: "o", help: "Write there. YAML is a kustomization, with crds/ apart from operator/" },
    "package-version": { value: "VERSION", help: "The chart's or bundle's version (default: the image's tag)" },
    channel: { value: "NAME", help: "The bundle's channel (default: stable)" },
    check: { help: "Write nothing, and fail if the files under --out are stale" },
    "kubernetes-version": { value: "VERSION", help: "Leave out what a cluster of this version, such as 1.29, lacks" },
    ...installFlags,
  },
  examples: [
    "keelson manifests --image registry.example.com/shop:1.0 | kubectl apply --server-side -f -",
    "keelson manifests --out deploy --replicas 2 -- --log-level debug",
    "keelson manifests --out deploy --check",
    "keelson manifests --format helm --out chart --image registry.example.com/shop:1.0.0",
  ],
  async run(input) {
    const {
      flags,
      operands: [directory = "."],
    } = input;
    const { out, format = "yaml" } = flags;
    if (flags.check && out === undefined)
      throw new UsageError("--check needs --out DIR, to know which files to check.");
    if (!["yaml", "helm", "olm"].includes(format)) {
      throw new UsageError(`--format takes yaml, helm or olm, not ${JSON.stringify(format)}.`);
    }
    if (flags.channel && format !== "olm") throw new UsageError("--channel needs --format olm.");
    const options = { ...optionsOf(input), admissionPolicies: minorOf(flags["kubernetes-version"]) >= 30 };
    if (flags.image) warnOfFloating(flags.image);
    if (format === "helm" || format === "olm") {
      if (out === undefined) throw new UsageError(`--format ${format} writes a folder. Name it with --out DIR.`);
      const packaged = { ...options, version: flags["package-version"], channel: flags.channel };
      const files = await packageOf(directory, format, packaged).catch(explainMissingSetting);
      const folders = format === "helm" ? ["templates", "templates/crds"] : ["manifests"];
      return write(out, files, folders, flags.check, format === "helm" ? "a chart" : "a bundle");
    }
    if (flags["package-version"]) throw new UsageError("--package-version needs --format helm or olm.");

    const manifests = await loadManifests(directory, options).catch(explainMissingSetting);
    const { name, namespace } = installOf(manifests);
    if (!flags.image) console.error(`Warning: with no --image, the Deployment names ${name}:latest.`);
    if (!flags.check && !manifests.some(isNamespace) && !/^(default$|kube-)/.test(namespace)) {
      console.error(`These manifests do not create the namespace ${namespace}. It must exist before they are applied.`);
    }
    const unguarded = !options.admissionPolicies && manifests.some(({ kind }) => kind === "ClusterRoleBinding");
    if (flags.namespace && !flags.name && unguarded) {
      console.error("If the cluster has this operator in another namespace, give --name, or this takes its place.");
    }
    if (out === undefined) return void process.stdout.write(toYaml(manifests));
    const all = [...manifests, ...(await emptiedConfigurations(out, manifests))];
    await write(out, filesOf(all), [".", "crds", "operator"], flags.check, `${all.length} objects`);
  },
});

/** Makes `out` hold `files`, or checks that it does. Generated files that are left over in `folders` go. */
async function write(
  out: string,
  files: Files,
  folders: readonly string[],
  check: boolean | undefined,
  what: string,
): Promise<void> {
  const difference: Difference = { changed: [], obsolete: [], foreign: [] };
  // Each language has its own way to begin a comment.
  for (const [lead, group] of Map.groupBy(files, ([, text]) => text.slice(0, text.indexOf(generatedMark)))) {
    const { changed, obsolete, foreign } = await compare(out, new Map(group), lead + generatedMark, folders);
    difference.changed.push(...changed);
    difference.obsolete.push(...obsolete.filter((path) => !files.has(path)));
    difference.foreign.push(...foreign);
  }
  await refuseToExpose(out, difference.obsolete);
  if (check) {
    const stale = Object.values(difference)
      .flat()
      .map((path) => `  ${join(out, path as string)}\n`);
    if (stale.length === 0) return console.error(`${out} is up to date.`);
    throw new Error(`These files are stale:\n${stale.toSorted().join("")}Run the same command without --check.`);
  }
  await update(out, files, difference);
  console.error(`${out} holds ${what}; ${difference.changed.length + difference.obsolete.length} files changed.`);
}

function minorOf(version: string | undefined): number {
  const minor = version === undefined ? Infinity : Number(/^v?1\.(\d+)(?:\.|$)/.exec(version)?.[1]);
  if (minor >= 29) return minor;
  throw new UsageError(`--kubernetes-version takes 1.29 or later, not ${JSON.stringify(version)}.`);
}

/** A GitOps tool deletes what leaves the folder, unless the live object tells it not to. */
async function refuseToExpose(out: string, obsolete: readonly string[]): Promise<void> {
  const path = join(out, "namespace.yaml");
  if (!obsolete.includes("namespace.yaml") || (await readIfPresent(path))?.includes("helm.sh/resource-policy")) return;
  throw new Error(
    `Nothing was written. The manifests no longer hold the Namespace in ${path}, so a tool that prunes would delete ` +
      "it with all that is in it. Move that file to manifests of your own, or delete it if nothing prunes, and run this again.",
  );
}

/**
 * The webhook configurations that `out` has and `manifests` lack, with no webhooks. kubectl deletes nothing that leaves
 * the folder, and a webhook that nothing serves refuses every write that it matches.
 */
async function emptiedConfigurations(out: string, manifests: readonly Manifest[]): Promise<Manifest[]> {
  const path = join(out, webhooksFile);
  if (!(await readIfPresent(path))?.startsWith(`# ${generatedMark}`)) return [];
  // A file that a merge has damaged is simply written again.
  const earlier = (await readManifests(path).catch(() => [])) as Manifest[];
  const labels = { [nameLabel]: installOf(manifests).name };
  const emptied = earlier
    .filter((each) => isConfiguration(each) && each.metadata.labels?.[nameLabel] === labels[nameLabel])
    .filter(
      ({ kind, metadata }) => !manifests.some((each) => each.kind === kind && each.metadata.name === metadata.name),
    )
    .map(({ apiVersion, kind, metadata: { name } }) => ({ apiVersion, kind, metadata: { name, labels } }));
  for (const { kind, metadata } of emptied) {
    console.error(
      `The ${kind} ${metadata.name} has no webhooks left, and stays so that applying it takes them out. ` +
        `Once every cluster has it, delete ${path} and run this again.`,
    );
  }
  return emptied;
}

function isNamespace({ kind }: Manifest): boolean {
  return kind === "Namespace";
}

function fileOf(object: Manifest): string {
  if (isCrd(object)) return `crds/${object.metadata.name}.yaml`;
  if (isNamespace(object)) return "namespace.yaml";
  if (/^ServiceAccount$|Role|AdmissionPolicy/.test(object.kind)) return "operator/rbac.yaml";
  if (isConfiguration(object)) return webhooksFile;
  return `operator/${object.apiVersion.startsWith("cert-manager.io/") ? "certificate" : object.kind.toLowerCase()}.yaml`;
}

/** Deleting `operator/` costs no data: the CRDs and the Namespace are outside it. */
function filesOf(manifests: readonly Manifest[]): Files {
  const documents = new Map<string, readonly object[]>(Map.groupBy(manifests, fileOf));
  const paths = [...documents.keys()];
  const kustomize = (path: string, resources: string[], more?: object): void => {
    const kustomization = { apiVersion: "kustomize.config.k8s.io/v1beta1", kind: "Kustomization", resources };
    if (resources.length > 0) documents.set(join(path, "kustomization.yaml"), [{ ...kustomization, ...more }]);
  };
  kustomize(".", [...new Set(paths.map((path) => path.split("/")[0]!))], { configurations: [kustomizeConfigFile] });
  documents.set(kustomizeConfigFile, [homeFollowsOverlay]);
  for (const folder of ["crds", "operator"]) {
    kustomize(
      folder,
      paths.filter((path) => path.startsWith(`${folder}/`)).map((path) => path.slice(folder.length + 1)),
    );
  }
  return new Map([...documents].map(([path, objects]) => [path, `# ${generatedMark}\n${toYaml(objects)}`]));
}
