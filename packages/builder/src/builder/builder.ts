// The chain that describes a controller. Its interfaces add up the types, and its class only collects a
// `ControllerSpec`. A mistake in the chain throws at once; nothing touches a cluster until the runnable is started.
import type {
  ConditionSet,
  Declarations,
  Keeps,
  Kind,
  KindPermission,
  KubeObject,
  ObjectKey,
  ObjectOf,
  Permission,
  ReadOptions,
} from "@keelson/api";
import type { OperatorInfo, Runnable } from "@keelson/manager";
import { runController } from "../controller/start.ts";
import type { Managed } from "../managed/manage.ts";
import { manageSettingsOf } from "../spec/manage-options.ts";
import { settingsOf } from "../spec/options.ts";
import type { ControllerOptions } from "../spec/options.ts";
import { partsKey } from "../spec/parts.ts";
import { declarationsOf } from "../spec/rbac.ts";
import { hasFixedKeys, needsFinalizer } from "../spec/spec.ts";
import type { ControllerSpec, Handler, WatchSpec } from "../spec/spec.ts";
import { beyondMetadata } from "../triggers/metadata-index.ts";
import { yieldsEverywhere } from "../triggers/sources.ts";
import type { Context, Owns, Permits, PermittedContext, Reads, StatusOf, Writes, WriteVerb } from "../types/context.ts";
import type { ExternalResource, ManageOptions } from "../types/managed.ts";
import type { Outcome } from "../types/outcome.ts";
import type { Mapper, Predicate, Source } from "../types/triggers.ts";

/** Which objects of a kind are watched, and which of their updates matter. */
export interface WatchOptions<T extends KubeObject = KubeObject> extends ReadOptions<T> {
  /** Whether whole `objects` are kept in memory, or only their `metadata`. */
  readonly cache?: "objects" | "metadata";
  /** An update causes a reconcile if any of these passes it. By default every update does. */
  readonly on?: readonly Predicate<T>[];
}

/** Which objects of a kind a controller is for. */
export interface ForOptions<T extends KubeObject = KubeObject> extends Omit<WatchOptions<T>, "cache"> {
  /**
   * Reconciles only the objects for which this holds. Unlike a selector it is checked in the process, so controllers
   * with different filters share one watch. An object that stops passing keeps its children, and is still finalized.
   */
  where?(this: void, object: T): boolean;
}

/** Which children of a kind are watched, and where they may be. */
export interface OwnsOptions<T extends KubeObject = KubeObject> extends WatchOptions<T> {
  /**
   * Children may be in any namespace, so they get no owner reference and a finalizer deletes them. `namespace` implies
   * it.
   */
  readonly crossNamespace?: boolean;
}

type ContextFor<Grants extends string, Status> = "permit" extends Grants
  ? PermittedContext<Grants, Status>
  : Context<Grants, Status>;

/**
 * The context that a builder's `reconcile` gets, for helpers: `ContextOf<typeof builder>`.
 *
 * @example
 * ```ts
 * const builder = controller("pages").for(Website).owns(ConfigMap);
 * const removePages = (ctx: ContextOf<typeof builder>) => ctx.prune(ConfigMap);
 * ```
 */
export type ContextOf<Builder extends { readonly "~context"?: unknown }> = NonNullable<Builder["~context"]>;

type Reconcile<For extends Kind | undefined, Grants extends string, Status> = (
  subject: For extends Kind ? ObjectOf<For> : ObjectKey,
  context: ContextFor<Grants, Status>,
) => Outcome | void | Promise<Outcome | void>;

/** Declares what a controller watches and may do. It is immutable: each call gives a new builder. */
export interface ControllerBuilder<For extends Kind | undefined, Grants extends string, Status> {
  /** Never set: it only carries the type. */
  readonly "~context"?: ContextFor<Grants, Status>;
  /** The controller's name. */
  readonly name: string;
  /** What the chain needs from the cluster so far. It lets `manager.permit` take a builder. */
  declare(): Declarations;
  /**
   * Declares the kinds of its children, which it may `apply`, `create`, `prune` and `delete`. When a child changes, its
   * owner is reconciled.
   *
   * @example
   * ```ts
   * controller("sites").for(Website).owns([Deployment, Service]).owns(Secret, { crossNamespace: true });
   * ```
   */
  owns<K extends Kind>(
    kinds: K | readonly K[],
    options?: NoInfer<OwnsOptions<ObjectOf<K>>>,
  ): ControllerBuilder<For, Grants | Owns<K>, Status>;
  /**
   * Declares kinds that it may `get` and `list`. When such an object changes, every reconcile that read it runs again.
   *
   * @example
   * ```ts
   * controller("sites").for(Website).reads(Secret, { labelSelector: "app=web" });
   * ```
   */
  reads<K extends Kind>(
    kinds: K | readonly K[],
    options?: NoInfer<ReadOptions<ObjectOf<K>>>,
  ): ControllerBuilder<For, Grants | Reads<K>, Status>;
  /**
   * Declares a kind as `reads` does. When such an object changes, `map` also says which objects to reconcile.
   *
   * @example
   * ```ts
   * controller("sites").for(Website).watches(Pod, byLabel("example.com/site"));
   * ```
   */
  watches<K extends Kind>(
    kind: K,
    map: Mapper<ObjectOf<K>>,
    options?: NoInfer<WatchOptions<ObjectOf<K>>>,
  ): ControllerBuilder<For, Grants | Reads<K>, Status>;
  /**
   * Reconciles the keys that a source yields, for events from outside Kubernetes.
   *
   * @example
   * ```ts
   * controller("sites").for(Website).watches(every("5m"));
   * ```
   */
  watches(source: Source): ControllerBuilder<For, Grants, Status>;
  /**
   * Declares writes to objects that the controller does not own.
   *
   * @example
   * ```ts
   * controller("restarts").for(Secret).reads(Deployment).writes(Deployment, ["patch"]);
   * ```
   */
  writes<K extends Kind, V extends WriteVerb>(
    kinds: K | readonly K[],
    verbs: readonly V[],
    options?: Pick<KindPermission, "namespace" | "names">,
  ): ControllerBuilder<For, Grants | Writes<K, V>, Status>;
  /**
   * Declares any other right, and gives `ctx` its `client` and `discover`.
   *
   * @example
   * ```ts
   * controller("drain").for(Node).permit({ kind: Pod, subresource: "eviction", verbs: ["create"] });
   * ```
   */
  permit(...permissions: readonly Permission[]): ControllerBuilder<For, Grants | Permits, Status>;
  /**
   * Lets a reconcile write `ctx.status`. Given a condition type such as `"Ready"`, it also reports each outcome in that
   * condition, and sets `observedGeneration`. Given a condition set, a reconcile that returns nothing reports the
   * summary of the set.
   *
   * @example
   * ```ts
   * controller("sites").for(Website).reports("Ready");
   * ```
   */
  reports(condition?: string | ConditionSet): ControllerBuilder<For, Grants, For extends Kind ? StatusOf<For> : never>;
  /**
   * Sets the function that cleans up when an object is deleted. The object stays until the function returns nothing. It
   * may be called more than once.
   *
   * @example
   * ```ts
   * controller("sites")
   *   .for(Website)
   *   .finalize(async (site, { signal }) => {
   *     await fetch(`https://cdn.example.com/sites/${site.metadata.uid}`, { method: "DELETE", signal });
   *   });
   * ```
   */
  finalize(finalize: Reconcile<For, Grants, Status>): ControllerBuilder<For, Grants, Status>;
  /**
   * Ends the chain with the function that makes the world match an object.
   *
   * @example
   * ```ts
   * controller("hello")
   *   .for(ConfigMap)
   *   .reconcile((map, ctx) => ctx.log.info(`Hello, ${map.metadata.name}`));
   * ```
   */
  reconcile(reconcile: Reconcile<For, Grants, Status>): Runnable;
  /**
   * Ends the chain with the resource outside the cluster that each object stands for. keelson observes it, creates or
   * updates it, polls it for drift, and deletes it with the object. `describe` is called for the deletion too.
   *
   * @example
   * ```ts
   * const pages = new Map<string, { html: string; tag: string }>();
   * controller("pages")
   *   .for(Website)
   *   .manage({ name: "page" }, ({ metadata: { name }, spec }) => ({
   *     id: name,
   *     observe: ({ id }) => pages.get(id),
   *     isOurs: (page, { tag }) => page.tag === tag,
   *     create: ({ tag }) => void pages.set(name, { html: spec.html, tag }),
   *     upToDate: ({ html }) => html === spec.html,
   *     update: ({ id, tag }) => void pages.set(id, { html: spec.html, tag }),
   *     delete: ({ id }) => void pages.delete(id),
   *   }));
   * ```
   */
  manage<Observed>(
    options: ManageOptions<For extends Kind ? ObjectOf<For> : never>,
    describe: (
      object: For extends Kind ? ObjectOf<For> : never,
      context: ContextFor<Grants, Status>,
    ) => ExternalResource<Observed> | Outcome | Promise<ExternalResource<Observed> | Outcome>,
  ): Runnable;
}

type NoStatus = "add .reports() to the controller";

/** The first call of a chain, which says what the controller reconciles. */
export interface ControllerStart {
  /**
   * Reconciles each object of a kind.
   *
   * @example
   * ```ts
   * controller("sites").for(Website, { on: [generationChanged] });
   * ```
   */
  for<K extends Kind>(kind: K, options?: NoInfer<ForOptions<ObjectOf<K>>>): ControllerBuilder<K, Reads<K>, NoStatus>;
  /**
   * Reconciles keys, whether or not an object has them: those given here, and those that `watches` yields. A key is a
   * name, with or without a namespace.
   *
   * @example
   * ```ts
   * controller("inventory").forKeys([{ name: "all" }]).watches(Node, toAll);
   * ```
   */
  forKeys(keys?: readonly ObjectKey[]): ControllerBuilder<undefined, never, never>;
}

/**
 * Starts the chain of calls that describes a controller. Its name appears in logs, in metrics and in `--controllers`,
 * and is the field manager of its writes.
 *
 * @example
 * ```ts
 * const pages = controller("pages")
 *   .for(Website)
 *   .owns(ConfigMap)
 *   .reports("Ready")
 *   .reconcile(async ({ metadata: { name }, spec }, ctx) => {
 *     await ctx.apply(ConfigMap, { metadata: { name }, data: { "index.html": spec.html } });
 *   });
 * ```
 */
export function controller(name: string, options: ControllerOptions = {}): ControllerStart {
  if (!/^[a-z\d](?:[a-z\d.-]{0,61}[a-z\d])?$/.test(name)) {
    throw new Error(
      `${JSON.stringify(name)} cannot name a controller: use up to 63 lower-case letters, digits, dots and dashes`,
    );
  }
  settingsOf(name, options);
  const spec: ControllerSpec = { name, options, keys: [], watches: [], sources: [], writes: [], permits: [] };
  // The interfaces above add up the types; the chain itself only collects data.
  return {
    for: (kind: Kind, { where, ...watch }: ForOptions = {}) =>
      new Builder({ ...spec, primary: kind, where }).addWatch("for", kind, watch),
    forKeys: (keys: readonly ObjectKey[] = []) => new Builder({ ...spec, keys }),
  } as unknown as ControllerStart;
}

class Builder {
  readonly #spec: ControllerSpec;

  constructor(spec: ControllerSpec) {
    this.#spec = spec;
  }

  get name(): string {
    return this.#spec.name;
  }

  declare(operator?: OperatorInfo): Declarations {
    return declarationsOf(this.#spec, operator?.watchLabelSelector !== undefined);
  }

  addWatch(role: WatchSpec["role"], kinds: Kind | readonly Kind[], options: OwnsOptions = {}, map?: Mapper): Builder {
    const { on, crossNamespace: _, ...read } = options;
    const sharded = this.#spec.primary !== undefined && (role === "for" || role === "owns");
    const keeps = read.cache === undefined ? this.#keeps(role) : undefined;
    const added = [kinds].flat().map((kind) => {
      const noOwnerReference = role === "owns" && lacksReference(this.#spec.primary, kind, options);
      return { role, on, map, noOwnerReference, read: { ...read, kind, sharded, keeps, partial: true } };
    });
    return this.#with({ watches: [...this.#spec.watches, ...added] });
  }

  owns(kinds: Kind | readonly Kind[], options?: OwnsOptions): Builder {
    return this.addWatch("owns", kinds, options);
  }

  reads(kinds: Kind | readonly Kind[], options?: WatchOptions): Builder {
    return this.addWatch("reads", kinds, options);
  }

  watches(what: Kind | Source, map?: Mapper, options?: WatchOptions): Builder {
    if (typeof what === "function") return this.#with({ sources: [...this.#spec.sources, what] });
    return this.addWatch("watches", what, options, map);
  }

  writes(kinds: Kind | readonly Kind[], verbs: readonly WriteVerb[], options?: object): Builder {
    const added = [kinds].flat().map((kind) => ({ ...options, kind, verbs }));
    return this.#with({ writes: [...this.#spec.writes, ...added] });
  }

  permit(...permissions: readonly Permission[]): Builder {
    return this.#with({ permits: [...this.#spec.permits, ...permissions] });
  }

  reports(condition?: string | ConditionSet): Builder {
    const [type, set] = typeof condition === "object" ? [condition.top, condition] : [condition];
    const { kind, status } = this.#primary("reports");
    if (!status) this.#refuse(`${kind} has no status to report in; remove .reports(), or give the kind a status`);
    if (type !== undefined && status.fields?.includes("conditions") === false) {
      this.#refuse(`the status of ${kind} has no conditions; call .reports() without a type`);
    }
    return this.#with({ reports: { type, set } });
  }

  finalize(finalize: Handler): Builder {
    this.#primary("finalize");
    return this.#with({ finalize });
  }

  reconcile(reconcile: Handler): Runnable {
    const spec = this.#spec;
    if (spec.primary && spec.options.finalizer === false && needsFinalizer(spec)) {
      this.#refuse("it has clean-up to do, which needs a finalizer; remove `finalizer: false`");
    }
    if (hasFixedKeys(spec) && spec.keys.length === 0) {
      this.#refuse("nothing would ever run it; give .forKeys() some keys, or add .watches()");
    }
    for (const index of spec.watches.flatMap(({ map }) => map?.index ?? [])) {
      const problem = beyondMetadata(spec, index);
      if (problem) this.#refuse(problem);
    }
    const runnable = {
      name: spec.name,
      spread: spec.options.workers !== 1 && spec.sources.every(yieldsEverywhere),
      declare: (operator) => this.declare(operator),
      run: (context) => runController(spec, reconcile, context),
    } satisfies Runnable;
    return Object.assign(runnable, { [partsKey]: { spec, handler: reconcile } });
  }

  manage(options: ManageOptions, describe: Handler): Runnable {
    this.#primary("manage");
    const { name, finalize } = this.#spec;
    const managed: Managed = { settings: manageSettingsOf(name, options), describe, finalize, buckets: new WeakMap() };
    const handler =
      (which: "reconcileManaged" | "finalizeManaged"): Handler =>
      async (object, ctx) =>
        (await import("../managed/manage.ts"))[which](managed, object as KubeObject, ctx as Context);
    return this.finalize(handler("finalizeManaged")).reconcile(handler("reconcileManaged"));
  }

  /** A mapper or predicate may look at any object, but of other kinds only the children are sure to be of use. */
  #keeps(role: WatchSpec["role"]): Keeps | undefined {
    if (role !== "owns") return role === "reads" ? {} : undefined;
    const { uidLabel, kindAnnotation } = settingsOf(this.name, this.#spec.options).ownership;
    return { label: uidLabel, annotation: kindAnnotation, ownerKind: this.#spec.primary };
  }

  #with(change: Partial<ControllerSpec>): Builder {
    return new Builder({ ...this.#spec, ...change });
  }

  #primary(call: string): Kind {
    return this.#spec.primary ?? this.#refuse(`.${call}() needs an object; start the chain with .for(Kind)`);
  }

  #refuse(why: string): never {
    throw new Error(`Controller ${this.#spec.name}: ${why}`);
  }
}

/** Whether Kubernetes forbids some of these children an owner reference, or there is no object to refer to. */
function lacksReference(owner: Kind | undefined, child: Kind, { crossNamespace, namespace }: OwnsOptions): boolean {
  if (!owner) return true;
  if (owner.scope === "Cluster") return false;
  return child.scope === "Cluster" || crossNamespace === true || namespace !== undefined;
}
