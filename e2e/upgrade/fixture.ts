// What the release stored, for checkouts that lack its commit. record.ts writes the file.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { digest } from "keelson";
import type { KubeObject } from "keelson";
import type { ConfigMap } from "keelson/kinds";
import { deploymentFor, serviceFor } from "../../examples/site/src/children.ts";
import type { Site } from "../../examples/site/src/site.ts";
import type { Stage } from "../demo/stage.ts";
import { rollOutSites, waitFor, webhookUrl } from "./deploy.ts";

export const fixturePath = join(import.meta.dirname, "../fixtures/release/stored.json");

export async function readFixture(): Promise<KubeObject[]> {
  return JSON.parse(await readFile(fixturePath, "utf8")) as KubeObject[];
}

/**
 * Puts the objects in a cluster as they were, with their owners, status and field managers. A server assigns uids, so
 * each is replaced wherever it stands, in the digest of what was applied too. So is the webhooks' port.
 */
export async function loadFixture(stage: Stage): Promise<void> {
  const { admin } = stage;
  const uids = new Map<string, string>();
  // Nothing answers the webhooks yet.
  const last = ({ kind }: KubeObject): number => Number(kind.endsWith("WebhookConfiguration"));
  const all = await readFixture();
  for (const stored of all.toSorted((a, b) => last(a) - last(b))) {
    let text = JSON.stringify(stored).replaceAll(/https:\/\/127\.0\.0\.1:\d+/g, webhookUrl(stage));
    for (const [old, uid] of uids) text = text.replaceAll(old, uid);
    const recorded = stored.metadata.annotations?.["keelson.dev/applied-digest"];
    if (recorded) {
      if (appliedDigest(stored, all) !== recorded) throw new Error(`The release applied another ${stored.kind}`);
      text = text.replace(recorded, appliedDigest(JSON.parse(text) as KubeObject, all));
    }
    const { status, ...object } = JSON.parse(text) as KubeObject & { status?: object };
    const { uid, resourceVersion: _version, managedFields, ...metadata } = object.metadata;

    await waitFor(stage, `${object.kind} to be served`, () => admin.discover(object));
    const kind = (await admin.discover(object))!;
    uids.set(uid, (await admin.create(kind, { ...object, metadata })).metadata.uid);
    if (object.kind === "Site") await admin.patch(kind, metadata, { merge: { status } }, { subresource: "status" });
    await admin.patch(kind, metadata, { merge: { metadata: { managedFields } } as object });
  }
  await rollOutSites(stage);
}

/** The release's digest of what it applied for a child, which covers the owner's uid. */
function appliedDigest({ kind, metadata }: KubeObject, all: readonly KubeObject[]): string {
  const { name, namespace, labels, ownerReferences } = metadata;
  const site = all.find((each) => each.kind === "Site" && each.metadata.name === name) as Site;
  const pages = all.find((each) => each.kind === "ConfigMap") as ConfigMap;
  const annotations = { "keelson.dev/applied-by": metadata.annotations?.["keelson.dev/applied-by"] };
  const desired = kind === "Service" ? serviceFor(site) : deploymentFor(site, pages);
  const applied = { ...desired, metadata: { name, namespace, labels, annotations, ownerReferences } };
  return digest(["v1", applied]).slice(0, 32);
}
