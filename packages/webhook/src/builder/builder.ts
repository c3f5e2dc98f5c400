import { aborted, deepEqual, isDnsLabel, isDnsSubdomain } from "@keelson/api";
import type { Declarations, Fields, Kind, ObjectOf, Permission, ReadDeclaration, ReadOptions } from "@keelson/api";
import type { Check, Gate, OperatorInfo, RunContext, Runnable } from "@keelson/manager";
import { sourceOf, type Certificates, type CertificateSource } from "../certs/certificates.ts";
import { Converter, type Spoke } from "../conversion/converter.ts";
import { deny } from "../admission/deny.ts";
import { declarationOf, kindHook, rawHook, type Handler, type Hook } from "./webhook.ts";
import type { ClientCertificates } from "../server/listener.ts";
import { reviewMemory } from "../review/memory.ts";
import { Refusals } from "../server/refusals.ts";
import { conversionPath, routesOf, type Handlers } from "../server/routes.ts";
import type {
  AdmissionContext,
  AdmissionRequest,
  Conversion,
  DraftOf,
  MutateOptions,
  Operation,
  OperationOn,
  RawOptions,
  Tried,
  TryVerb,
  ValidateOptions,
  Verdict,
  WebhookOptions,
  WithClient,
} from "../admission/types.ts";

/** Options of `webhookServer`. */
export interface WebhookServerOptions {
  readonly certs: Certificates;
  /** The Service in front of it. Default: `OPERATOR-webhook`. */
  readonly service?: string;
  /** The name of its webhook configurations, or of each. Default: the operator's. */
  readonly configuration?: string | { readonly mutating?: string; readonly validating?: string };
  /** Refuse callers without a client certificate. An API server sends one only if it is configured to. */
  readonly clientCertificates?: ClientCertificates;
}

type Change = "CREATE" | "UPDATE";

/**
 * Serves admission and conversion webhooks on every replica. Each method adds to this server and returns it. Declare
 * `reads`, `tries` and `permit` before the handlers that use them.
 */
export interface WebhookServer<R extends Kind = never, T extends Tried = never, X = unknown> extends Runnable {
  /** Lets handlers `get` and `list` a kind. */
  reads<K extends Kind>(kind: K | readonly K[], options?: ReadOptions<ObjectOf<K>>): WebhookServer<R | K, T, X>;
  /** Lets handlers dry-run writes to a kind with `ctx.try`. RBAC cannot tell these from real ones. Default: create. */
  tries<K extends Kind, V extends TryVerb = "create">(
    kind: K,
    verbs?: readonly V[],
  ): WebhookServer<R, T | readonly [K, V], X>;
  /** Declares any other rights, and opens `ctx.client`. */
  permit(...permissions: Permission[]): WebhookServer<R, T, WithClient>;
  /** Edits objects before they are checked and stored. Only what the handler changes in the draft is sent back. */
  mutate<K extends Kind>(
    kind: K,
    handler: (draft: DraftOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, Change>) => Verdict,
  ): this;
  mutate<K extends Kind, O extends Change = Change>(
    kind: K,
    options: MutateOptions<O>,
    handler: (draft: DraftOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, O>) => Verdict,
  ): this;
  /** Allows or denies objects that fit the schema. For a `DELETE` the object is the stored one. */
  validate<K extends Kind>(
    kind: K,
    handler: (object: ObjectOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, Change>) => Verdict,
  ): this;
  validate<K extends Kind, O extends Change | "DELETE" = Change>(
    kind: K,
    options: ValidateOptions<O>,
    handler: (object: ObjectOf<K>, context: AdmissionContext<R, T> & X & OperationOn<K, O>) => Verdict,
  ): this;
  /** Denies new and changed specs that break the kind's zod schema, such as by a refinement that no CRD can express. */
  enforce(kind: Kind, options?: WebhookOptions): this;
  /** Handles any request, such as for a subresource. In a mutating webhook `request.object` is a draft. */
  raw(
    options: RawOptions,
    handler: (
      request: AdmissionRequest & { readonly object?: Record<string, unknown> | null },
      context: AdmissionContext<R, T> & X,
    ) => Verdict,
  ): this;
  /** Converts between a kind's hub version and one other. Call it for each other version. */
  convert<Hub extends Kind, Other extends Kind>(hub: Hub, spoke: Other, conversion: Conversion<Hub, Other>): this;
}

/** Makes a webhook server. It listens on `--webhook-port` while `certs.ready` is open. */
export function webhookServer(options: WebhookServerOptions): WebhookServer {
  return new Server(options) as unknown as WebhookServer;
}

/** What has been declared on a server that `webhookServer` made. */
export function handlersOf(server: Runnable): Handlers {
  if (!(server instanceof Server)) throw new Error("Expected a server made by webhookServer()");
  return server.handlers;
}

class Server implements Runnable {
  readonly name = "webhooks";
  readonly leader = false;
  readonly linger = true;
  readonly when: readonly Gate[];
  readonly readyz: Readonly<Record<string, Check>>;
  readonly #options: WebhookServerOptions;
  readonly #source: CertificateSource;
  readonly #hooks: Hook[] = [];
  readonly #converter = new Converter();
  readonly #reads: ReadDeclaration[] = [];
  readonly #tries: Tried[] = [];
  readonly #permissions: Permission[] = [];
  #listening = 0;

  constructor(options: WebhookServerOptions) {
    const { certs, service, configuration = {} } = options;
    if (service !== undefined && !isDnsLabel(service)) {
      throw new Error(`The webhook Service's name must be a DNS label, not ${JSON.stringify(service)}`);
    }
    for (const name of typeof configuration === "string" ? [configuration] : Object.values(configuration)) {
      if (name === undefined || isDnsSubdomain(name)) continue;
      throw new Error(`A webhook configuration's name must be a DNS subdomain, not ${JSON.stringify(name)}`);
    }
    this.#options = options;
    this.#source = sourceOf(certs);
    this.#source.serve((operator) => this.declare(operator));
    this.when = [certs.ready];
    this.readyz = {
      webhooks: () => {
        if (!certs.ready.isOpen) throw new Error(certs.ready.reason);
        if (this.#listening === 0) throw new Error("the webhook server is not listening");
      },
    };
  }

  get handlers(): Handlers {
    const grants = { reads: this.#reads, tries: this.#tries, permitted: this.#permissions.length > 0 };
    return { hooks: this.#hooks, converter: this.#converter, grants };
  }

  reads(kinds: Kind | readonly Kind[], options: ReadOptions = {}): this {
    return this.#change(() => this.#reads.push(...[kinds].flat().map((kind) => ({ ...options, kind }))));
  }

  tries(kind: Kind, verbs: readonly TryVerb[] = ["create"]): this {
    return this.#change(() => this.#tries.push(...verbs.map((verb) => [kind, verb] as const)));
  }

  permit(...permissions: Permission[]): this {
    return this.#change(() => this.#permissions.push(...permissions));
  }

  mutate(kind: Kind, first: MutateOptions<Operation> | Handler, handler?: Handler): this {
    const [options, handle] = typeof first === "function" ? [{}, first] : [first, handler!];
    return this.#add(kindHook("mutate", kind, options, handle));
  }

  validate(kind: Kind, first: MutateOptions<Operation> | Handler, handler?: Handler): this {
    const [options, handle] = typeof first === "function" ? [{}, first] : [first, handler!];
    return this.#add(kindHook("validate", kind, options, handle));
  }

  enforce(kind: Kind, options: WebhookOptions = {}): this {
    const { check } = kind;
    if (!check) throw new Error(`${kind.kind} has no zod schema to enforce. Only a kind from defineKind has one.`);
    const content = ({ metadata: _metadata, status: _status, ...rest }: Fields): Fields => rest;
    const isMain = (kind.definition?.() as { version?: string } | undefined)?.version === kind.version;
    const handler: Handler = (object, context) => {
      const { old, request } = context as { old?: Fields; request: AdmissionRequest };
      // The API server converts each write for the webhooks of every version, and only the main one judges them all.
      const written = request.requestKind?.version ?? kind.version;
      if (!isMain && written !== kind.version && this.#enforces(kind, written)) return undefined;
      // An object stored before a rule existed can still be labelled and annotated.
      return old && deepEqual(content(old), content(object as Fields)) ? undefined : deny(check(object));
    };
    return this.#add(kindHook("enforce", kind, options, handler));
  }

  raw(options: RawOptions, handler: Handler): this {
    return this.#add(rawHook(options, handler));
  }

  convert(hub: Kind, kind: Kind, { toHub, fromHub }: Omit<Spoke, "kind">): this {
    return this.#change(() => this.#converter.add(hub, { kind, toHub, fromHub }));
  }

  declare(operator: OperatorInfo): Declarations {
    this.#converter.assertComplete();
    const { configuration = {}, service = `${operator.name}-webhook` } = this.#options;
    const nameFor = ({ entry }: Hook): string =>
      typeof configuration === "string" ? configuration : (configuration[entry.type] ?? operator.name);
    const tried = this.#tries.map(([kind, verb]): Permission => {
      return { kind, verbs: verb === "apply" ? ["create", "patch"] : [verb] };
    });
    return {
      reads: this.#reads,
      permissions: [...tried, ...this.#permissions],
      webhooks: this.#hooks.map((hook) => declarationOf(hook, nameFor(hook), operator.namespace)),
      conversions: this.#converter.hubs.map((kind) => ({ kind, path: conversionPath })),
      ports: [{ name: "webhook", port: operator.webhookPort, service }],
    };
  }

  async run(context: RunContext): Promise<void> {
    const { log } = context;
    const { Listener } = await import("../server/listener.ts");
    const memory = reviewMemory();
    const routes = routesOf(this.handlers, context, memory);
    const listener = new Listener(routes, this.#source.current(), {
      log,
      bodies: memory.bodies,
      refusals: new Refusals(context),
      clients: this.#options.clientCertificates,
    });
    const unsubscribe = this.#source.subscribe((pair) => listener.use(pair));
    try {
      const port = await listener.listen(context.operator.webhookPort);
      const paths = [...routes.keys()];
      context.expose({
        inspect: (subject) => (subject ? undefined : { port, paths }),
        busy: () => listener.inFlight > 0,
      });
      log.info({ port, paths }, "Serving webhooks");
      this.#listening++;
      await aborted(context.signal);
      this.#listening--;
    } finally {
      await listener.close(context.forceSignal);
      unsubscribe();
    }
  }

  #enforces({ group, plural }: Kind, version: string): boolean {
    return this.#hooks.some(
      ({ method, kind }) =>
        method === "enforce" && kind?.group === group && kind.plural === plural && kind.version === version,
    );
  }

  #add(hook: Hook): this {
    const { type, name, path } = hook.entry;
    if (path === conversionPath) throw new Error(`Webhook ${name}: the path ${path} is kept for conversion`);
    for (const { entry } of this.#hooks) {
      if (entry.path !== path && (entry.name !== name || entry.type !== type)) continue;
      const shared = entry.path === path ? `the path ${path}` : `the name ${name}`;
      throw new Error(`Two webhooks have ${shared}. Give the second a name and a path of its own in its options.`);
    }
    return this.#change(() => this.#hooks.push(hook));
  }

  #change(change: () => unknown): this {
    if (this.#listening > 0) throw new Error("The webhook server is running. Declare everything before it starts.");
    change();
    return this;
  }
}
