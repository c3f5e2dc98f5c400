import { resourceName } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import { isApiError } from "@keelson/client";
import { describeScope, type Scope } from "../scope/scope.ts";

const repeatAfter = 60_000;

/** Logs each topic's trouble at most once a minute, with a count of what was left out. */
export class Complaints {
  readonly #log: Logger | undefined;
  readonly #clock: Clock;
  readonly #topics = new Map<string, { at: number; omitted: number }>();

  constructor(log: Logger | undefined, clock: Clock) {
    this.#log = log;
    this.#clock = clock;
  }

  /** Gives whether the line was written. */
  report(level: "info" | "warn" | "error", topic: string, message: string, fields: object = {}): boolean {
    const at = this.#clock.monotonic();
    const last = this.#topics.get(topic);
    if (last && at - last.at < repeatAfter) {
      last.omitted++;
      return false;
    }
    this.#topics.set(topic, { at, omitted: 0 });
    this.#log?.[level](last?.omitted ? { ...fields, omitted: last.omitted } : fields, message);
    return true;
  }
}

/** Why an informer is not watching. */
export interface Trouble {
  readonly state: "missing" | "forbidden" | "failing";
  readonly error: Error;
  /** It is forbidden because its namespace does not exist. */
  readonly absent?: boolean;
}

/** Says that a scope's namespace does not exist. */
export function absence(scope: Scope, cause: unknown): Trouble {
  const why =
    "the namespace does not exist. Create it and apply the manifests again, or take it out of --watch-namespace";
  return {
    state: "forbidden",
    absent: true,
    error: new Error(`Cannot list ${describeScope(scope)}: ${why}.`, { cause }),
  };
}

/** Says what a failed list or watch means, and what to do about it. */
export function diagnose(scope: Scope, verb: "list" | "watch", cause: unknown): Trouble {
  const { kind, namespace, name } = scope;
  const trouble = (state: Trouble["state"], why: string): Trouble => ({
    state,
    error: new Error(`Cannot ${verb} ${describeScope(scope)}: ${why}`, { cause }),
  });
  if (isApiError(cause, "NotServed") || isApiError(cause, "NotFound")) {
    const cure = kind.builtIn ? "Check the cluster's version" : `Install the CRD ${resourceName(kind)}`;
    return trouble("missing", `the server does not serve ${kind.kind} in ${kind.apiVersion}. ${cure}.`);
  }
  if (isApiError(cause, "Forbidden")) {
    const names = name === undefined ? "" : `, resourceNames: [${JSON.stringify(name)}]`;
    const rule = `{apiGroups: ["${kind.group}"], resources: ["${kind.plural}"]${names}, verbs: ["get", "list", "watch"]}`;
    const role = namespace === undefined ? "a ClusterRole" : `a Role in ${namespace}`;
    return trouble("forbidden", `it is forbidden. Grant the operator ${rule} in ${role}.`);
  }
  if (verb === "watch" && isApiError(cause) && cause.code === 405) {
    return trouble("failing", "the server can only list it. Reads go to the server, and changes are found by polling.");
  }
  return trouble("failing", cause instanceof Error ? cause.message : String(cause));
}
