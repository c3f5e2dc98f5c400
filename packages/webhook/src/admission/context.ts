import { copy, isSameResource, resolveNamespace, resourceName } from "@keelson/api";
import type { Fields, Kind, Logger, ObjectKey } from "@keelson/api";
import type { Query } from "@keelson/cache";
import type { Client } from "@keelson/client";
import { Redactor, redactText } from "@keelson/manager";
import type { Draft } from "./draft.ts";
import type { AdmissionContext, AdmissionRequest, DryRuns, Operation, Tried, TryVerb, UserInfo } from "./types.ts";
import type { HandlerDeps, Webhook } from "./webhook.ts";

type AnyContext = AdmissionContext<Kind, Tried>;

/** One request's context. Its members are getters, so that a handler pays only for what it uses. */
export class RequestContext implements AnyContext {
  #request: AdmissionRequest;
  /** Set while the request's object is the handler's draft. */
  #draft: Draft | undefined;
  readonly #webhook: Webhook;
  readonly #deps: HandlerDeps;
  #warnings: string[] | undefined;
  #controller: AbortController | undefined;
  #log: Logger | undefined;
  #redactor: Redactor | undefined;

  constructor(request: AdmissionRequest, webhook: Webhook, deps: HandlerDeps, draft?: Draft) {
    this.#request = request;
    this.#draft = draft;
    this.#webhook = webhook;
    this.#deps = deps;
    if (request.kind.kind === "Secret" && !request.kind.group) {
      const secrets = [draft?.original(), request.object, request.oldObject];
      RequestContext.redactorOf(this).note({ apiVersion: "v1", kind: "Secret" }, secrets);
    }
  }

  /** Knows the Secrets that the handler has been given. */
  static redactorOf(context: RequestContext): Redactor {
    return (context.#redactor ??= new Redactor(context.log, [context.#request.namespace, context.#request.name]));
  }

  /** A text as the caller may read it. Plain JavaScript may give something else for one. */
  static redact(context: RequestContext, text: unknown): string {
    return context.#redactor?.redact(String(text)) ?? redactText(String(text));
  }

  /** The warnings that a handler has given. */
  static warningsOf(context: RequestContext): string[] | undefined {
    return context.#warnings;
  }

  /** Tells a handler that its time is up. */
  static abort(context: RequestContext, reason: Error): void {
    (context.#controller ??= new AbortController()).abort(reason);
  }

  get request(): AdmissionRequest {
    if (this.#draft) this.#request = { ...this.#request, object: copy<Fields>(this.#draft.original()) };
    this.#draft = undefined;
    return this.#request;
  }

  get operation(): Operation {
    return this.#request.operation;
  }

  get old(): unknown {
    return this.#request.oldObject ?? undefined;
  }

  get namespace(): string | undefined {
    // A request for a Namespace carries that Namespace's own name here.
    return this.#webhook.kind?.scope === "Cluster" ? undefined : this.#request.namespace || undefined;
  }

  get user(): UserInfo {
    return this.#request.userInfo;
  }

  get dryRun(): boolean {
    return this.#request.dryRun === true;
  }

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  get log(): Logger {
    const { uid, operation, namespace, name } = this.#request;
    const webhook = this.#webhook.config.name;
    return (this.#log ??= this.#deps.log.child({ webhook, requestID: uid, operation, namespace, name }));
  }

  get warn(): AnyContext["warn"] {
    return (message) => void (this.#warnings ??= []).push(message);
  }

  /** The API server may hear before or after the cache does that the request's namespace is selected. */
  get #reader(): HandlerDeps["reader"] {
    const { reader } = this.#deps;
    return reader.from?.({ home: this.namespace }) ?? reader;
  }

  get get(): AnyContext["get"] {
    const get = async (kind: Kind, key: string | ObjectKey): Promise<unknown> =>
      this.#noteSecrets(kind, await this.#reader.get(kind, this.#keyOf(kind, key), this.signal));
    return get as AnyContext["get"];
  }

  get list(): AnyContext["list"] {
    return async (declared, { allNamespaces, ...query } = {}) => {
      const kind = declared as Kind;
      const namespace = this.#namespaceFor(kind, query.namespace);
      const objects = await this.#reader.list(
        kind,
        { ...(query as Query), namespace: allNamespaces ? undefined : namespace },
        this.signal,
      );
      return this.#noteSecrets(kind, objects) as never;
    };
  }

  get try(): DryRuns<Tried> {
    const client = (kind: Kind, verb: TryVerb): Client => {
      if (!this.#deps.access.tries.some(([each, may]) => may === verb && isSameResource(each, kind))) {
        throw new Error(`This write is not declared. Add .tries(${kind.kind}, ["${verb}"]) to the webhook server.`);
      }
      return RequestContext.redactorOf(this).client(this.#deps.client.with({ dryRun: true, signal: this.signal }));
    };
    return {
      create: async (kind, object) => client(kind, "create").create(kind, object),
      apply: async (kind, object) => client(kind, "apply").apply(kind, object),
      patch: async (kind, key, merge) => client(kind, "patch").patch(kind, key, { merge }),
      delete: async (kind, key) => {
        await client(kind, "delete").delete(kind, key);
      },
    };
  }

  get client(): Client {
    if (this.#deps.access.permissions.length === 0) {
      throw new Error("The plain client is closed. Add .permit(rule) to the webhook server for what it needs.");
    }
    const client = this.#deps.client.with({ signal: this.signal, ...(this.dryRun && { dryRun: true }) });
    return RequestContext.redactorOf(this).client(client);
  }

  #noteSecrets<T>(kind: Kind, objects: T): T {
    return kind.kind === "Secret" ? RequestContext.redactorOf(this).note(kind, objects) : objects;
  }

  /** Where to look for a declared kind. */
  #namespaceFor(kind: Kind, given: string | undefined): string | undefined {
    const reads = this.#deps.access.reads.filter((read) => isSameResource(read.kind, kind));
    if (reads.length === 0) {
      throw new Error(`Reading ${resourceName(kind)} is not declared. Add .reads(${kind.kind}) to the webhook server.`);
    }
    if (kind.scope === "Cluster") return undefined;
    const declared = reads.every((read) => read.namespace === reads[0]!.namespace) ? reads[0]!.namespace : undefined;
    return resolveNamespace(given ?? declared ?? this.namespace, this.#deps);
  }

  #keyOf(kind: Kind, key: string | ObjectKey): ObjectKey {
    const { name, namespace: given } = typeof key === "string" ? { name: key, namespace: undefined } : key;
    const namespace = this.#namespaceFor(kind, given);
    if (namespace || kind.scope === "Cluster") return { name, namespace };
    throw new Error(`The request has no namespace, so ${kind.kind} ${name} needs {namespace, name}.`);
  }
}
