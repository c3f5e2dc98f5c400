import { fileURLToPath } from "node:url";
import { digest, dynamicKind, findCondition } from "@keelson/api";
import type { Kind, Scope, UntypedInput } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { readManifests } from "@keelson/client";
import type { Client } from "@keelson/client";
import type { SharedControlPlane } from "@keelson/controlplane";
import { crdOf, install } from "@keelson/manifests";
import type { Manifest } from "@keelson/manifests";
import { removeObject } from "../cluster/created-objects.ts";
import { ignoring, poll } from "../cluster/poll.ts";

/** Something to install: a kind, for its CRD; the path of a manifest file or a folder of them; or an object. */
export type Installable = Kind | string | URL | UntypedInput;

const digestAnnotation = "testing.keelson.dev/digest";
const collectedAnnotation = "testing.keelson.dev/collected";
/** The garbage collector looks for new kinds every 30 s. */
const noticedAfter = 40_000;

/** The objects that these stand for, in order. */
export async function objectsOf(items: readonly Installable[]): Promise<Manifest[]> {
  const objects: unknown[] = [];
  for (const item of items) {
    if (typeof item === "string") objects.push(...(await readManifests(item)));
    else if (item instanceof URL) objects.push(...(await readManifests(fileURLToPath(item))));
    else objects.push("plural" in item && !("metadata" in item) ? crdOf(item as Kind) : item);
  }
  return objects as Manifest[];
}

/** Whether a manifest is a CRD. */
export function isCrd({ kind }: Manifest): boolean {
  return kind === CustomResourceDefinition.kind;
}

/** Makes these CRDs served. One that an earlier test installed costs a single read. */
export async function ensureCrds(client: Client, crds: readonly Manifest[]): Promise<void> {
  const ensure = async (crd: Manifest): Promise<void> => {
    const { name, annotations } = crd.metadata;
    const { live } = await poll(`the CRD ${name} has finished terminating`, async () => {
      const found = await client.get(CustomResourceDefinition, { name });
      return !found?.metadata.deletionTimestamp && { live: found };
    });
    // The generation tells of an edit since.
    const mark = (generation: number | undefined): string => `${digest(crd)}/${generation}`;
    const served = findCondition(live?.status?.conditions ?? undefined, "Established")?.status === "True";
    if (served && live?.metadata.annotations?.[digestAnnotation] === mark(live?.metadata.generation)) return;
    const { status: _status, ...wanted } = crd;
    await install(client, [{ ...wanted, metadata: { name, labels: crd.metadata.labels, annotations } }]);
    const stored = await client.get(CustomResourceDefinition, { name }, { metadataOnly: true });
    await annotate(client, name, digestAnnotation, mark(stored?.metadata.generation));
  };
  await Promise.all(crds.map(ensure));
}

/** Makes the garbage collector know these CRDs, which restarts it only if one is new to it. */
export async function ensureCollected(
  plane: SharedControlPlane,
  client: Client,
  names: readonly string[],
): Promise<void> {
  const crds = await Promise.all(
    names.map((name) => client.get(CustomResourceDefinition, { name }, { metadataOnly: true })),
  );
  const unknown = crds
    .flatMap((crd) => crd?.metadata ?? [])
    .filter((crd) => !crd.annotations?.[collectedAnnotation])
    .filter((crd) => Date.now() - Date.parse(crd.creationTimestamp) < noticedAfter);
  if (unknown.length === 0) return;
  await plane.refreshGarbageCollector();
  await Promise.all(unknown.map(({ name }) => annotate(client, name, collectedAnnotation, "true")));
}

/** Ends a CRD's use of a conversion webhook. One that no longer answers would hold up the garbage collector. */
export async function dropConversion(client: Client, name: string): Promise<void> {
  const merge = { spec: { conversion: { strategy: "None", webhook: null } } };
  await ignoring(["NotFound"], client.patch(CustomResourceDefinition, { name }, { merge }));
}

/** Deletes a CRD with its objects, finalizers or not. */
export async function removeCrd(client: Client, name: string): Promise<void> {
  const crd = await client.get(CustomResourceDefinition, { name });
  if (!crd) return;
  const { group, names, scope, versions } = crd.spec;
  const version = versions.find(({ served, storage }) => served && storage) ?? versions.find(({ served }) => served);
  if (version) {
    const kind = dynamicKind({ ...names, apiVersion: `${group}/${version.name}`, scope: scope as Scope });
    const { items } = await client.list(kind, { metadataOnly: true });
    await Promise.all(items.map(({ metadata }) => removeObject(client, kind, metadata)));
  }
  await client.delete(CustomResourceDefinition, { name });
  await poll(`the CRD ${name} is gone`, async () => !(await client.get(CustomResourceDefinition, { name })));
}

async function annotate(client: Client, name: string, key: string, value: string): Promise<void> {
  await client.patch(CustomResourceDefinition, { name }, { merge: { metadata: { annotations: { [key]: value } } } });
}
