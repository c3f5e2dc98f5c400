import type {
  Declarations,
  ConditionSet,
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
import type { Context, Owns, Permits, PermittedContext, Reads, StatusOf, Writes, WriteVerb } from "../types/context.ts";
import { runController } from "../controller/controller.ts";
import { beyondMetadata } from "../triggers/metadata-index.ts";
import type { Outcome } from "../types/outcome.ts";
import { declarationsOf, needsFinalizer, settingsOf } from "../spec/spec.ts";
import type { ControllerOptions, Handler, Plan, Relation } from "../spec/spec.ts";
import type { Predicate } from "../triggers/predicates.ts";
import { indexOf } from "../triggers/mappers.ts";
import type { Mapper, Source } from "../triggers/mappers.ts";

/** Which objects of a kind are watched, and which of their updates matter. */
export interface WatchOptions<T extends KubeObject = KubeObject> extends ReadOptions<T> {
  readonly cache?: "objects" | "metadata";
  /** An update matters if any of these says so. By default every update does. */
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
  /** Children may be in any namespace, so they get no owner reference and a finalizer deletes them. `namespace` implies it. */
  readonly crossNamespace?: boolean;
}

type ContextFor<Grants extends string, Status> = "permit" extends Grants
  ? PermittedContext<Grants, Status>
  : Context<Grants, Status>;

/** The context that a builder's `reconcile` gets, for helpers: `ContextOf<typeof builder>`. */
export type ContextOf<Builder extends { readonly "~context"?: unknown }> = NonNullable<Builder["~context"]>;

type Reconcile<For extends Kind | undefined, Grants extends string, Status> = (
  subject: For extends Kind ? ObjectOf<For> : ObjectKey,
  context: ContextFor<Grants, Status>,
) => Outcome | void | Promise<Outcome | void>;

/** Declares what a controller watches and may do. It is immutable: each call gives a new builder. */
export interface ControllerBuilder<For extends Kind | undefined, Grants extends string, Status> {
  /** Never set: it only carries the type. */
  readonly "~context"?: ContextFor<Grants, Status>;
  readonly name: string;
  /** What the chain needs from the cluster so far. It lets `manager.permit` take a builder. */
  declare(): Declarations;
  /** Children to `apply`, `create`, `prune` and `delete`. A change to one runs its owner. */
  owns<K extends Kind>(
    kinds: K | readonly K[],
    options?: NoInfer<OwnsOptions<ObjectOf<K>>>,
  ): ControllerBuilder<For, Grants | Owns<K>, Status>;
  /** Kinds to `get` and `list`. A change runs the keys that read the object. */
  reads<K extends Kind>(
    kinds: K | readonly K[],
    options?: NoInfer<ReadOptions<ObjectOf<K>>>,
  ): ControllerBuilder<For, Grants | Reads<K>, Status>;
  /** Like `reads`, and a change also runs the keys that `map` gives. */
  watches<K extends Kind>(
    kind: K,
    map: Mapper<ObjectOf<K>>,
    options?: NoInfer<WatchOptions<ObjectOf<K>>>,
  ): ControllerBuilder<For, Grants | Reads<K>, Status>;
  /** Runs the keys that a source outside Kubernetes yields. */
  watches(source: Source): ControllerBuilder<For, Grants, Status>;
  /** Writes to objects that the controller does not own. */
  writes<K extends Kind, V extends WriteVerb>(
    kinds: K | readonly K[],
    verbs: readonly V[],
    options?: Pick<KindPermission, "namespace" | "names">,
  ): ControllerBuilder<For, Grants | Writes<K, V>, Status>;
  /** Declares any other right, and opens `ctx.client` and `ctx.discover`. */
  permit(...permissions: readonly Permission[]): ControllerBuilder<For, Grants | Permits, Status>;
  /**
   * Writes `ctx.status`; given a condition type, also each run's outcome and `observedGeneration`. Given a condition
   * set, a run that returns nothing reports the summary of the conditions in it.
   */
  reports(condition?: string | ConditionSet): ControllerBuilder<For, Grants, For extends Kind ? StatusOf<For> : never>;
  /** Cleans up before an object goes. Its finalizer is removed once this returns nothing. It may run more than once. */
  finalize(finalize: Reconcile<For, Grants, Status>): ControllerBuilder<For, Grants, Status>;
  /** Ends the chain with the function that makes the world match an object. */
  reconcile(reconcile: Reconcile<For, Grants, Status>): Runnable;
}

type NoStatus = "add .reports() to the controller";

/** The first step of a chain: what the controller is keyed by. */
export interface ControllerStart {
  /** One run for each object of a kind. */
  for<K extends Kind>(kind: K, options?: NoInfer<ForOptions<ObjectOf<K>>>): ControllerBuilder<K, Reads<K>, NoStatus>;
  /** One run for each key, whether or not an object has it: those given here, and those that `watches` yields. */
  forKeys(keys?: readonly ObjectKey[]): ControllerBuilder<undefined, never, never>;
}

/** Starts the chain that describes a controller. The name is its field manager, its metrics' label and its switch. */
export function controller(name: string, options: ControllerOptions = {}): ControllerStart {
  if (!/^[a-z\d](?:[a-z\d.-]{0,61}[a-z\d])?$/.test(name)) {
    throw new Error(
      `${JSON.stringify(name)} cannot name a controller: use up to 63 lower-case letters, digits, dots and dashes`,
    );
  }
  settingsOf({ name, options });
  const plan: Plan = { name, options, keys: [], relations: [], sources: [], writes: [], permits: [] };
  // The interfaces above add up the types; the chain itself only collects data.
  return {
    for: (kind: Kind, { where, ...watch }: ForOptions = {}) =>
      new Chain({ ...plan, primary: kind, where }).relate("for", kind, watch),
    forKeys: (keys: readonly ObjectKey[] = []) => new Chain({ ...plan, keys }),
  } as unknown as ControllerStart;
}

class Chain {
  readonly #plan: Plan;

  constructor(plan: Plan) {
    this.#plan = plan;
  }

  get name(): string {
    return this.#plan.name;
  }

  declare(operator?: OperatorInfo): Declarations {
    return declarationsOf(this.#plan, operator?.watchLabelSelector !== undefined);
  }

  relate(role: Relation["role"], kinds: Kind | readonly Kind[], options: OwnsOptions = {}, map?: Mapper): Chain {
    const { on, crossNamespace, ...read } = options;
    const sharded = this.#plan.primary !== undefined && (role === "for" || role === "owns");
    const keeps = read.cache === undefined ? this.#keeps(role) : undefined;
    const added = [kinds]
      .flat()
      .map((kind) => ({ role, on, map, crossNamespace, read: { ...read, kind, sharded, keeps, partial: true } }));
    return this.#with({ relations: [...this.#plan.relations, ...added] });
  }

  owns(kinds: Kind | readonly Kind[], options?: OwnsOptions): Chain {
    return this.relate("owns", kinds, options);
  }

  reads(kinds: Kind | readonly Kind[], options?: WatchOptions): Chain {
    return this.relate("reads", kinds, options);
  }

  watches(what: Kind | Source, map?: Mapper, options?: WatchOptions): Chain {
    if (typeof what === "function") return this.#with({ sources: [...this.#plan.sources, what] });
    return this.relate("watches", what, options, map);
  }

  writes(kinds: Kind | readonly Kind[], verbs: readonly WriteVerb[], options?: object): Chain {
    const added = [kinds].flat().map((kind) => ({ ...options, kind, verbs }));
    return this.#with({ writes: [...this.#plan.writes, ...added] });
  }

  permit(...permissions: readonly Permission[]): Chain {
    return this.#with({ permits: [...this.#plan.permits, ...permissions] });
  }

  reports(condition?: string | ConditionSet): Chain {
    const [type, set] = typeof condition === "object" ? [condition.top, condition] : [condition];
    const { kind, status } = this.#primary("reports");
    if (!status) this.#refuse(`${kind} has no status to report in; remove .reports(), or give the kind a status`);
    if (type !== undefined && status.fields?.includes("conditions") === false) {
      this.#refuse(`the status of ${kind} has no conditions; call .reports() without a type`);
    }
    return this.#with({ reports: { type, set } });
  }

  finalize(finalize: Handler): Chain {
    this.#primary("finalize");
    return this.#with({ finalize });
  }

  reconcile(reconcile: Handler): Runnable {
    const plan = this.#plan;
    if (plan.primary && plan.options.finalizer === false && needsFinalizer(plan)) {
      this.#refuse("it has clean-up to do, which needs a finalizer; remove `finalizer: false`");
    }
    if (!plan.primary && plan.keys.length + plan.sources.length === 0 && !plan.relations.some(({ map }) => map)) {
      this.#refuse("nothing would ever run it; give .forKeys() some keys, or add .watches()");
    }
    for (const index of plan.relations.flatMap(({ map }) => (map && indexOf(map)) ?? [])) {
      const problem = beyondMetadata(plan, index);
      if (problem) this.#refuse(problem);
    }
    return {
      name: plan.name,
      declare: (operator) => this.declare(operator),
      run: (context) => runController(plan, reconcile, context),
    };
  }

  /** A mapper or predicate may look at any object, but of other kinds only the children are sure to be of use. */
  #keeps(role: Relation["role"]): Keeps | undefined {
    if (role !== "owns") return role === "reads" ? {} : undefined;
    const { uidLabel, kindAnnotation } = settingsOf(this.#plan).ownership;
    return { label: uidLabel, annotation: kindAnnotation, ownerKind: this.#plan.primary };
  }

  #with(change: Partial<Plan>): Chain {
    return new Chain({ ...this.#plan, ...change });
  }

  #primary(call: string): Kind {
    return this.#plan.primary ?? this.#refuse(`.${call}() needs an object; start the chain with .for(Kind)`);
  }

  #refuse(why: string): never {
    throw new Error(`Controller ${this.#plan.name}: ${why}`);
  }
}
