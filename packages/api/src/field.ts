// Kept out of the index, so that the packages built on `api` do not load zod.
import { z } from "zod";
import type { Embeddable } from "./built-in/embeddable.generated.ts";
import type { LabelSelector } from "./meta/selector.ts";
import { digest, isFields } from "./values/json.ts";
import type { ValidationRule } from "./kind/definition.ts";

/** Marks a refinement that the generated CRD enforces too. */
const params = { enforcedByCrd: true };

/**
 * An integer or a string, such as a port's number or name.
 *
 * @example
 * ```ts
 * z.object({ port: field.intOrString().default("http") });
 * ```
 */
function intOrString(): z.ZodUnion<[z.ZodInt32, z.ZodString]> {
  return z.union([z.int32(), z.string()], "expected an integer or a string");
}

/**
 * A quantity such as `"500m"`, `"1.5Gi"` or `2`. Read it with `parseQuantity` or `compareQuantities`.
 *
 * @example
 * ```ts
 * z.object({ storage: field.quantity().default("1Gi") });
 * ```
 */
function quantity(): z.ZodUnion<[z.ZodInt, z.ZodString]> {
  const message = "expected a quantity such as 500m or 1.5Gi";
  const syntax = /^[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,3})?$/;
  return z.union([z.int(), z.string().max(64).regex(syntax, message)], message);
}

/**
 * A Go duration that is not negative, such as `"1h30m"`. Read it with `parseDuration`.
 *
 * @example
 * ```ts
 * z.object({ interval: field.duration().default("5m") });
 * ```
 */
function duration(): z.ZodString {
  const syntax = /^(0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h))+)$/;
  return z.string().max(64).regex(syntax, "expected a duration such as 30s or 1h30m");
}

/**
 * A label selector, for `ctx.list` and `matchesSelector`. The API server refuses an invalid one, so your code never
 * meets it. It may have up to 64 `matchLabels`.
 *
 * @example
 * ```ts
 * z.object({ selector: field.labelSelector() });
 * ```
 */
function labelSelector(): z.ZodType<LabelSelector, LabelSelector> {
  const name = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
  const part = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
  const key = `^(${part}([.]${part})*/)?${name}$`;
  const shortPrefix = "^([^/]{0,253}/)?[^/]*$";
  const value = z
    .string()
    .max(63)
    .regex(new RegExp(`^(${name})?$`), "expected a label's value");
  const labels = rule(z.record(z.string(), value).meta({ maxProperties: 64 }), {
    rule: `self.all(key, key.matches('${key}') && key.indexOf('/') <= 253)`,
    message: "each key must be a label's key, such as app or example.com/tier",
  });
  const term = z.object({
    key: z.string().max(317).regex(new RegExp(key), "expected a label's key").regex(new RegExp(shortPrefix)),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
    values: z.array(value).optional(),
  });
  const expression = rule(term, {
    rule: "(self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)",
    message: "In and NotIn need values, and Exists and DoesNotExist take none",
  });
  return z
    .object({ matchLabels: labels.optional(), matchExpressions: z.array(expression).optional() })
    .meta({ "x-kubernetes-map-type": "atomic" });
}

/** @deprecated For `"LabelSelector"` only: use `field.labelSelector()`, with which the server refuses an invalid one. */
function embedded(name: "LabelSelector"): z.ZodType<Embeddable["LabelSelector"], Embeddable["LabelSelector"]>;
/**
 * A built-in type, such as `"PodTemplateSpec"`. The CRD holds its whole schema; zod checks only that it is an object.
 *
 * @example
 * ```ts
 * z.object({ resources: field.embedded("ResourceRequirements").optional() });
 * ```
 */
function embedded<Name extends keyof Embeddable>(name: Name): z.ZodType<Embeddable[Name], Embeddable[Name]>;
function embedded(name: keyof Embeddable): z.ZodType {
  return z.custom(isFields, { message: `expected a ${name}`, params }).meta({ "x-keelson-embedded": name });
}

/**
 * A whole object of any kind, with its `apiVersion`, `kind` and `metadata`.
 *
 * @example
 * ```ts
 * z.object({ manifests: z.array(field.resource()) });
 * ```
 */
function resource(): z.ZodObject<{ apiVersion: z.ZodString; kind: z.ZodString }, z.core.$loose> {
  return z.looseObject({ apiVersion: z.string(), kind: z.string() }).meta({ "x-kubernetes-embedded-resource": true });
}

/**
 * A list whose items are told apart by `keys`, so that apply merges it item by item. A key must be required or have a default.
 *
 * @example
 * ```ts
 * z.object({ ports: field.listMap(z.object({ name: z.string(), port: z.int32() }), "name") });
 * ```
 */
function listMap<Item extends z.ZodType<object>>(
  item: Item,
  ...keys: [keyof z.output<Item> & string, ...(keyof z.output<Item> & string)[]]
): z.ZodArray<Item> {
  return z
    .array(item)
    .refine((items) => distinct(items.map((each) => keys.map((key) => each[key]))), {
      message: `two items have the same ${keys.join(" and ")}`,
      params,
    })
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys });
}

/**
 * A list without repeats, which apply merges item by item.
 *
 * @example
 * ```ts
 * z.object({ hosts: field.listSet(z.string()) });
 * ```
 */
function listSet<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z
    .array(item)
    .refine(distinct, { message: "two items are the same", params })
    .meta({ "x-kubernetes-list-type": "set" });
}

interface ConditionShape {
  /** What the condition is about. */
  readonly type: z.ZodString;
  /** Whether it holds. */
  readonly status: z.ZodString;
  /** Why, in one word. */
  readonly reason: z.ZodOptional<z.ZodString>;
  /** Why, in a sentence. */
  readonly message: z.ZodOptional<z.ZodString>;
  /** When `status` last changed. */
  readonly lastTransitionTime: z.ZodOptional<z.ZodString>;
}

/**
 * The `conditions` of a CRD that is older than the standard ones, with any `more` fields that it has. They have no
 * `observedGeneration`, so controllers write none: the server would drop it, and every reconcile would send it again.
 *
 * @example
 * ```ts
 * const status = z.looseObject({ conditions: field.conditions({ severity: z.string().optional() }) });
 * ```
 */
function conditions<More extends z.ZodRawShape = Record<never, never>>(
  more?: More,
): z.ZodOptional<z.ZodArray<z.ZodObject<Omit<ConditionShape, keyof More> & More>>>;
function conditions(more?: z.ZodRawShape): z.ZodType {
  const text = z.string().optional();
  const item = { type: z.string(), status: z.string(), reason: text, message: text, lastTransitionTime: text };
  return z.array(z.object({ ...item, ...more })).optional();
}

/**
 * `schema` with a CEL rule, which the API server enforces and zod does not.
 *
 * @example
 * ```ts
 * z.object({ zone: field.rule(z.string().max(63), { rule: "self == oldSelf", message: "cannot change" }) });
 * ```
 */
function rule<Schema extends z.ZodType>(schema: Schema, validation: ValidationRule): Schema {
  const earlier = (schema.meta()?.["x-kubernetes-validations"] ?? []) as ValidationRule[];
  return schema.meta({ "x-kubernetes-validations": [...earlier, validation] });
}

function distinct(values: readonly unknown[]): boolean {
  const texts = values.map((value) => (typeof value === "object" ? digest(value) : JSON.stringify(value)));
  return new Set(texts).size === values.length;
}

/**
 * Schemas for what Kubernetes has and zod lacks.
 *
 * @example
 * ```ts
 * const spec = z.object({ storage: field.quantity(), template: field.embedded("PodTemplateSpec") });
 * ```
 */
export const field = {
  intOrString,
  quantity,
  duration,
  labelSelector,
  embedded,
  resource,
  listMap,
  listSet,
  conditions,
  rule,
} as const;
