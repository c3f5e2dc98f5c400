// What a builder chain has said, as immutable data. The RBAC and the running controller are both derived from it.
import type {
  ConditionSet,
  Kind,
  KindPermission,
  KubeObject,
  ObjectKey,
  Permission,
  ReadDeclaration,
} from "@keelson/api";
import type { OperatorInfo } from "@keelson/manager";
import type { WriteVerb } from "../types/context.ts";
import type { Mapper, MapperTraits, Predicate, Source } from "../types/triggers.ts";
import type { ControllerOptions } from "./options.ts";

/** One kind that a controller watches or reads, and why. */
export interface WatchSpec {
  readonly role: "for" | "owns" | "watches" | "reads";
  readonly read: ReadDeclaration;
  readonly on?: readonly Predicate[];
  readonly map?: Mapper & MapperTraits;
  /** Set for children that cannot have an owner reference. A label names their owner, and a finalizer deletes them. */
  readonly noOwnerReference?: boolean;
}

/** Writes to objects that the controller does not own. */
export interface WriteDeclaration extends Pick<KindPermission, "kind" | "namespace" | "names"> {
  readonly verbs: readonly WriteVerb[];
}

/** A reconcile or finalize function, less its types. */
export type Handler = (subject: KubeObject | ObjectKey, context: unknown) => unknown;

/** All that a builder chain has said. */
export interface ControllerSpec {
  readonly name: string;
  readonly options: ControllerOptions;
  /** Absent for a controller that is keyed by something other than one object. */
  readonly primary?: Kind;
  /** Which objects of the primary kind are reconciled. All, if absent. */
  readonly where?: (object: KubeObject) => boolean;
  readonly keys: readonly ObjectKey[];
  readonly watches: readonly WatchSpec[];
  readonly sources: readonly Source[];
  readonly writes: readonly WriteDeclaration[];
  readonly permits: readonly Permission[];
  readonly reports?: { readonly type: string | undefined; readonly set?: ConditionSet };
  readonly finalize?: Handler;
}

export function needsFinalizer({ finalize, watches }: ControllerSpec): boolean {
  return finalize !== undefined || watches.some(({ noOwnerReference }) => noOwnerReference);
}

/** The finalizer's name where the options give none. */
export function defaultFinalizer({ name }: ControllerSpec, operator: OperatorInfo): string {
  return `${operator.name}.keelson.dev/${name}`;
}

/** The finalizer's name, then those that it had before. */
export function finalizerNames(spec: ControllerSpec, operator: OperatorInfo): string[] {
  const { finalizer = defaultFinalizer(spec, operator), formerFinalizers = [] } = spec.options;
  return finalizer === false ? [] : [finalizer, ...formerFinalizers];
}

/** Whether the controller has no keys but those given to `forKeys`. */
export function hasFixedKeys({ primary, sources, watches }: ControllerSpec): boolean {
  return !primary && sources.length === 0 && !watches.some(({ map }) => map);
}

export function watchesOf({ watches }: ControllerSpec, kind: Kind): WatchSpec[] {
  return watches.filter(({ read }) => isSameKind(read.kind, kind));
}

export function isSameKind(a: Kind, b: Kind): boolean {
  return a === b || (a.plural === b.plural && a.apiVersion === b.apiVersion);
}
