import type { Kind, Scope, StatusShape } from "../kind/kind.ts";
import type { KubeInput, KubeObject } from "../meta/object.ts";

/** One row of the generated table of built-in kinds. */
export function builtIn<Read extends KubeObject, Write extends KubeInput>(
  apiVersion: Read["apiVersion"],
  kind: Read["kind"],
  plural: string,
  scope: Scope,
  status?: StatusShape,
): Kind<Read, Write> {
  const slash = apiVersion.indexOf("/");
  const [group, version] = [apiVersion.slice(0, Math.max(0, slash)), apiVersion.slice(slash + 1)];
  return Object.freeze({ group, version, apiVersion, kind, plural, scope, ...(status && { status }), builtIn: true });
}
