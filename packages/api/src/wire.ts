import type { InputMeta, ObjectMeta } from "./object.ts";

/** The fields that client-node's models spell differently from the wire. */
interface Renamed {
  _continue: "continue";
  _default: "default";
  _enum: "enum";
  _from: "from";
  _int: "int";
}

type WireValue<T> = 0 extends 1 & T
  ? unknown
  : T extends Date
    ? string
    : T extends readonly (infer Item)[]
      ? readonly WireValue<Item>[]
      : T extends object
        ? string extends keyof T
          ? { readonly [key: string]: WireValue<T[keyof T]> }
          : "x_kubernetes_list_type" extends keyof T
            ? JSONSchemaProps
            : [keyof T & keyof Renamed] extends [never]
              ? Wire<T>
              : WireRenamed<T>
        : T;

/** A model of client-node as it is on the wire, read-only. Mapping the keys as they are keeps their documentation. */
export type Wire<T> = { readonly [P in keyof T]: WireValue<T[P]> };

/** The same, for a model with a renamed field. */
export type WireRenamed<T> = Wire<Omit<T, keyof Renamed>> & {
  readonly [P in keyof T as Renamed[P & keyof Renamed]]: WireValue<T[P]>;
};

type Envelope = "apiVersion" | "kind" | "metadata";

/** A built-in object as it is read. The server always sends the `spec` of a kind that has one. */
export type Stored<T, ApiVersion, Name, Meta extends ObjectMeta> = {
  readonly apiVersion: ApiVersion;
  readonly kind: Name;
  readonly metadata: Meta;
} & Wire<Omit<T, Envelope | "spec" | "stringData"> & Required<Pick<T, keyof T & "spec">>>;

/** A built-in object as it is written. */
export type Written<T, ApiVersion, Name> = {
  readonly apiVersion?: ApiVersion;
  readonly kind?: Name;
  readonly metadata?: InputMeta;
} & Wire<Omit<T, Envelope>>;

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

/** A node of a CRD's schema. */
export interface JSONSchemaProps {
  readonly type?: string;
  readonly format?: string;
  readonly title?: string;
  readonly description?: string;
  readonly default?: unknown;
  readonly example?: unknown;
  readonly externalDocs?: { readonly description?: string; readonly url?: string };
  readonly enum?: readonly unknown[];
  readonly nullable?: boolean;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly exclusiveMinimum?: boolean;
  readonly exclusiveMaximum?: boolean;
  readonly multipleOf?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly items?: JSONSchemaProps;
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly uniqueItems?: boolean;
  readonly properties?: { readonly [name: string]: JSONSchemaProps };
  readonly required?: readonly string[];
  readonly additionalProperties?: JSONSchemaProps | boolean;
  readonly minProperties?: number;
  readonly maxProperties?: number;
  readonly allOf?: readonly JSONSchemaProps[];
  readonly anyOf?: readonly JSONSchemaProps[];
  readonly oneOf?: readonly JSONSchemaProps[];
  readonly not?: JSONSchemaProps;
  readonly "x-kubernetes-embedded-resource"?: boolean;
  readonly "x-kubernetes-int-or-string"?: boolean;
  readonly "x-kubernetes-list-map-keys"?: readonly string[];
  readonly "x-kubernetes-list-type"?: string;
  readonly "x-kubernetes-map-type"?: string;
  readonly "x-kubernetes-preserve-unknown-fields"?: boolean;
  readonly "x-kubernetes-validations"?: readonly ValidationRule[];
}
