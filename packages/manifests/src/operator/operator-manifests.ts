import { createReadStream } from "node:fs";
import { isDnsLabel, versionsOf } from "@keelson/api";
import { readText } from "@keelson/client";
import { issuedCertificatePath, loadOperator } from "@keelson/manager";
import type { Description, Operator } from "@keelson/manager";
import { shardLabel } from "./labels.ts";
import { isNamespaced, manifestsOf } from "./manifests.ts";
import type { Shard } from "./manifests.ts";
import { checkOptions } from "./options.ts";
import type { Manifest, ManifestOptions } from "./options.ts";
import { servesWebhooks } from "./webhooks.ts";

/** Options of `operatorManifests`. */
export interface DeploymentOptions extends Omit<ManifestOptions, "config"> {
  /** Names one of several installs, and all of its objects. The operator's name by default. */
  readonly name?: string;
  /** The operator's own choice by default, else `NAME-system`. */
  readonly namespace?: string;
  /** The path of a configuration file. Everything is computed for it, and it is mounted. */
  readonly configFile?: string;
  /** Values of the label `keelson.dev/shard`. Each gets a Deployment, beside the one for all other objects. */
  readonly shards?: readonly string[];
  /** The variables that the operator reads settings from. None by default, but for a stand-in for each of `secretEnv`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
}

/**
 * Everything that installs an operator, in the order in which to apply it. The operator is set up with the flags that
 * its Deployment will give it, so the RBAC fits. Leader election and metrics are on unless it turns them off.
 *
 * @example
 * ```ts
 * const manifests = await operatorManifests(operator, { image: "registry.example.com/shop:1.0", replicas: 2 });
 * process.stdout.write(toYaml(manifests));
 * ```
 */
export async function operatorManifests<Config>(
  operator: Operator<Config>,
  options: DeploymentOptions = {},
): Promise<Manifest[]> {
  const { description, settings } = await describeInstall(operator, options);
  return manifestsOf(description, { ...options, ...settings });
}

/** An operator as it will run, and the options of `manifestsOf` that make it run so. */
export interface DescribedInstall {
  readonly description: Description;
  readonly settings: Pick<ManifestOptions, "args" | "config"> & { readonly shards: readonly Shard[] };
}

/** Sets the operator up with the flags that its Deployments will give it. */
export async function describeInstall<Config>(
  operator: Operator<Config>,
  options: DeploymentOptions,
): Promise<DescribedInstall> {
  checkOptions(options);
  if (options.name !== undefined && !/^[a-z]([a-z0-9-]{0,46}[a-z0-9])?$/.test(options.name)) {
    throw new RangeError(
      `${JSON.stringify(options.name)} cannot name an install. Begin with a letter, and use at most 48 lower-case letters, digits and dashes.`,
    );
  }
  const name = options.name ?? operator.name;
  const given = [...(name === operator.name ? [] : [`--install-name=${name}`]), ...(options.args ?? [])];
  const { namespace, configFile, shards = [], secretEnv = {}, workload = true } = options;
  const env = { ...options.env };
  for (const variable of Object.keys(secretEnv)) env[variable] ||= "from-a-secret";
  checkShards(shards);
  const deployed: Operator<Config> = {
    ...operator,
    options(config) {
      const chosen = operator.options?.(config) ?? {};
      const { leaderElect = true, metricsBindAddress = ":8443" } = chosen;
      return {
        ...chosen,
        namespace: chosen.namespace ?? `${name}-system`,
        ...(workload && { leaderElect, metricsBindAddress }),
      };
    },
  };
  const describe = async (args: readonly string[]): Promise<Description> => {
    const local = [
      ...(namespace ? [`--namespace=${namespace}`] : []),
      ...(configFile ? [`--config=${configFile}`] : []),
    ];
    return (await loadOperator(deployed, { args: [...local, ...args], env })).describe();
  };

  let plain = await describe(given);
  if (plain.installs.some((kind) => versionsOf(kind).length > 1)) {
    // Migration reads the CRD, so an install without cluster rights leaves it to whoever has the CRDs.
    const off = `--controllers=${[...plain.options.controllers, "-storage-migration"].join(",")}`;
    const without = options.crds === false ? await describe([...given, off]) : plain;
    if (isNamespaced(without, options) && !isNamespaced(plain, options)) {
      given.push(off);
      plain = without;
    }
  }
  const added = [
    ...(plain.options.leaderElect ? ["--leader-elect"] : []),
    ...(plain.options.metricsBindAddress === "0" ? [] : [`--metrics-bind-address=${plain.options.metricsBindAddress}`]),
    ...(options.certManager && servesWebhooks(plain) ? [`--webhook-cert-path=${issuedCertificatePath}`] : []),
    // POD_NAMESPACE would lose to a namespace that the operator's options choose, and sets no setting of that name.
    ...(namespace && (operator.options || operator.config) ? [`--namespace=${namespace}`] : []),
  ];
  const common = [...added, ...given];
  const shardOf = async (name: string, term?: string): Promise<Shard> => {
    const selector = [plain.operator.watchLabelSelector, term].filter(Boolean).join(",");
    const args = term ? [...common, `--watch-label-selector=${selector}`] : common;
    return { name, args, description: term || options.certManager ? await describe(args) : plain };
  };
  // This also matches an object without the label.
  const main = await shardOf(
    "",
    shards.length > 0 ? `${shardLabel} notin (${shards.toSorted().join(",")})` : undefined,
  );
  const others: Shard[] = [];
  for (const name of shards.toSorted()) others.push(await shardOf(name, `${shardLabel}=${name}`));
  const config = configFile
    ? { fileName: configFile, text: (await readText(createReadStream(configFile)))! }
    : undefined;
  return { description: main.description, settings: { args: main.args, config, shards: others } };
}

function checkShards(shards: readonly string[]): void {
  for (const [at, name] of shards.entries()) {
    if (!isDnsLabel(name)) {
      throw new RangeError(`${JSON.stringify(name)} cannot name a shard. Use lower-case letters, digits and dashes.`);
    }
    if (shards.indexOf(name) < at) throw new RangeError(`The shard ${name} is named twice.`);
  }
}
