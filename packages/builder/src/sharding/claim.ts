// The annotation that says who serves an object, where that can change: under a selector, and in a shard.
import { digest, isFields, matchesSelector } from "@keelson/api";
import type { KubeObject, ObjectMeta } from "@keelson/api";
import { matchesFields } from "@keelson/cache";

/** Who last served an object. It is the same for all replicas of a Deployment, and after a restart. */
export interface Claim {
  readonly controller: string;
  /** That of the Lease or, without leader election, the operator's own. */
  readonly namespace: string;
  /** Absent without leader election. */
  readonly lease?: string;
  /** The label selector of `for`, and the shard's. */
  readonly labels?: string;
  /** The field selector of `for`. */
  readonly fields?: string;
}

/** The key of the annotation that holds a claim, and of the label that asks its holder to release it. */
export function claimKey(finalizer: string): string {
  return `keelson.dev/claim-${digest(finalizer).slice(0, 10)}`;
}

/** An annotation that is not a claim counts as none, and is overwritten. */
export function readClaim({ annotations }: ObjectMeta, key: string): Claim | undefined {
  const text = annotations?.[key];
  if (text === undefined) return undefined;
  try {
    const claim: unknown = JSON.parse(text);
    if (!isFields(claim) || !claim.controller || !claim.namespace) return undefined;
    if (Object.values(claim).some((value) => typeof value !== "string")) return undefined;
    matchesSelector((claim.labels as string | undefined) ?? "", {});
    return claim as unknown as Claim;
  } catch {
    return undefined;
  }
}

/** Whether an object is within a claim's selectors, or `undefined` if only the server can say. */
export function selects({ labels = "", fields }: Claim, object: KubeObject): boolean | undefined {
  return matchesSelector(labels, object.metadata.labels) && (!fields || matchesFields(fields, object));
}

/** Whether two claims have one holder. A Lease shows that even after a release has changed the selectors. */
export function sameHolder(a: Claim, b: Claim): boolean {
  if (a.controller !== b.controller || a.namespace !== b.namespace) return false;
  return a.lease && b.lease ? a.lease === b.lease : a.labels === b.labels && a.fields === b.fields;
}

/** Names a claim's holder for people. */
export function describeHolder({ controller, namespace, lease, labels, fields }: Claim): string {
  const where = lease ? `under the Lease ${namespace}/${lease}` : `in ${namespace}`;
  return `the controller ${controller} ${where} (${[labels, fields].filter(Boolean).join(",")})`;
}
