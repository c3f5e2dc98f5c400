import { join } from "node:path";
import { findCondition } from "keelson";
import type { InputOf } from "keelson";
import { readManifests } from "keelson/client";
import { Deployment } from "keelson/kinds";
import type { Harness, HarnessOptions } from "keelson/testing";
import { sharedFolder } from "../../../packages/controlplane/test/support.ts";
import { Infrastructure, SSP } from "../src/kinds.ts";

const own = join(import.meta.dirname, "..");
const upstream = sharedFolder && join(sharedFolder, "operators/data/ssp");

const ownBundle = join(own, "bundle");
export const bundle = upstream
  ? { directory: join(upstream, "bundle"), templates: 118, dataSources: 17 }
  : { directory: ownBundle, templates: 3, dataSources: 2 };

const [sample] = await readManifests(upstream ? join(upstream, "samples") : join(own, "samples/ssp.yaml"), SSP);
export const ssp = sample!;

const standIns = await readManifests(join(own, "samples/cluster/crds.yaml"));
const real = upstream ? await readManifests(join(upstream, "crds")) : [];
export const crds = [
  ...real,
  ...standIns.filter(({ metadata }) => !real.some((crd) => crd.metadata?.name === metadata?.name)),
];

const objects = await readManifests(join(own, "samples/cluster/objects.yaml"));

/** A cluster in which the operator can start. The small bundle serves where the templates are not the point. */
export function cluster({ topology = "HighlyAvailable", bundleDir = ownBundle } = {}) {
  return {
    namespace: "kubevirt",
    clusterWide: true,
    args: ["--bundle-dir", bundleDir],
    install: crds,
    async before(t) {
      await t.create(Deployment, objects.find(({ kind }) => kind === "Deployment") as InputOf<typeof Deployment>);
      await t.create(Infrastructure, { metadata: { name: "cluster" }, spec: {} });
      await t.patch(
        Infrastructure,
        "cluster",
        { status: { infrastructureTopology: topology } },
        { subresource: "status" },
      );
    },
  } satisfies HarnessOptions;
}

/** The phase, and the conditions that are true. */
export async function state(t: Harness) {
  const { status } = await t.get(SSP, ssp.metadata.name);
  const types = ["Available", "Progressing", "Degraded"];
  return [status?.phase, ...types.filter((type) => findCondition(status?.conditions, type)?.status === "True")].join(
    " ",
  );
}
