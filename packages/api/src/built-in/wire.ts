import type { ValidationRule } from "../kind/definition.ts";
import type { InputMeta, ObjectMeta } from "../meta/object.ts";
import type { QuantityModels } from "./quantities.generated.ts";
import type { Quantity } from "../values/quantity.ts";

/** The fields that client-node's models spell differently from the wire. */
interface Renamed {
  _continue: "continue";
  _default: "default";
  _enum: "enum";
  _from: "from";
  _int: "int";
}

type WireValue<T, Q> = 0 extends 1 & T
  ? unknown
  : T extends Date
    ? string
    : T extends readonly (infer Item)[]
      ? readonly WireValue<Item, Q>[]
      : T extends object
        ? string extends keyof T
          ? { readonly [key: string]: WireValue<T[keyof T], Q> }
          : "x_kubernetes_list_type" extends keyof T
            ? JSONSchemaProps
            : [keyof T & keyof Renamed] extends [never]
              ? Wire<T, Q>
              : WireRenamed<T, Q>
        : T;

/** Types have no names to go by, so a model is known by its fields. */
type Signature<T> = Exclude<keyof T, Envelope | keyof Renamed>;

type QuantityFields<T, Row = QuantityModels> = Row extends [infer Model, infer Fields]
  ? [Signature<T>, Signature<Model>] extends [Signature<Model>, Signature<T>]
    ? Fields
    : never
  : never;

type Quantities<T, Q> = T extends string ? Q : T extends object ? { readonly [key: string]: Q } : T;

type WireField<T, P extends keyof T, Q> = P extends QuantityModels[1]
  ? P extends QuantityFields<T>
    ? Quantities<T[P], Q>
    : WireValue<T[P], Q>
  : WireValue<T[P], Q>;

/**
 * A model of client-node as it is on the wire, read-only. Mapping the keys as they are keeps their documentation. `Q`
 * is the type of a quantity: the server takes a number too, and in a built-in kind always sends a string.
 */
export type Wire<T, Q = Quantity> = { readonly [P in keyof T]: WireField<T, P, Q> };

/** The same, for a model with a renamed field. */
export type WireRenamed<T, Q = Quantity> = Wire<Omit<T, keyof Renamed>, Q> & {
  readonly [P in keyof T as Renamed[P & keyof Renamed]]: WireField<T, P, Q>;
};

type Envelope = "apiVersion" | "kind" | "metadata";

/** A built-in object as it is read. The server always sends the `spec` of a kind that has one. */
export type Stored<T, ApiVersion, Name, Meta extends ObjectMeta> = {
  readonly apiVersion: ApiVersion;
  readonly kind: Name;
  readonly metadata: Meta;
} & Wire<Omit<T, Envelope | "spec" | "stringData"> & Required<Pick<T, keyof T & "spec">>, string>;

/** A built-in object as it is written. */
export type Written<T, ApiVersion, Name> = {
  readonly apiVersion?: ApiVersion;
  readonly kind?: Name;
  readonly metadata?: InputMeta;
} & Wire<Omit<T, Envelope>>;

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
