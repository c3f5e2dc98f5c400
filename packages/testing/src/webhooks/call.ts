// Calls a webhook server's handlers in this process. A request takes the same path as in the server from the parsed
// review on, so the answer is the one that the API server would get.
import { randomUUID } from "node:crypto";
import { copy, deepFreeze, systemClock } from "@keelson/api";
import type { Draft, FieldError, Fields, Frozen, Kind, KubeInput, KubeObject, Logger, ObjectOf } from "@keelson/api";
import { matchesQuery } from "@keelson/cache";
import type { Client } from "@keelson/client";
import type { Runnable } from "@keelson/manager";
import { admit, handlersOf } from "@keelson/webhook";
import type { AdmissionRequest, HandlerDeps, Webhook, Operation, PatchOperation, UserInfo } from "@keelson/webhook";
import { convert, withDefaults } from "@keelson/webhook/conversion";
import { withJsonPatch } from "../util/patches.ts";

/** One request for `callWebhook`. */
export interface WebhookCall<K extends Kind> {
  /** The kind that the request is about. */
  readonly kind: K;
  /**
   * The object that is written. Absent for a `DELETE`. It is passed as it is: no schema is checked and no default is
   * filled in.
   */
  readonly object?: Frozen<Draft<ObjectOf<K>>>;
  /** The stored object, for an `UPDATE` or a `DELETE`. */
  readonly old?: Frozen<Draft<ObjectOf<K>>>;
  /** What the request does. By default it follows from which of `object` and `old` are given. */
  readonly operation?: Operation;
  /** The subresource that is written, such as `status`. */
  readonly subResource?: string;
  /** Who makes the request. */
  readonly user?: UserInfo;
  /** Whether the request is a dry run. */
  readonly dryRun?: boolean;
  /** What `ctx.get` and `ctx.list` find, each with its `apiVersion` and `kind`. */
  readonly objects?: readonly (KubeInput & { readonly apiVersion: string; readonly kind: string } & Fields)[];
  /** For a handler that uses `ctx.try` or `ctx.client`. */
  readonly client?: Client;
  /** The operator's own namespace. Default: `default`. */
  readonly operatorNamespace?: string;
}

/** How a webhook answered. */
export interface WebhookResult<K extends Kind> {
  /** Whether the request may go ahead. */
  readonly allowed: boolean;
  /** Why it was denied. */
  readonly message: string | undefined;
  /** The fields that a denial names. */
  readonly errors: readonly FieldError[];
  /** What the handler gave to `ctx.warn`. */
  readonly warnings: readonly string[];
  /** What a mutating handler changed. */
  readonly patch: readonly PatchOperation[];
  /** The object with the patch applied, or the old one of a `DELETE`. */
  readonly object: ObjectOf<K>;
}

/**
 * Calls one admission handler as the server would, with no server and no cluster. `which` is `"mutate"`, `"validate"`
 * or `"enforce"`, or else a webhook's name or path. Selectors and match conditions are not applied.
 *
 * @example
 * ```ts
 * const { allowed, errors } = await callWebhook(hooks, "validate", {
 *   kind: Site,
 *   object: { spec: { image: "nginx:latest" } },
 * });
 * ```
 */
export async function callWebhook<K extends Kind>(
  server: Runnable,
  which: "mutate" | "validate" | "enforce" | (string & {}),
  call: WebhookCall<K>,
): Promise<WebhookResult<K>> {
  const { webhooks, access } = handlersOf(server);
  const request = requestFor(call);
  const webhook = webhookFor(webhooks, which, call.kind, request.operation);
  const stored = deepFreeze(copy(call.objects ?? [])) as unknown as readonly KubeObject[];
  const of = <T extends Kind>(kind: T): ObjectOf<T>[] =>
    stored.filter((object) => object.apiVersion === kind.apiVersion && object.kind === kind.kind);
  const deps: HandlerDeps = {
    access,
    namespace: call.operatorNamespace ?? "default",
    reader: {
      get: async (kind, { namespace, name }) =>
        of(kind).find(({ metadata }) => metadata.name === name && metadata.namespace === namespace),
      list: async (kind, query = {}) => of(kind).filter((object) => matchesQuery(query, object)),
    },
    get client(): Client {
      if (!call.client) throw new Error("This handler needs an API server. Give callWebhook a client.");
      return call.client;
    },
    log: silent(),
    clock: systemClock,
    onFailure: () => {},
  };

  const review = JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request });
  const deadline = systemClock.monotonic() + webhook.config.timeoutSeconds * 1000;
  const response = await admit(webhook, { value: JSON.parse(review) }, deps, deadline);
  const patch = JSON.parse(Buffer.from(response.patch ?? "", "base64").toString() || "[]") as PatchOperation[];
  const object = withJsonPatch((request.object ?? request.oldObject) as Fields, patch);
  return {
    allowed: response.allowed,
    message: response.status?.message,
    errors: (response.status?.details?.causes ?? []).map(({ field, message }) => ({ field, message })),
    warnings: response.warnings ?? [],
    patch,
    object: object as unknown as ObjectOf<K>,
  };
}

/**
 * Converts one object between two versions as the server would, with no server and no cluster.
 *
 * @example
 * ```ts
 * const site = callConversion(hooks, Site.versions.v1alpha1, Site, { spec: { picture: "nginx:1.27" } });
 * ```
 */
export function callConversion<From extends Kind, To extends Kind>(
  server: Runnable,
  from: From,
  to: To,
  object: Frozen<Draft<ObjectOf<From>>>,
): ObjectOf<To> {
  const converted = convert(handlersOf(server).converter, withDefaults(from, whole(from, object)!), to.apiVersion);
  return JSON.parse(JSON.stringify(converted)) as ObjectOf<To>;
}

function whole(kind: Kind, object: unknown): Fields | null {
  return object ? { apiVersion: kind.apiVersion, kind: kind.kind, metadata: {}, ...object } : null;
}

function requestFor<K extends Kind>(call: WebhookCall<K>): AdmissionRequest {
  const { group, version, kind, plural, scope } = call.kind;
  const [object, oldObject] = [whole(call.kind, call.object), whole(call.kind, call.old)];
  const metadata = (object ?? oldObject)?.metadata as KubeInput["metadata"];
  if (!metadata) throw new Error("callWebhook needs an object, an old one, or both");
  return {
    uid: randomUUID(),
    kind: { group, version, kind },
    resource: { group, version, resource: plural },
    subResource: call.subResource,
    name: metadata.name,
    namespace: scope === "Cluster" ? undefined : (metadata.namespace ?? "default"),
    operation: call.operation ?? (!object ? "DELETE" : oldObject ? "UPDATE" : "CREATE"),
    userInfo: call.user ?? { username: "test" },
    object,
    oldObject,
    dryRun: call.dryRun ?? false,
  };
}

function webhookFor(webhooks: readonly Webhook[], which: string, kind: Kind, operation: Operation): Webhook {
  const found = webhooks.filter(({ config, kind: own, method }) =>
    which === method
      ? own?.apiVersion === kind.apiVersion && own.kind === kind.kind && config.rules[0]!.operations.includes(operation)
      : which === config.name || which === config.path,
  );
  if (found.length === 1) return found[0]!;
  const paths = (found.length > 0 ? found : webhooks).map(({ config }) => config.path).join(", ");
  const count = found.length > 0 ? "More than one" : "No";
  throw new Error(
    `${count} webhook matches "${which}" for a ${operation} of ${kind.kind}. Name one by its path: ${paths}`,
  );
}

function silent(): Logger {
  const drop = (): void => {};
  return { debug: drop, info: drop, warn: drop, error: drop, child: silent };
}
