// A version is introduced, then served, then stored; and later no longer stored, then no longer served, then gone. While a release rolls
// out, its CRD meets the Pods of the one before, so each release may take a version only one stage further, or back.
import type { Crd } from "./crd.ts";

/** A change between two releases' CRDs that needs a release in between. */
export interface SkippedStage {
  readonly version: string;
  readonly rule:
    | "served-too-early"
    | "stored-too-early"
    | "retired-too-early"
    | "removed-while-stored"
    | "removed-while-served"
    | "conversion-removed";
  readonly problem: string;
  readonly remedy: string;
}

/** The stages that are skipped where `next` is applied over `old`. Only a cluster's CRD has a status. */
export function skippedStages(old: Pick<Crd, "spec" | "status">, next: Pick<Crd, "spec">): SkippedStage[] {
  const found: SkippedStage[] = [];
  const [before, after] = [old.spec.versions, next.spec.versions];
  const [stored, storing] = [before, after].map((list) => list.find(({ storage }) => storage)?.name ?? "") as [
    string,
    string,
  ];
  if (storing !== stored && !before.some(({ name, served }) => name === storing && served)) {
    found.push({
      version: storing,
      rule: "stored-too-early",
      problem: `${storing} becomes the storage version before any release has served it, so the Pods that are running may not know it, and the release cannot be rolled back`,
      remedy: `Serve ${storing} with storageVersion: "${stored}" in this release, and store it in the next`,
    });
  }
  for (const { name, served, storage } of next.spec.conversion?.strategy === "Webhook" ? after : []) {
    if (!served || storage || before.some((each) => each.name === name)) continue;
    found.push({
      version: name,
      rule: "served-too-early",
      problem: `${name} is served before the Pods that are running can convert it, so requests for it fail until the rollout has ended, and kubectl may pick it by itself`,
      remedy: `Give ${name} served: false in this release, and serve it in the next`,
    });
  }
  const serves = (list: typeof before): boolean => list.some(({ name, served }) => name === stored && served);
  if (storing !== stored && serves(before) && after.some(({ name }) => name === stored) && !serves(after)) {
    found.push({
      version: stored,
      rule: "retired-too-early",
      problem: `${stored} stops being served in the release that first stores ${storing}, so the Pods that are running may still work with it`,
      remedy: `Keep serving ${stored} in this release, and give it served: false in the next`,
    });
  }
  for (const { name, served, storage } of before) {
    if (after.some((each) => each.name === name)) continue;
    if (!served && !storage) {
      if (!old.status?.storedVersions?.includes(name)) continue;
      found.push({
        version: name,
        rule: "removed-while-stored",
        problem: `${name} is removed while the cluster's storedVersions lists it, so the API server refuses the CRD`,
        remedy: "Wait until the CRD's condition Migrated is True. Its message says what is left",
      });
      continue;
    }
    found.push({
      version: name,
      rule: storage ? "removed-while-stored" : "removed-while-served",
      problem: storage
        ? `${name} is removed while objects are stored in it, so they could not be read`
        : `${name} is removed while it is served, so managedFields and owner references may name it, which stops server-side apply and garbage collection`,
      remedy: storage
        ? `Keep ${name} and store another version in this release, give ${name} served: false in the next, and remove it in a third`
        : `Give ${name} served: false in this release, and remove it in the next`,
    });
  }
  if (old.spec.conversion?.strategy === "Webhook" && next.spec.conversion?.strategy !== "Webhook") {
    for (const { name, served } of after) {
      const was = before.find((each) => each.name === name);
      if (name === storing || !was || !(served || was.served || was.storage)) continue;
      found.push({
        version: name,
        rule: "conversion-removed",
        problem: `${name} loses its conversion while it is in use, so fields that differ from those of ${storing} would be dropped`,
        remedy: `Keep the conversion until a release has given ${name} served: false`,
      });
    }
  }
  return found;
}
