import type { Declarations } from "@keelson/api";
import type { WriteVerb } from "../types/context.ts";
import { needsFinalizer } from "./spec.ts";
import type { ControllerSpec, WriteDeclaration } from "./spec.ts";

/** Everything that the spec needs from the cluster: its watches, and the rights from which its RBAC is generated. */
export function declarationsOf(spec: ControllerSpec, sharded = false): Declarations {
  const permissions = [...spec.permits];
  const allow = ({ kind, namespace, names }: Omit<WriteDeclaration, "verbs">, verb: WriteVerb): void => {
    const subresource = verb === "status" && kind.status?.subresource ? "status" : undefined;
    permissions.push({ kind, namespace, names, subresource, verbs: [verb === "status" ? "patch" : verb] });
  };
  const owns = spec.watches.some(({ role }) => role === "owns");
  for (const { role, read } of spec.watches) {
    if (role === "owns") for (const verb of ["create", "patch", "delete"] as const) allow(read, verb);
    if (role !== "for") continue;
    // For the finalizer, and in a shard for the claim.
    if (spec.options.finalizer !== false || sharded) allow(read, "patch");
    if (spec.reports) allow(read, "status");
    // Some clusters demand this of whoever sets blockOwnerDeletion.
    const { kind, namespace, names } = read;
    if (owns) permissions.push({ kind, namespace, names, subresource: "finalizers", verbs: ["update"] });
  }
  for (const { verbs, ...target } of spec.writes) {
    // RBAC cannot see the name in a plain create.
    for (const verb of verbs) allow(verb === "create" ? { ...target, names: undefined } : target, verb);
    // A conflict is resolved by reading the object again.
    if (verbs.includes("patch") || verbs.includes("status")) permissions.push({ ...target, verbs: ["get"] });
  }
  const { finalizer, formerFinalizers = [] } = spec.options;
  return {
    reads: spec.watches.map(({ read }) => read),
    permissions,
    finalizes: spec.primary !== undefined && needsFinalizer(spec),
    namedFinalizers: finalizer === false ? [] : [...(finalizer ? [finalizer] : []), ...formerFinalizers],
  };
}
