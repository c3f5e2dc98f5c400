import type { z } from "zod";

/** Whether a kind's objects live in a namespace. */
export type Scope = "Namespaced" | "Cluster";

/** A CEL rule in a CRD's schema. */
export interface ValidationRule {
  /** An expression over `self`. One that mentions `oldSelf` runs only on updates. */
  readonly rule: string;
  readonly message?: string;
  readonly messageExpression?: string;
  /** `FieldValueInvalid` (the default), `FieldValueForbidden`, `FieldValueRequired` or `FieldValueDuplicate`. */
  readonly reason?: string;
  /** The field to blame, such as `.replicas`. */
  readonly fieldPath?: string;
  /** Run on creation too, with `oldSelf` as a CEL optional. */
  readonly optionalOldSelf?: boolean;
}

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
  /** Printed beside Age, and Ready and Reason where `conditions` is added. One with such a name replaces that. */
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
