import type { z } from "zod";
import type { Condition } from "../status/conditions.ts";
import type { Kind, Scope } from "./kind.ts";
import type { Frozen, InputMeta, NamespacedMeta, ObjectMeta } from "../meta/object.ts";
import type { ValidationRule } from "../built-in/wire.ts";

/** A column that `kubectl get` prints. */
export interface PrinterColumn {
  readonly name: string;
  readonly type: "string" | "integer" | "number" | "boolean" | "date";
  /** Such as `.spec.replicas`. */
  readonly jsonPath: string;
  readonly description?: string;
  readonly format?: string;
  /** Above 0, the column is shown only by `-o wide`. */
  readonly priority?: number;
}

/** What differs between the versions of a kind. Nothing here is inherited from another version. */
export interface VersionDefinition {
  readonly description?: string;
  readonly spec?: z.ZodType;
  readonly status?: z.ZodObject;
  /** Top-level fields other than `spec` and `status`. */
  readonly fields?: Readonly<Record<string, z.ZodType>>;
  /** Keep top-level fields that are not listed. Below the top, `z.looseObject` does that. */
  readonly preserveUnknownFields?: boolean;
  /**
   * Unless `false`, the status gains whichever of `conditions` and `observedGeneration` it lacks. With `false` and no
   * `status`, the kind has none.
   */
  readonly kstatus?: boolean;
  /** With `false`, status is written with the rest of the object. */
  readonly statusSubresource?: boolean;
  /** Serves the `scale` subresource, for `kubectl scale` and autoscalers. Paths look like `.spec.replicas`. */
  readonly scale?: {
    readonly specReplicasPath: string;
    readonly statusReplicasPath: string;
    readonly labelSelectorPath?: string;
  };
  /** By default Ready, Reason and Age where `conditions` is added, and otherwise Age. */
  readonly columns?: readonly PrinterColumn[];
  /** Paths such as `.spec.node` that field selectors may use. Needs Kubernetes 1.31. */
  readonly selectableFields?: readonly string[];
  /** CEL rules on the whole object. `field.rule` puts one on a field. */
  readonly rules?: readonly ValidationRule[];
  /** Makes the server warn this version's clients, in these words if it is a string. */
  readonly deprecated?: boolean | string;
  /** With `false`, the version stays in the CRD but cannot be used. */
  readonly served?: boolean;
}

/** What `defineKind` takes: the kind's names, and its main version. */
export interface KindDefinition extends VersionDefinition {
  /** A domain name with at least one dot. */
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  /** Guessed from `kind` by default. */
  readonly plural?: string;
  /** `kind` in lower case by default. */
  readonly singular?: string;
  /** `Namespaced` by default. */
  readonly scope?: Scope;
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  /** The other versions, by name. */
  readonly versions?: Readonly<Record<string, VersionDefinition>>;
  /** The version that objects are stored in. The main one by default. */
  readonly storageVersion?: string;
  /** The CRD's own labels. */
  readonly labels?: Readonly<Record<string, string>>;
  /** The CRD's own annotations. */
  readonly annotations?: Readonly<Record<string, string>>;
}

/** An item of the `conditions` that `defineKind` adds. */
export interface StandardCondition extends Condition {
  readonly status: "True" | "False" | "Unknown";
  readonly reason: string;
  readonly message: string;
  readonly lastTransitionTime: string;
}

interface Kstatus {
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

/** The status of a run that waited or failed may have conditions alone, so only a default guarantees a field. */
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
