import { resourceName } from "@keelson/api";
import { Namespace } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import { describeScope, type WatchScope } from "../scope/scope.ts";

/** Why an informer is not watching. */
export interface WatchError {
  readonly state: "missing" | "forbidden" | "failing";
  readonly error: Error;
  /** It is forbidden because its namespace does not exist. */
  readonly absentNamespace?: boolean;
}

/**
 * Whether a read was forbidden in a namespace that does not exist, and so holds nothing: a Role goes with its
 * namespace. Without the right to ask, nothing is known, and the answer is no.
 */
export async function isAbsentNamespace(
  client: Client,
  namespace: string | undefined,
  error: unknown,
): Promise<boolean> {
  if (!namespace || !isApiError(error, "Forbidden")) return false;
  return client.get(Namespace, { name: namespace }, { metadataOnly: true }).then(
    (found) => !found,
    () => false,
  );
}

/** Says that a scope's namespace does not exist. */
export function absentNamespaceError(scope: WatchScope, cause: unknown): WatchError {
  const remedy = "Create it and apply the manifests again, or take it out of --watch-namespace";
  const message = `Cannot list ${describeScope(scope)}: the namespace does not exist. ${remedy}.`;
  return { state: "forbidden", absentNamespace: true, error: new Error(message, { cause }) };
}

/** Says what a failed list or watch means, and what to do about it. */
export function classifyWatchError(scope: WatchScope, verb: "list" | "watch", cause: unknown): WatchError {
  const { kind, namespace, name } = scope;
  const watchError = (state: WatchError["state"], why: string): WatchError => ({
    state,
    error: new Error(`Cannot ${verb} ${describeScope(scope)}: ${why}`, { cause }),
  });
  if (isApiError(cause, "NotServed") || isApiError(cause, "NotFound")) {
    const remedy = kind.builtIn ? "Check the cluster's version" : `Install the CRD ${resourceName(kind)}`;
    return watchError("missing", `the server does not serve ${kind.kind} in ${kind.apiVersion}. ${remedy}.`);
  }
  if (isApiError(cause, "Forbidden")) {
    const names = name === undefined ? "" : `, resourceNames: [${JSON.stringify(name)}]`;
    const rule = `{apiGroups: ["${kind.group}"], resources: ["${kind.plural}"]${names}, verbs: ["get", "list", "watch"]}`;
    const role = namespace === undefined ? "a ClusterRole" : `a Role in ${namespace}`;
    return watchError("forbidden", `it is forbidden. Grant the operator ${rule} in ${role}.`);
  }
  if (verb === "watch" && isApiError(cause) && cause.code === 405) {
    return watchError(
      "failing",
      "the server can only list it. Reads go to the server, and changes are found by polling.",
    );
  }
  return watchError("failing", cause instanceof Error ? cause.message : String(cause));
}
