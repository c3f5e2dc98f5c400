// The flags that describe an install. `keelson manifests`, `deploy` and `uninstall` share them.
import { parseDuration } from "@keelson/api";
import { connect } from "@keelson/client";
import { capabilitiesOf } from "@keelson/manifests";
import type { DeploymentOptions, Manifest } from "@keelson/manifests";
import { UsageError, wholeNumber } from "../command.ts";
import type { Input } from "../command.ts";
import { loadManifests } from "../project/project.ts";
import { installOf } from "./inventory.ts";
import { Target } from "./target.ts";

export const installFlags = {
  name: { value: "NAME", help: "Name this install, as one of several (default: the operator's name)" },
  namespace: { value: "NAME", short: "n", help: "The namespace to run in (default: a new NAME-system)" },
  image: { value: "IMAGE", help: "The operator's image, with its tag or digest" },
  "no-crds": { help: "Leave out the CRDs and the Namespace, so that deleting the rest keeps users' objects" },
  replicas: { value: "N", help: "Replicas of each Deployment (default: 1)" },
  "active-active": {
    help: "Have every replica reconcile a share of the objects, so that kubectl scale adds throughput",
  },
  memory: { value: "QUANTITY", help: "The memory limit, which also sizes the heap (default: 256Mi)" },
  config: { value: "FILE", help: "Compute everything for this configuration, and mount it" },
  "secret-env": { value: "VAR=SECRET/KEY", repeats: true, help: "Give the operator a variable from a Secret" },
  "watch-namespace": { value: "A,B", repeats: true, help: "Confine watches, RBAC and webhooks to these namespaces" },
  "cluster-rights": { help: "With that and --no-crds, keep the cluster-scoped objects that it can do without" },
  "watch-namespace-selector": {
    value: "SELECTOR",
    help: "Serve the namespaces that have these labels, as they come and go",
  },
  "rights-per-namespace": { help: "With that, leave the rights in each namespace to a RoleBinding of NAME-namespace" },
  shards: { value: "A,B", repeats: true, help: "Add a Deployment for each value of the label keelson.dev/shard" },
  "webhook-url": { value: "URL", help: "Point the webhooks at https://HOST:PORT, outside the cluster" },
  "cert-manager": { help: "Let cert-manager issue the webhooks' certificate" },
  "service-monitor": { help: "Add a ServiceMonitor, alerts and a Grafana dashboard" },
  "runbook-url": { value: "URL", help: "Link the alerts to the troubleshooting page at this address" },
  "network-policy": { help: "Add a NetworkPolicy that lets in only what the operator serves" },
} as const;

export const clusterFlags = {
  kubeconfig: { value: "FILE", help: "The cluster's kubeconfig (default: $KUBECONFIG, else ~/.kube/config)" },
  context: { value: "NAME", help: "The kubeconfig's context (default: its current one)" },
  "dry-run": { help: "Say what would change, and change nothing" },
  timeout: { value: "DURATION", help: "How long each wait may last (default: 5m)" },
} as const;

/** What the flags of an install ask of the generator. */
export function optionsOf({ flags, rest }: Input<typeof installFlags>): DeploymentOptions {
  const secretEnv = Object.fromEntries(
    (flags["secret-env"] ?? []).map((each) => [each.split("=")[0]!, each.slice(each.indexOf("=") + 1)]),
  );
  const selector = flags["watch-namespace-selector"];
  // To the operator an empty value means every namespace. Here it is more likely a shell variable that was not set.
  for (const flag of ["watch-namespace", "watch-namespace-selector"] as const) {
    if (!/^[\s,]+$/.test(String(flags[flag]))) continue;
    throw new UsageError(`--${flag} names no namespace. To serve every namespace, leave it out.`);
  }
  return {
    secretEnv,
    env: Object.fromEntries(Object.keys(secretEnv).map((variable) => [variable, process.env[variable]])),
    name: flags.name,
    namespace: flags.namespace,
    image: flags.image,
    crds: !flags["no-crds"],
    clusterRights: flags["cluster-rights"],
    rightsPerNamespace: flags["rights-per-namespace"],
    replicas: wholeNumber("replicas", flags.replicas, 1000),
    memory: flags.memory,
    configFile: flags.config,
    shards: flags.shards?.flatMap((list) => list.split(",").map((name) => name.trim())),
    webhookUrl: flags["webhook-url"],
    certManager: flags["cert-manager"],
    serviceMonitor: flags["service-monitor"],
    runbookUrl: flags["runbook-url"],
    networkPolicy: flags["network-policy"],
    args: [
      ...(flags["active-active"] ? ["--active-active"] : []),
      ...(flags["watch-namespace"] ? [`--watch-namespace=${flags["watch-namespace"].join(",")}`] : []),
      ...(selector === undefined ? [] : [`--watch-namespace-selector=${selector}`]),
      ...rest,
    ],
  };
}

/** The operator's own advice names a flag and a variable, and neither reaches it from here as it stands. */
export function explainMissingSetting(error: Error): never {
  if (error.message.includes("a value is required")) {
    error.message += "\nHere a flag goes after --, a file in --config, and a variable in --secret-env VAR=SECRET/KEY.";
  }
  throw error;
}

/** Warns of an image that names no version, since each node then runs whichever it pulled last. */
export function warnOfFloating(image: string): void {
  if (/@|:(?!latest$)[^/]+$/.test(image)) return;
  console.error(
    `Warning: the image ${image} means whatever :latest is when a Pod starts. Give --image a tag or digest.`,
  );
}

/** Connects, computes the manifests for that cluster, names it, and then runs `work`. */
export async function inCluster(
  input: Input<typeof installFlags & typeof clusterFlags>,
  [doing, done]: readonly [doing: string, done: string],
  work: (target: Target, manifests: readonly Manifest[]) => Promise<void>,
): Promise<void> {
  const { kubeconfig, context, "dry-run": dryRun = false } = input.flags;
  const timeout = timeoutOf(input.flags.timeout ?? "5m");
  const options = optionsOf(input);
  const client = await connect({ kubeconfig, context });
  try {
    const served = await capabilitiesOf(client);
    const manifests = await loadManifests(input.operands[0] ?? ".", { ...options, ...served }).catch(
      explainMissingSetting,
    );
    const { name, namespace } = installOf(manifests);
    const say = (line: string): void => console.log(line);
    const chosen = context ? ` (context ${context})` : "";
    say(`${doing} ${name} in the namespace ${namespace} of the cluster at ${client.server}${chosen}`);
    await work(new Target(client, { dryRun, timeout, say }), manifests);
    say(dryRun ? "This was a dry run. Nothing was changed." : `${name} is ${done}.`);
  } finally {
    await client.close();
  }
}

function timeoutOf(text: string): number {
  try {
    if (parseDuration(text) > 0) return parseDuration(text);
  } catch {
    // Reported below.
  }
  throw new UsageError(`--timeout takes a duration such as 90s or 10m, not ${JSON.stringify(text)}.`);
}
