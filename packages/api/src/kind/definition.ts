import type { z } from "zod";

/** Whether a kind's objects live in a namespace. */
export type Scope = "Namespaced" | "Cluster";

/** A CEL rule in a CRD's schema. */
export interface ValidationRule {
  /** An expression over `self`. One that mentions `oldSelf` runs only on updates. */
  readonly rule: string;
  /** What a user is told when the rule is broken. */
  readonly message?: string;
  /** A CEL expression that computes that message. */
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
  /** The column's heading. */
  readonly name: string;
  /** The type of its values. A `date` is printed as an age. */
  readonly type: "string" | "integer" | "number" | "boolean" | "date";
  /** The field to print, such as `.spec.replicas`. */
  readonly jsonPath: string;
  /** What the column shows. */
  readonly description?: string;
  /** An OpenAPI format that refines `type`, such as `int32`. */
  readonly format?: string;
  /** Above 0, the column is shown only by `-o wide`. */
  readonly priority?: number;
}

/** What differs between the versions of a kind. Nothing here is inherited from another version. */
export interface VersionDefinition {
  /** What `kubectl explain` says about the kind. */
  readonly description?: string;
  /** The schema of `spec`, where a user says what they want. */
  readonly spec?: z.ZodType;
  /** The schema of `status`, where the operator says what is so. */
  readonly status?: z.ZodObject;
  /** Top-level fields other than `spec` and `status`. */
  readonly fields?: Readonly<Record<string, z.ZodType>>;
  /** Keep top-level fields that are not listed. Below the top, `z.looseObject` does that. */
  readonly preserveUnknownFields?: boolean;
  /**
   * By default keelson adds `conditions` and `observedGeneration` to a status that lacks them, as the kstatus
   * convention asks. `false` turns that off. A kind without `status` then has no status at all.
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
  /**
   * Further columns for `kubectl get`. It prints Age anyway, and Ready and Reason if keelson adds `conditions`. A
   * column with one of those names replaces it.
   */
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
  /** The API group: a domain name with at least one dot. */
  readonly group: string;
  /** The name of the main version, such as `v1`. */
  readonly version: string;
  /** The kind's name, such as `Site`. */
  readonly kind: string;
  /** Its name in URLs and in `kubectl get`. By default it is guessed from `kind`. */
  readonly plural?: string;
  /** The singular of that name. By default it is `kind` in lower case. */
  readonly singular?: string;
  /** Whether its objects live in a namespace. `Namespaced` by default. */
  readonly scope?: Scope;
  /** Abbreviations that kubectl accepts, as `deploy` is for Deployments. */
  readonly shortNames?: readonly string[];
  /** Groups of kinds that it belongs to, such as the `all` of `kubectl get all`. */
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
