import { formatKey, isKind } from "keelson";
import type { KubeObject } from "keelson";
import { Deployment } from "keelson/kinds";
import type { SspContext } from "./declarations.ts";

/** Each condition, and its status when all is well. */
const healthy = { Available: true, Progressing: false, Degraded: false };

/** Something that is wrong, and the conditions that it flips. */
export interface Complaint {
  readonly message: string;
  readonly flips: readonly string[];
}

export function unhealthy(message: string): Complaint {
  return { message, flips: Object.keys(healthy) };
}

export function complaintsAbout(object: KubeObject): Complaint[] {
  const name = `${object.kind} ${formatKey(object.metadata)}`;
  if (object.metadata.deletionTimestamp) return [unhealthy(`${name} is being deleted`)];
  if (!isKind(object, Deployment)) return [];
  const { replicas = 1 } = object.spec;
  const available = object.status?.availableReplicas ?? 0;
  if (available === replicas) return [];
  const message = `${name} has ${available} of ${replicas} replicas available`;
  return [available === 0 ? unhealthy(message) : { message, flips: ["Progressing", "Degraded"] }];
}

export function setConditions(ctx: SspContext, complaints: readonly Complaint[]): void {
  for (const [type, whenWell] of Object.entries(healthy)) {
    const [first, ...more] = complaints.filter(({ flips }) => flips.includes(type));
    const message = more.length > 0 ? `${more.length + 1} objects are not as they should be` : first?.message;
    ctx.setCondition({ type, status: whenWell === !first ? "True" : "False", reason: type, message });
  }
}
