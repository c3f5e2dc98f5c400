// A Helm chart, printed from the objects of `manifestsOf`. Those are computed for each choice of the values that change
// which objects there are, with placeholders for the names, and template.ts merges them.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { digest, resourceName } from "@keelson/api";
import type { Operator, ResolvedOptions } from "@keelson/manager";
import { manifestsOf } from "../operator/manifests.ts";
import { describeInstall } from "../operator/operator-manifests.ts";
import type { DescribedInstall } from "../operator/operator-manifests.ts";
import { generatedMark, imageParts, placeholders, versionOf } from "../output/package.ts";
import type { PackageFiles, PackageOptions } from "../output/package.ts";
import { toYaml } from "../output/yaml.ts";
import { clusterChecksOf } from "./checks.ts";
import { helpersOf, notesOf } from "./helpers.ts";
import { perNamespace, selecting } from "./namespaces.ts";
import { templated } from "./objects.ts";
import type { Templated } from "./objects.ts";
import { expressionOf, readConfig, settingsOf, withValue } from "./settings.ts";
import type { Config, Setting } from "./settings.ts";
import { align, conditionFor, Printer, when } from "./template.ts";
import type { Alternatives, Variant } from "./template.ts";
import { uninstallHookOf } from "./uninstall-hook.ts";
import { valueFiles } from "./values.ts";

const watching = "$.Values.watchNamespaces";
const watchingSeveral = "(gt (len ($.Values.watchNamespaces | default list)) 1)";
const certManager = "$.Values.certManager.enabled";
const monitoring = "$.Values.monitoring.enabled";
const activeActive = "$.Values.activeActive";
const crds = "$.Values.crds.install";

type Describe = (config: Config, variant?: Variant) => Promise<DescribedInstall>;

/**
 * The files of a chart that installs an operator. The options give the defaults of its values.
 *
 * @example
 * ```ts
 * const files = await helmChart(operator, { image: "registry.example.com/shop:1.0.0" });
 * console.log(files["values.yaml"]);
 * ```
 */
export async function helmChart<T>(given: Operator<T>, options: PackageOptions = {}): Promise<PackageFiles> {
  const operator = given as Operator;
  if (options.name !== undefined || options.namespace !== undefined) {
    throw new RangeError("A chart takes its name and namespace from the release. Give them to helm install.");
  }
  const version = versionOf(options);
  const { description: asGiven, settings: deployed } = await describeInstall(operator, options);
  manifestsOf(asGiven, { ...options, ...deployed });
  const config = await readConfig(operator, options.configFile);
  const scratch = await mkdtemp(join(tmpdir(), "keelson-chart-"));
  try {
    const describe = describer(operator, options, join(scratch, "config.json"), asGiven.options);
    const settings = await settingsOf(operator, config, async (tried) => {
      const { description, settings } = await describe(tried);
      const objects = manifestsOf(description, { ...settings, crds: false, config: undefined });
      return JSON.stringify([
        objects,
        description.finalizes,
        description.conversions.map(({ kind }) => resourceName(kind)),
      ]);
    });
    const switches = settings.filter(({ role }) => role === "switch");
    const { description, image } = options;
    const { name } = operator;
    const chart = {
      apiVersion: "v2",
      name,
      description: description ?? `The operator ${name}`,
      type: "application",
      version,
      appVersion: imageParts(image).tag || version,
      kubeVersion: ">=1.29.0-0",
    };
    const { watchNamespaces, watchNamespaceSelector, leaderElect } = asGiven.options;
    const defaults = {
      ...options,
      operator: name,
      watchNamespaces,
      watchNamespaceSelector,
      leaderElect,
      activeActive: asGiven.options.activeActive,
      settings,
    };
    const variants = await variantsOf(name, options, describe, config, switches);
    const templates = templatesOf(name, variants, clusterChecksOf(asGiven));
    return {
      "Chart.yaml": `# ${generatedMark}\n${toYaml([chart])}`,
      ...valueFiles({ ...defaults, config: operator.config && config }),
      ...Object.fromEntries(
        Object.entries({ "_helpers.tpl": helpersOf(name), "NOTES.txt": notesOf(name), ...templates }).map(
          ([path, text]) => [`templates/${path}`, `{{- /* ${generatedMark} */}}${text}`],
        ),
      ),
    };
  } finally {
    await rm(scratch, { recursive: true });
  }
}

/** Sets the operator up for a configuration and a variant, with placeholders for what the release decides. */
function describer(
  operator: Operator,
  options: PackageOptions,
  configFile: string,
  asGiven: ResolvedOptions,
): Describe {
  const isWatchFlag = (arg = ""): boolean => /^--?watch-namespace(-selector)?$/.test(arg);
  const args = (options.args ?? []).filter(
    (arg, at, all) =>
      !/^--?active-active(=|$)/.test(arg) && !isWatchFlag(arg.split("=")[0]) && !isWatchFlag(all[at - 1]),
  );
  return async (config, variant = {}) => {
    const watched = [placeholders.watched, ...(variant[watchingSeveral] ? [placeholders.alsoWatched] : [])];
    // The operator's own options may be what turns it on.
    const mode = variant[activeActive] ? ["--active-active"] : asGiven.activeActive ? ["--active-active=false"] : [];
    const where = [
      ...(variant[watching] ? [`--watch-namespace=${watched.join(",")}`] : []),
      ...(variant[selecting] && asGiven.watchNamespaces.length > 0 ? ["--watch-namespace="] : []),
      ...(variant[selecting] ? [`--watch-namespace-selector=${placeholders.selector}`] : []),
      ...(!variant[selecting] && asGiven.watchNamespaceSelector ? ["--watch-namespace-selector="] : []),
    ];
    await writeFile(configFile, JSON.stringify(config));
    return describeInstall(operator, {
      ...options,
      name: placeholders.name,
      namespace: placeholders.namespace,
      configFile: operator.config && configFile,
      certManager: variant[certManager],
      crds: variant[crds],
      args: [...mode, ...args, ...where],
    }).catch((error: Error) => {
      // The chart repeats a refusal to its user, for whom the settings are the value `config`.
      error.message = error.message.replaceAll(`${configFile}:1`, "config").replaceAll(configFile, "config");
      throw error;
    });
  };
}

function choices(keys: readonly string[]): Variant[] {
  return keys.reduce<Variant[]>(
    (all, key) => all.flatMap((each) => [false, true].map((on) => ({ ...each, [key]: on }))),
    [{}],
  );
}

/** For each choice of values, its objects, or why there can be none. */
async function variantsOf(
  chart: string,
  options: PackageOptions,
  describe: Describe,
  config: Config,
  switches: readonly Setting[],
): Promise<Map<Variant, Templated[] | string>> {
  const variants = new Map<Variant, Templated[] | string>();
  for (const running of choices([
    watching,
    watchingSeveral,
    selecting,
    certManager,
    crds,
    activeActive,
    ...switches.map(expressionOf),
  ])) {
    if (running[watching] ? running[selecting] : running[watchingSeveral]) continue;
    const chosen = switches.reduce((all, each) => withValue(all, each.field.path, running[expressionOf(each)]), config);
    const described = describe(chosen, running);
    for (const added of choices([monitoring, perNamespace])) {
      if (added[perNamespace] && !running[selecting]) continue;
      const objects = described.then(({ description, settings }) => [
        ...manifestsOf(description, {
          ...options,
          ...settings,
          replicas: description.options.leaderElect ? 2 : 1,
          certManager: running[certManager],
          serviceMonitor: added[monitoring],
          rightsPerNamespace: added[perNamespace],
          crds: running[crds],
          networkPolicy: true,
          admissionPolicies: true,
        }),
        // A release that has no CRDs may be handed their conversion by one that goes.
        ...uninstallHookOf(description),
      ]);
      variants.set(
        { ...running, ...added },
        await objects.then(
          (all) => templated(chart, all),
          (error: Error) => error.message,
        ),
      );
    }
  }
  return variants;
}

function templatesOf(
  chart: string,
  variants: Alternatives<Templated[] | string>,
  checks: string[],
): Record<string, string> {
  const usable = new Map(
    [...variants].filter((entry): entry is [Variant, Templated[]] => typeof entry[1] !== "string"),
  );
  // A webhook configuration that the code names begins with the install's name, unless that is the operator's.
  const prefix = `${placeholders.name}.`;
  const configurations = [...usable.values()]
    .flat()
    .filter(({ kind, name }) => kind.endsWith("WebhookConfiguration") && name.startsWith(prefix))
    .map(
      ({ name }) =>
        [name, `print (ternary "" (print $name ".") (eq $name "${chart}")) "${name.slice(prefix.length)}"`] as const,
    )
    .toSorted(([a], [b]) => b.length - a.length);
  const printer = new Printer(
    new Map([
      ...configurations,
      [placeholders.name, "$name"],
      [placeholders.namespace, "$.Release.Namespace"],
      [placeholders.watched, 'join "," $.Values.watchNamespaces'],
      [placeholders.selector, selecting],
      // The dashboard's id.
      [digest(placeholders.name).slice(0, 16), "sha256sum $name | trunc 16"],
    ]),
  );
  const files = new Map<string, string[]>();
  const add = (path: string, lines: string[]): unknown =>
    files.set(path, [...(files.get(path) ?? ["", `{{- $name := include "${chart}.name" . }}`]), ...lines]);

  for (const [reason, refused] of Map.groupBy(variants, ([, objects]) => objects)) {
    if (typeof reason !== "string") continue;
    const condition = conditionFor(
      refused.map(([variant]) => variant),
      [...variants.keys()],
    );
    add("checks.yaml", when(condition, [`{{- fail ${JSON.stringify(reason)} }}`]));
  }
  if (checks.length > 0) add("checks.yaml", checks);
  for (const alike of align(usable, ({ kind, name }) => `${kind} ${name}`)) {
    const present = [...alike.keys()];
    const [{ kind, name, only, namespaces }] = [...alike.values()] as [Templated];
    let lines = ["---", ...printer.mapping(new Map([...alike].map(([variant, { object }]) => [variant, object])))];
    if (namespaces) {
      const lists = [...Map.groupBy(present, (variant) => alike.get(variant)!.namespaces)].flatMap(([list, some]) =>
        when(conditionFor(some, present), [`{{- $namespaces = ${list} }}`]),
      );
      lines = [
        "{{- $namespaces := list }}",
        ...lists,
        "{{- range $namespace := uniq $namespaces }}",
        ...lines,
        "{{- end }}",
      ];
    }
    const file = name === `${placeholders.name}-uninstall` ? "uninstall" : kind.toLowerCase();
    const path = kind === "CustomResourceDefinition" ? `crds/${name}.yaml` : `${file}.yaml`;
    add(path, when(conditionFor(present, [...usable.keys()]), when(only, lines)));
  }
  return Object.fromEntries([...files].map(([path, lines]) => [path, `${lines.join("\n")}\n`]));
}
