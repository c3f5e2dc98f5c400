import type { Scope } from "./definition.ts";
import type { DynamicKind, StatusShape } from "./kind.ts";
import { guessPlural, isDnsLabel, isDnsSubdomain } from "../meta/names.ts";

/** What names a kind that is known only at run time. */
export interface DynamicKindOptions {
  /** The group and version, such as `cert-manager.io/v1`. */
  readonly apiVersion: string;
  /** The kind's name, such as `Certificate`. */
  readonly kind: string;
  /** Its name in URLs. By default it is guessed from `kind`, whereas `client.discover` asks the server. */
  readonly plural?: string;
  /** Whether its objects live in a namespace. `Namespaced` by default. */
  readonly scope?: Scope;
  /** What may be written to its status. */
  readonly status?: StatusShape;
}

/**
 * A kind whose objects are untyped.
 *
 * @example
 * ```ts
 * const Certificate = dynamicKind({ apiVersion: "cert-manager.io/v1", kind: "Certificate" });
 * ```
 */
export function dynamicKind({
  apiVersion,
  kind,
  plural,
  scope = "Namespaced",
  status,
}: DynamicKindOptions): DynamicKind {
  if (typeof apiVersion !== "string" || typeof kind !== "string" || kind === "") {
    throw new TypeError(
      'A kind needs an apiVersion and a name, such as { apiVersion: "apps/v1", kind: "Deployment" }.',
    );
  }
  const slash = apiVersion.indexOf("/");
  const group = slash < 0 ? "" : apiVersion.slice(0, slash);
  const version = apiVersion.slice(slash + 1);
  if ((slash >= 0 && !isDnsSubdomain(group)) || !isDnsLabel(version)) {
    throw new RangeError(`${JSON.stringify(apiVersion)} is not an apiVersion. Give "group/version", or "v1".`);
  }
  plural ??= guessPlural(kind);
  if (!isDnsSubdomain(plural)) {
    throw new RangeError(`${JSON.stringify(plural)} is not a plural. Give a lower-case name such as "deployments".`);
  }
  if (scope !== "Namespaced" && scope !== "Cluster") {
    throw new RangeError(`The scope of ${kind} must be "Namespaced" or "Cluster".`);
  }
  return Object.freeze({ group, version, apiVersion, kind, plural, scope, ...(status && { status }), dynamic: true });
}
