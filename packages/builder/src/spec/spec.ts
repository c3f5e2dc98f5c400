import { parseDuration } from "@keelson/api";
import type {
  ConditionSet,
  Declarations,
  Duration,
  Kind,
  KindPermission,
  KubeObject,
  ObjectKey,
  Permission,
  ReadDeclaration,
} from "@keelson/api";
import type { RetryPolicy } from "../controller/rate-limiter.ts";
import type { WriteVerb } from "../types/context.ts";
import type { Predicate } from "../triggers/predicates.ts";
import type { Mapper, Source } from "../triggers/mappers.ts";

/** The label and annotations that record a child's owner. */
export interface OwnershipKeys {
  /** The label that holds the owner's uid. */
  readonly uidLabel: string;
  /** The annotation that holds its `namespace/name`, where an owner reference cannot. */
  readonly keyAnnotation: string;
  /** The annotation that holds its `Kind.group`, likewise. */
  readonly kindAnnotation: string;
}

/** How a controller runs. */
export interface ControllerOptions {
  /** The most keys that run at once. Unless it is set 4 do, and up to 64 more whose runs have taken over 30 s. */
  readonly workers?: number;
  /** Aborts `ctx.signal`, and fails the run, when its function takes longer. The default is 10 minutes. */
  readonly timeout?: Duration;
  /** How often every key runs regardless, give or take a tenth. The default is 10 hours. */
  readonly resync?: Duration;
  /** A failing key waits `initial` (5 ms), doubling up to `max` (5 min). All together are retried at `qps` (50) after a `burst` (500). */
  readonly retry?: {
    readonly initial?: Duration;
    readonly max?: Duration;
    readonly qps?: number;
    readonly burst?: number;
  };
  /**
   * The finalizer's name, by default `OPERATOR.keelson.dev/CONTROLLER`. A controller that does not need it removes it;
   * `false` says that there never was one, which spares the right to patch the kind.
   */
  readonly finalizer?: string | false;
  /** Names that the finalizer had before. They are replaced where they are found. */
  readonly formerFinalizers?: readonly string[];
  readonly ownership?: Partial<OwnershipKeys>;
}

/** One kind that a controller watches or reads, and why. */
export interface Relation {
  readonly role: "for" | "owns" | "watches" | "reads";
  readonly read: ReadDeclaration;
  readonly on?: readonly Predicate[];
  readonly map?: Mapper;
  readonly crossNamespace?: boolean;
}

/** Writes to objects that the controller does not own. */
export interface WriteDeclaration extends Pick<KindPermission, "kind" | "namespace" | "names"> {
  readonly verbs: readonly WriteVerb[];
}

/** A reconcile or finalize function, less its types. */
export type Handler = (subject: KubeObject | ObjectKey, context: unknown) => unknown;

/** All that a builder chain has said. */
export interface Plan {
  readonly name: string;
  readonly options: ControllerOptions;
  /** Absent for a controller that is keyed by something other than one object. */
  readonly primary?: Kind;
  /** Which objects of the primary kind are reconciled. All, if absent. */
  readonly where?: (object: KubeObject) => boolean;
  readonly keys: readonly ObjectKey[];
  readonly relations: readonly Relation[];
  readonly sources: readonly Source[];
  readonly writes: readonly WriteDeclaration[];
  readonly permits: readonly Permission[];
  readonly reports?: { readonly type: string | undefined; readonly set?: ConditionSet };
  readonly finalize?: Handler;
}

/** The options, checked, in milliseconds and with their defaults. */
export interface Settings {
  readonly workers: number;
  /** How many slow runs may give their place to another key. */
  readonly spareWorkers: number;
  readonly timeout: number;
  readonly resync: number;
  readonly retry: RetryPolicy;
  readonly ownership: OwnershipKeys;
}

/** In milliseconds. */
export const defaultTimeout = 600_000;

export function settingsOf({ name, options }: Pick<Plan, "name" | "options">): Settings {
  const positive = (option: string, value: number): number => {
    if (value > 0) return value;
    throw new Error(`Controller ${name}: ${option} must be above zero, not ${value}`);
  };
  const duration = (option: string, value: Duration): number => positive(option, parseDuration(value));
  const { workers = 4, timeout = defaultTimeout, resync = "10h", retry = {} } = options;
  return {
    workers: positive("workers", Math.floor(workers)),
    spareWorkers: options.workers === undefined ? 64 : 0,
    timeout: duration("timeout", timeout),
    resync: duration("resync", resync),
    retry: {
      initial: duration("retry.initial", retry.initial ?? 5),
      max: duration("retry.max", retry.max ?? "5m"),
      qps: positive("retry.qps", retry.qps ?? 50),
      burst: positive("retry.burst", retry.burst ?? 500),
    },
    ownership: {
      uidLabel: options.ownership?.uidLabel ?? "keelson.dev/owner-uid",
      keyAnnotation: options.ownership?.keyAnnotation ?? "keelson.dev/owner",
      kindAnnotation: options.ownership?.kindAnnotation ?? "keelson.dev/owner-kind",
    },
  };
}

/** Whether some children of this relation cannot have an owner reference. */
export function ownsByLabel({ primary }: Plan, { role, read, crossNamespace }: Relation): boolean {
  if (role !== "owns") return false;
  if (!primary) return true;
  if (primary.scope === "Cluster") return false;
  return read.kind.scope === "Cluster" || crossNamespace === true || read.namespace !== undefined;
}

export function needsFinalizer(plan: Plan): boolean {
  return plan.finalize !== undefined || plan.relations.some((relation) => ownsByLabel(plan, relation));
}

export function isSameKind(a: Kind, b: Kind): boolean {
  return a === b || (a.plural === b.plural && a.apiVersion === b.apiVersion);
}

/** Everything that the plan needs from the cluster. */
export function declarationsOf(plan: Plan, sharded = false): Declarations {
  const permissions = [...plan.permits];
  const allow = ({ kind, namespace, names }: Omit<WriteDeclaration, "verbs">, verb: WriteVerb): void => {
    const subresource = verb === "status" && kind.status?.subresource ? "status" : undefined;
    permissions.push({ kind, namespace, names, subresource, verbs: [verb === "status" ? "patch" : verb] });
  };
  const owns = plan.relations.some(({ role }) => role === "owns");
  for (const { role, read } of plan.relations) {
    if (role === "owns") for (const verb of ["create", "patch", "delete"] as const) allow(read, verb);
    if (role !== "for") continue;
    // For the finalizer, and in a shard for the claim.
    if (plan.options.finalizer !== false || sharded) allow(read, "patch");
    if (plan.reports) allow(read, "status");
    // Some clusters demand this of whoever sets blockOwnerDeletion.
    const { kind, namespace, names } = read;
    if (owns) permissions.push({ kind, namespace, names, subresource: "finalizers", verbs: ["update"] });
  }
  for (const { verbs, ...target } of plan.writes) {
    // RBAC cannot see the name in a plain create.
    for (const verb of verbs) allow(verb === "create" ? { ...target, names: undefined } : target, verb);
    // A conflict is resolved by reading the object again.
    if (verbs.includes("patch") || verbs.includes("status")) permissions.push({ ...target, verbs: ["get"] });
  }
  return {
    reads: plan.relations.map(({ read }) => read),
    permissions,
    finalizes: plan.primary !== undefined && needsFinalizer(plan),
  };
}
