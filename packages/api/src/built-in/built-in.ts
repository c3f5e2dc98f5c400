// The built-in kinds and their types. hack/generate-kinds.ts writes the `.generated.ts` files beside this one from a
// real API server. They take only types from client-node, which wire.ts maps to what is really sent.
import type { Scope } from "../kind/definition.ts";
import type { Kind, StatusShape } from "../kind/kind.ts";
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
