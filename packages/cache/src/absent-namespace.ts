import { Namespace } from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";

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
