// Plays the rest of a hub: its clusters, its placement controller and each cluster's work agent.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findCondition, setCondition } from "keelson";
import type { InputOf } from "keelson";
import { parseManifests } from "keelson/client";
import { Namespace } from "keelson/kinds";
import type { Harness, HarnessOptions } from "keelson/testing";
import { sharedFolder } from "../../../packages/controlplane/test/support.ts";
import { typeOf } from "../src/configs.ts";
import { AddOnDeploymentConfig, ClusterManagementAddOn, ManagedClusterAddOn } from "../src/kinds/addon.ts";
import type { PlacementStrategy } from "../src/kinds/addon.ts";
import { ManagedCluster, Placement, PlacementDecision, placementLabel } from "../src/kinds/cluster.ts";
import { ManifestWork } from "../src/kinds/work.ts";

const upstream = sharedFolder && join(sharedFolder, "operators/data/ocm");
const own = join(import.meta.dirname, "../samples");
const samples = upstream
  ? ["addon_deployment_config", "addontemplate", "cluster_management_addon"].map((each) =>
      join(upstream, "samples", `${each}.yaml`),
    )
  : [join(own, "log-shipper.yaml")];

export const clusters = ["c1", "c2", "c3", "c4"];

export const hubOptions = {
  clusterWide: true,
  garbageCollection: true,
  install: [upstream ? join(upstream, "crds") : join(own, "crds.yaml")],
  // A test's many small steps would otherwise wait for the rate limit.
  args: ["--kube-api-qps=1000"],
} satisfies HarnessOptions;

export async function addClusters(t: Harness, names = clusters) {
  const create = (name: string) => [Namespace, ManagedCluster].map((kind) => t.create(kind, { metadata: { name } }));
  await Promise.all(names.flatMap(create));
}

/** Makes the Placement of this name, if need be, and has it choose these clusters. */
export async function decide(t: Harness, placement: string, chosen: string[]) {
  const status = { decisions: chosen.map((clusterName) => ({ clusterName, reason: "" })) };
  if (!(await t.exists(Placement, placement))) {
    await t.create(Placement, { metadata: { name: placement }, spec: {} });
    await t.create(PlacementDecision, { metadata: { name: placement, labels: { [placementLabel]: placement } } });
  }
  // The stand-in CRD has no status subresource.
  await t.patch(PlacementDecision, placement, { status }, { subresource: upstream ? "status" : undefined });
}

/** Creates a deployment config that sets LOG_LEVEL, and gives what refers to it. */
export async function logLevelConfig(t: Harness, name: string, value: string) {
  const spec = { customizedVariables: [{ name: "LOG_LEVEL", value }] };
  await t.create(AddOnDeploymentConfig, { metadata: { name }, spec });
  return { ...typeOf(AddOnDeploymentConfig), ...t.key(name) };
}

export const rollingUpdate = (maxConcurrency: string | number) =>
  ({ type: "RollingUpdate", rollingUpdate: { maxConcurrency } }) as const;

type Placed = Pick<PlacementStrategy, "name" | "configs" | "rolloutStrategy">;

/** Creates the three samples under this name. Without placements the strategy is Manual. */
export async function addOn(t: Harness, name: string, placements?: Placed[], { managed = true } = {}) {
  const strategy = (list?: Placed[]) => ({
    type: list ? ("Placements" as const) : ("Manual" as const),
    placements: list?.map((each) => ({ ...each, namespace: t.namespace })),
  });
  const objects = samples.flatMap((path) => {
    const text = readFileSync(path, "utf8")
      .replaceAll(/hello-template|log-shipper/g, name)
      .replaceAll(/namespace: (<< Namespace >>|default)/g, `namespace: ${t.namespace}`);
    return parseManifests(text, path);
  });
  for (const object of objects.filter(({ kind }) => kind !== ClusterManagementAddOn.kind)) {
    await t.client.create(await t.client.discover(object).then((kind) => kind!), object, { fieldValidation: "Ignore" });
  }
  const sample = objects.find(({ kind }) => kind === ClusterManagementAddOn.kind) as InputOf<
    typeof ClusterManagementAddOn
  >;
  const cma = await t.create(ClusterManagementAddOn, {
    metadata: { name, annotations: managed ? sample.metadata?.annotations : undefined },
    spec: { ...sample.spec, installStrategy: strategy(placements) },
  });

  const mcaKey = (namespace: string) => ({ namespace, name });
  const workKey = (namespace: string) => ({ namespace, name: `addon-${name}-deploy-0` });
  const mca = (cluster: string) => t.get(ManagedClusterAddOn, mcaKey(cluster));
  const work = (cluster: string) => t.get(ManifestWork, workKey(cluster));
  const progression = async () => (await t.get(ClusterManagementAddOn, name)).status?.installProgressions?.[0];
  return {
    cma,
    mcaKey,
    workKey,
    mca,
    work,
    progression,
    place: (list: Placed[]) => t.patch(ClusterManagementAddOn, name, { spec: { installStrategy: strategy(list) } }),
    async installedOn() {
      const mcas = await t.client.list(ManagedClusterAddOn, { fieldSelector: `metadata.name=${name}` });
      return mcas.items.map(({ metadata }) => metadata.namespace);
    },
    condition: async (cluster: string, type = "Progressing") =>
      findCondition((await mca(cluster)).status?.conditions, type),
    /** The first placement's progress, such as `True Installing 1/2`. */
    async progress() {
      const { status, reason, message } = findCondition((await progression())?.conditions, "Progressing") ?? {};
      return `${status} ${reason} ${message?.split(" ")[0]}`;
    },
    logLevels: (names: string[]) =>
      Promise.all(
        names.map(async (each) => /"LOG_LEVEL","value":"(.*?)"/.exec(JSON.stringify((await work(each)).spec))?.[1]),
      ),
    /** Sets conditions on a cluster's work, at its present generation. */
    async report(cluster: string, statuses: Record<string, string> = { Applied: "True", Available: "True" }) {
      const { metadata, status } = await work(cluster);
      let conditions = status?.conditions;
      for (const [type, value] of Object.entries(statuses)) {
        const condition = { type, status: value, reason: type, message: "", observedGeneration: metadata.generation };
        conditions = setCondition(conditions, condition, Date.now());
      }
      await t.patch(ManifestWork, metadata, { status: { conditions } }, { subresource: "status" });
    },
  };
}
