import { isFields, type KubeInput, type KubeObject } from "@keelson/api";
import type { EncodedBody } from "../codec/codec.ts";
import { encodeObject, encodePatch, type PatchType } from "../codec/negotiate.ts";
import { describeRequest } from "../errors/errors.ts";
import type { HttpRequest } from "../transport/transport.ts";
import type { ApiRequest, DeleteOptions, Patch, WriteReport } from "../types.ts";
import { asObject, isFinished } from "./objects.ts";

const patchTypes: ReadonlySet<string> = new Set<PatchType>(["merge", "json", "strategic"]);

/** The types of the subresource bodies that callers need not spell out. */
const subresourceTypes: Readonly<Record<string, object>> = {
  scale: { apiVersion: "autoscaling/v1", kind: "Scale" },
  eviction: { apiVersion: "policy/v1", kind: "Eviction" },
};

/** The part of a request that says what is written. */
export type WriteRequest = Pick<HttpRequest, "method" | "content">;

/** An object with its kind's `apiVersion` and `kind`, which it may repeat but not contradict. */
export function withTypeMeta(object: KubeInput, request: ApiRequest): KubeInput {
  const { apiVersion, kind } = request.kind;
  if (object.apiVersion === apiVersion && object.kind === kind) return object;
  if ((object.apiVersion ?? apiVersion) !== apiVersion || (object.kind ?? kind) !== kind) {
    const found = `${object.apiVersion ?? apiVersion} ${object.kind ?? kind}`;
    throw new TypeError(
      `Cannot ${describeRequest(request)}: the object says it is ${found}, not ${apiVersion} ${kind}`,
    );
  }
  return { ...object, apiVersion, kind };
}

/** A patch on the wire. */
export function patchRequest(patch: Patch<unknown>, request: ApiRequest): WriteRequest {
  const [type = "", ...others] = isFields(patch) ? Object.keys(patch) : [];
  const content = patchTypes.has(type) && (patch as Record<string, unknown>)[type];
  if (others.length > 0 || !(type === "json" ? Array.isArray(content) : isFields(content))) {
    const forms = "{merge: {…}}, {json: […]} or {strategic: {…}}";
    throw new TypeError(`Cannot ${describeRequest(request)}: a patch is exactly one of ${forms}`);
  }
  return { method: "PATCH", content: encodePatch(type as PatchType, content, request) };
}

/** A delete on the wire. With a body the server ignores the query, so a dry run must be asked for here. */
export function deleteRequest(options: DeleteOptions | undefined, request: ApiRequest): WriteRequest {
  const { preconditions: given, propagationPolicy, gracePeriodSeconds } = options ?? {};
  const preconditions = given && { uid: given.uid, resourceVersion: given.resourceVersion };
  const dryRun = request.dryRun ? ["All"] : undefined;
  const body = {
    apiVersion: "v1",
    kind: "DeleteOptions",
    preconditions,
    propagationPolicy,
    gracePeriodSeconds,
    dryRun,
  };
  return { method: "DELETE", content: encodeObject(body, request) };
}

/** The body of a create or update of a subresource, with the object's name filled in. */
export function subresourceBody(body: KubeInput, request: ApiRequest): EncodedBody {
  const { name, namespace, subresource = "" } = request;
  return encodeObject(
    { ...subresourceTypes[subresource], ...body, metadata: { name, namespace, ...body.metadata } },
    request,
  );
}

/** What a successful write did, going by its reply. `undefined` means that nothing is kept, as for a review. */
export function outcomeOf(request: ApiRequest, reply: unknown): WriteReport | undefined {
  const { verb, kind, subresource } = request;
  if (verb === "deletecollection" || !isFields(reply)) return { request, outcome: "unknown" };
  if (verb === "delete" && reply.kind === "Status" && reply.apiVersion === "v1") {
    return { request, outcome: "deleted", uid: (reply.details as { uid?: string } | undefined)?.uid };
  }
  const object = (reply.kind ?? kind.kind) === kind.kind ? asObject(reply, kind) : undefined;
  if (!object) return { request, outcome: "unknown" };
  if (isGone(object, request)) return { request, outcome: "deleted", uid: object.metadata.uid };
  if (object.metadata.resourceVersion || request.dryRun) return { request, outcome: "stored", object };
  return verb === "create" && subresource === undefined ? undefined : { request, outcome: "unknown" };
}

function isGone(object: KubeObject, { verb, kind }: ApiRequest): boolean {
  return (verb === "delete" && !object.metadata.deletionTimestamp) || isFinished(object, kind);
}
