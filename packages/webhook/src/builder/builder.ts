// The chain of `webhookServer`. Each method checks its arguments and adds to `handlers`; none does I/O.
//
// - No two webhooks share a path, nor two of one type a name.
// - Nothing can be added while the server listens, since its routes are fixed by then.
// - The type parameters record what was declared, so that an undeclared read or write does not compile.
import type { Kind, ObjectOf, Permission, ReadOptions } from "@keelson/api";
import type { Runnable } from "@keelson/manager";
import { enforceSchema } from "../admission/enforce.ts";
import type {
  AdmissionContext,
  AdmissionRequest,
  DraftOf,
  Operation,
  OperationOn,
  Tried,
  TryVerb,
  Verdict,
  WithClient,
} from "../admission/types.ts";
import type { AdmissionHandler, Webhook } from "../admission/webhook.ts";
import type { Spoke } from "../conversion/converter.ts";
import type { Conversion } from "../conversion/types.ts";
import { conversionPath, type Handlers } from "../server/routes.ts";
import { WebhookRunnable, type WebhookServerOptions } from "../server/runnable.ts";
import type { MutateOptions, RawOptions, ValidateOptions, WebhookOptions } from "./options.ts";
import { kindWebhook, rawWebhook } from "./webhook.ts";

type WriteOperation = "CREATE" | "UPDATE";

/**
 * Serves admission and conversion webhooks on every replica. Each method adds to this server and returns it. Declare
 * `reads`, `tries` and `permit` before the handlers that use them.
 */
export interface WebhookServer<R extends Kind = never, T extends Tried = never, X = unknown> extends Runnable {
  /**
   * Lets handlers `get` and `list` a kind.
   *
   * @example
   * ```ts
   * webhookServer({ certs })
   *   .reads(Namespace)
   *   .validate(Pod, async (pod, ctx) => {
   *     const namespace = await ctx.get(Namespace, pod.metadata.namespace);
   *     if (namespace?.metadata.labels?.frozen) return deny("the namespace is frozen");
   *   });
   * ```
   */
  reads<K extends Kind>(kind: K | readonly K[], options?: ReadOptions<ObjectOf<K>>): WebhookServer<R | K, T, X>;
  /**
   * Lets handlers dry-run writes to a kind with `ctx.try`. The operator gets the right to make them for real too, since
   * RBAC cannot tell the two apart. The default verb is `create`.
   *
   * @example
   * ```ts
   * webhookServer({ certs })
   *   .tries(ConfigMap, ["create"])
   *   .validate(Site, async ({ metadata: { namespace, name } }, ctx) => {
   *     await ctx.try.create(ConfigMap, { metadata: { namespace, name } });
   *   });
   * ```
   */
  tries<K extends Kind, V extends TryVerb = "create">(
    kind: K,
    verbs?: readonly V[],
  ): WebhookServer<R, T | readonly [K, V], X>;
  /**
   * Declares any other rights, and gives handlers `ctx.client`.
   *
   * @example
   * ```ts
   * webhookServer({ certs })
   *   .permit({ kind: Namespace, verbs: ["get"] })
   *   .validate(Site, async (site, ctx) => {
   *     const namespace = await ctx.client.get(Namespace, { name: site.metadata.namespace });
   *     if (namespace?.metadata.labels?.frozen) return deny("the namespace is frozen");
   *   });
   * ```
   */
  permit(...permissions: Permission[]): WebhookServer<R, T, WithClient>;
  /**
   * Edits objects before they are checked and stored. Only what the handler changes in the draft is sent back.
   *
   * @example
   * ```ts
   * webhookServer({ certs }).mutate(Site, (site) => {
   *   (site.metadata.labels ??= {})["app.kubernetes.io/name"] ??= "site";
   * });
   * ```
   */
  mutate<K extends Kind>(
    kind: K,
    handler: (draft: DraftOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, WriteOperation>) => Verdict,
  ): this;
  /**
   * Edits objects, with options.
   *
   * @example
   * ```ts
   * webhookServer({ certs }).mutate(Pod, { operations: ["CREATE"], objectSelector: "inject=true" }, (pod) => {
   *   pod.spec?.containers?.push({ name: "proxy", image: "proxy:1.0" });
   * });
   * ```
   */
  mutate<K extends Kind, O extends WriteOperation = WriteOperation>(
    kind: K,
    options: MutateOptions<O>,
    handler: (draft: DraftOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, O>) => Verdict,
  ): this;
  /**
   * Allows or denies objects that fit the schema. For a `DELETE` the object is the stored one.
   *
   * @example
   * ```ts
   * webhookServer({ certs }).validate(Site, ({ spec }) => {
   *   if (spec.image.endsWith(":latest")) return deny("spec.image", "pin a tag");
   * });
   * ```
   */
  validate<K extends Kind>(
    kind: K,
    handler: (object: ObjectOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, WriteOperation>) => Verdict,
  ): this;
  /**
   * Allows or denies objects, with options.
   *
   * @example
   * ```ts
   * webhookServer({ certs }).validate(Site, { operations: ["DELETE"] }, ({ metadata }) => {
   *   if (metadata.labels?.protected) return deny(`${metadata.name} is protected`);
   * });
   * ```
   */
  validate<K extends Kind, O extends WriteOperation | "DELETE" = WriteOperation>(
    kind: K,
    options: ValidateOptions<O>,
    handler: (object: ObjectOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, O>) => Verdict,
  ): this;
  /**
   * Denies new and changed specs that break the kind's zod schema, such as by a refinement that no CRD can express.
   *
   * @example
   * ```ts
   * webhookServer({ certs }).enforce(Site);
   * ```
   */
  enforce(kind: Kind, options?: WebhookOptions): this;
  /**
   * Handles any request, such as for a subresource. In a mutating webhook `request.object` is a draft.
   *
   * @example
   * ```ts
   * const rules = [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods/exec"], operations: ["CONNECT"] }] as const;
   * webhookServer({ certs }).raw({ type: "validating", name: "exec.pods.example.com", path: "/exec", rules }, (request) => {
   *   if (request.namespace === "production") return deny("no shells in production");
   * });
   * ```
   */
  raw(
    options: RawOptions,
    handler: (
      request: AdmissionRequest & { readonly object?: Record<string, unknown> | null },
      context: AdmissionContext<R, T> & X,
    ) => Verdict,
  ): this;
  /**
   * Converts between a kind's hub version and one other. Call it for each other version.
   *
   * @example
   * ```ts
   * webhookServer({ certs }).convert(Site, Site.versions.v1alpha1, {
   *   toHub: ({ spec }) => ({ spec: { image: spec.picture } }),
   *   fromHub: ({ spec }) => ({ spec: { picture: spec.image } }),
   * });
   * ```
   */
  convert<Hub extends Kind, Other extends Kind>(hub: Hub, spoke: Other, conversion: Conversion<Hub, Other>): this;
}

/**
 * Makes a webhook server. It listens on `--webhook-port` while `certs.ready` is open.
 *
 * @example
 * ```ts
 * manager.add(
 *   webhookServer({ certs: certificates() }).validate(Site, ({ spec }) => {
 *     if (spec.image.endsWith(":latest")) return deny("spec.image", "pin a tag");
 *   }),
 * );
 * ```
 */
export function webhookServer(options: WebhookServerOptions): WebhookServer {
  return new Builder(options) as unknown as WebhookServer;
}

/** What has been declared on a server that `webhookServer` made. */
export function handlersOf(server: Runnable): Handlers {
  if (!(server instanceof Builder)) throw new Error("Expected a server made by webhookServer()");
  return server.handlers;
}

class Builder extends WebhookRunnable {
  reads(kinds: Kind | readonly Kind[], options: ReadOptions = {}): this {
    return this.#change(() => this.handlers.access.reads.push(...[kinds].flat().map((kind) => ({ ...options, kind }))));
  }

  tries(kind: Kind, verbs: readonly TryVerb[] = ["create"]): this {
    return this.#change(() => this.handlers.access.tries.push(...verbs.map((verb) => [kind, verb] as const)));
  }

  permit(...permissions: Permission[]): this {
    return this.#change(() => this.handlers.access.permissions.push(...permissions));
  }

  mutate(kind: Kind, first: MutateOptions<Operation> | AdmissionHandler, handler?: AdmissionHandler): this {
    const [options, handle] = typeof first === "function" ? [{}, first] : [first, handler!];
    return this.#add(kindWebhook("mutate", kind, options, handle));
  }

  validate(kind: Kind, first: MutateOptions<Operation> | AdmissionHandler, handler?: AdmissionHandler): this {
    const [options, handle] = typeof first === "function" ? [{}, first] : [first, handler!];
    return this.#add(kindWebhook("validate", kind, options, handle));
  }

  enforce(kind: Kind, options: WebhookOptions = {}): this {
    return this.#add(kindWebhook("enforce", kind, options, enforceSchema(kind, this.handlers.webhooks)));
  }

  raw(options: RawOptions, handler: AdmissionHandler): this {
    return this.#add(rawWebhook(options, handler));
  }

  convert(hub: Kind, kind: Kind, { toHub, fromHub }: Omit<Spoke, "kind">): this {
    return this.#change(() => this.handlers.converter.add(hub, { kind, toHub, fromHub }));
  }

  #add(webhook: Webhook): this {
    const { type, name, path } = webhook.config;
    if (path === conversionPath) throw new Error(`Webhook ${name}: the path ${path} is kept for conversion`);
    for (const { config } of this.handlers.webhooks) {
      if (config.path !== path && (config.name !== name || config.type !== type)) continue;
      const shared = config.path === path ? `the path ${path}` : `the name ${name}`;
      throw new Error(`Two webhooks have ${shared}. Give the second a name and a path of its own in its options.`);
    }
    return this.#change(() => this.handlers.webhooks.push(webhook));
  }

  #change(change: () => unknown): this {
    if (this.listening) throw new Error("The webhook server is running. Declare everything before it starts.");
    change();
    return this;
  }
}
