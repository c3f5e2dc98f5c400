// Kinds whose installed CRD a test can make differ from what the operator expects.
import { onTestFinished } from "vitest";
import { copy, defineKind, findCondition, resourceName } from "@keelson/api";
import type { Condition, Kind, VersionDefinition } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { uniqueName, until } from "@keelson/controlplane/test/support";
import { crdOf } from "@keelson/manifests";
import { rig } from "./rig.ts";

export function kindWith<const V extends VersionDefinition>(version: V) {
  const kind = `K${uniqueName("x").replace(/\W/g, "")}`;
  return defineKind({ ...version, group: "status.keelson.dev", version: "v1", kind });
}

/** Changes the CRD's one version. `status` is the schema of its status. */
type Change = (status: any, version: any) => unknown;

export async function installed(kind: Kind, change?: Change) {
  const t = await rig();
  const name = resourceName(kind);
  let installs = 0;
  const install = async (change?: Change) => {
    const crd: any = copy(crdOf(kind));
    const [version] = crd.spec.versions;
    change?.(version.schema.openAPIV3Schema.properties.status, version);
    // A default shows when the server has begun to use this schema.
    const mark = ++installs;
    version.schema.openAPIV3Schema.properties.mark = { type: "integer", default: mark };
    await t.admin.apply(CustomResourceDefinition, crd);
    const probe = { metadata: { namespace: t.namespace, name: "probe" } };
    await until(async () => ((await t.admin.apply(kind, probe, { dryRun: true })) as any).mark === mark);
  };
  await install(change);
  onTestFinished(async () => {
    await t.stop();
    await t.admin.delete(CustomResourceDefinition, { name });
  });
  const status = async (name = "a"): Promise<any> => ((await t.get(kind, name)) as any).status;
  return {
    ...t,
    install,
    status,
    /** The server holds up a create, though not an apply, while a CRD is new. */
    add: (name = "a") => t.admin.apply(kind, { metadata: { namespace: t.namespace, name } }),
    ready: async (name = "a") => findCondition<Condition>((await status(name))?.conditions, "Ready"),
    /** Runs the object again, and gives the operator's writes. */
    async poke(value = uniqueName("v")) {
      await t.writes();
      await t.edit(kind, "a", { metadata: { labels: { poke: value } } });
      return t.writes();
    },
  };
}
