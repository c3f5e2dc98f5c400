// The types of a custom kind's objects, worked out from its definition.
import type { z } from "zod";
import type { InputMeta, NamespacedMeta, ObjectMeta } from "../meta/object.ts";
import type { Condition } from "../status/conditions.ts";
import type { Frozen } from "../values/json.ts";
import type { KindDefinition } from "./definition.ts";
import type { Kind } from "./kind.ts";

/** An item of the `conditions` that `defineKind` adds. */
export interface StandardCondition extends Condition {
  /** Whether the condition holds. */
  readonly status: "True" | "False" | "Unknown";
  /** Why it has this status, as one CamelCase word for programs. */
  readonly reason: string;
  /** Why it has this status, as a sentence for people. */
  readonly message: string;
  /** When `status` last changed. */
  readonly lastTransitionTime: string;
}

interface Kstatus {
  /** What controllers report about the object. */
  readonly conditions?: readonly StandardCondition[];
  /** The generation that the status describes, or -1 until a controller has seen the object. */
  readonly observedGeneration?: number;
}

type Side = "input" | "output";
type Flat<T> = { [P in keyof T]: T[P] } & {};
type ValueOf<Schema, S extends Side> = Frozen<S extends "input" ? z.input<Schema> : z.output<Schema>>;
type OptionalKeys<Shape, S extends Side> = {
  [P in keyof Shape]: undefined extends ValueOf<Shape[P], S> ? P : never;
}[keyof Shape];

type Fields<Shape, S extends Side> = {
  readonly [P in Exclude<keyof Shape, OptionalKeys<Shape, S>>]: ValueOf<Shape[P], S>;
} & { readonly [P in OptionalKeys<Shape, S>]?: ValueOf<Shape[P], S> };

type Added<V, Own extends PropertyKey> = V extends { kstatus: false } ? unknown : Omit<Kstatus, Own>;

/** The status of a reconcile that waited or failed may have conditions alone, so only a default guarantees a field. */
type Reported<V, Status, Shape> = V extends { kstatus: false }
  ? Status
  : { [P in keyof Status as P extends RequiredKeys<Shape> ? never : P]: Status[P] } & {
      readonly [P in keyof Status as P extends RequiredKeys<Shape> ? P : never]?: Status[P];
    };
type RequiredKeys<Shape> = Exclude<keyof Shape, OptionalKeys<Shape, "input">>;

type StatusField<V, S extends Side> = V extends { status: { shape: infer Shape } }
  ? [keyof Shape] extends [never]
    ? { readonly status?: Flat<Added<V, never> & Open<V["status"]>> }
    : { readonly status?: Flat<Reported<V, ValueOf<V["status"], S>, Shape> & Added<V, keyof Shape>> }
  : V extends { kstatus: false }
    ? unknown
    : { readonly status?: Kstatus };

/** zod types an object without fields as one whose every field is `never`, which leaves no room for conditions. */
type Open<Schema> = z.output<Schema> extends Record<string, never> ? unknown : Frozen<z.output<Schema>>;

type Body<V, S extends Side> = (V extends { spec: infer Spec } ? Fields<{ spec: Spec }, S> : unknown) &
  (V extends { fields: infer Shape } ? Fields<Shape, S> : unknown) &
  (V extends { preserveUnknownFields: true } ? { readonly [field: string]: unknown } : unknown) &
  StatusField<V, S>;

type ReadOf<D extends KindDefinition, Version extends string, V> = Flat<
  {
    readonly apiVersion: `${D["group"]}/${Version}`;
    readonly kind: D["kind"];
    readonly metadata: D extends { scope: infer S }
      ? "Cluster" extends S
        ? ObjectMeta
        : NamespacedMeta
      : NamespacedMeta;
  } & Body<V, "output">
>;

type WriteOf<D extends KindDefinition, Version extends string, V> = Flat<
  { readonly apiVersion?: `${D["group"]}/${Version}`; readonly kind?: D["kind"]; readonly metadata?: InputMeta } & Body<
    V,
    "input"
  >
>;

type KindOf<D extends KindDefinition, Version extends string, V> = Kind<
  Extract<ReadOf<D, Version, V>, { apiVersion: string; kind: string; metadata: ObjectMeta }>,
  Extract<WriteOf<D, Version, V>, { apiVersion?: string; kind?: string; metadata?: InputMeta }>
>;

/** What `defineKind` gives: the main version, with every version under `versions`. */
export type DefinedKind<D extends KindDefinition> = KindOf<D, D["version"], D> & {
  readonly check: NonNullable<Kind["check"]>;
  readonly versions: { readonly [Version in D["version"]]: KindOf<D, Version, D> } & (D extends {
    versions: infer Others;
  }
    ? { readonly [Version in keyof Others & string]: KindOf<D, Version, Others[Version]> }
    : unknown);
};
