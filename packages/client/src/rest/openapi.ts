import { isFields, sleep, type Clock, type Fields, type Kind } from "@keelson/api";
import type { JSONSchemaProps } from "@keelson/api/kinds";
import { isApiError, unreadable } from "../errors/errors.ts";
import type { Reply } from "../transport/transport.ts";
import type { ServedSchema } from "../types.ts";
import { groupPath } from "./paths.ts";

/** The server looks for new API groups to publish once a second. */
const publishedWithin = 1500;
const pollInterval = 100;

/** What `/openapi/v3` says of a kind. Without an earlier answer, it allows a new CRD the time to be published. */
export async function fetchSchema(
  kind: Kind,
  known: ServedSchema | undefined,
  clock: Clock,
  fetch: (path: string, etag: string | undefined) => Promise<Reply>,
): Promise<ServedSchema | undefined> {
  const group = groupPath(kind, `read the schema of ${kind.kind}`);
  const deadline = clock.monotonic() + (known ? 0 : publishedWithin);
  for (;;) {
    try {
      const found = schemaIn(await fetch(`/openapi/v3${group}`, known?.etag), kind, group);
      if (found) return found;
    } catch (error) {
      if (isApiError(error) && error.code === 304) return known;
      if (!isApiError(error) || error.code !== 404) throw error;
    }
    if (clock.monotonic() >= deadline) return undefined;
    await sleep(clock, pollInterval);
  }
}

function schemaIn(reply: Reply, kind: Kind, group: string): ServedSchema | undefined {
  const document = reply.decode();
  if (!isFields(document)) throw unreadable(undefined, `the schema of ${kind.apiVersion} is not ${reply.codec.name}`);
  const { paths = {}, components } = document as { paths?: Fields; components?: { schemas?: Record<string, Fields> } };
  const schema = Object.values(components?.schemas ?? {}).find((each) =>
    (each["x-kubernetes-group-version-kind"] as Partial<Kind>[] | undefined)?.some(
      (named) => named.kind === kind.kind && named.group === kind.group && named.version === kind.version,
    ),
  );
  if (!schema) return undefined;
  const statusSubresource = ["", "/namespaces/{namespace}"].some(
    (scope) => `${group}${scope}/${kind.plural}/{name}/status` in paths,
  );
  return { schema: withoutDescriptions(schema), statusSubresource, etag: reply.headers.etag?.toString() };
}

/** Descriptions are most of a schema's size. */
function withoutDescriptions(node: JSONSchemaProps): JSONSchemaProps {
  delete (node as Fields).description;
  for (const child of [...Object.values(node.properties ?? {}), node.items, node.additionalProperties]) {
    if (isFields(child)) withoutDescriptions(child);
  }
  return node;
}
