import { z } from "zod";
import { isFields } from "@keelson/api";
import type { KubeInput } from "@keelson/api";
import type { Crd } from "../crd/crd.ts";

/** The shape of what is compared. The API server would refuse a CRD that does not have it. */
function crdShape(): z.ZodType {
  const [texts, flag] = [z.array(z.string()), z.boolean()];
  const all = (names: string, type: z.ZodType): Record<string, z.ZodType> =>
    Object.fromEntries(names.split(" ").map((name) => [name, type]));
  const node: z.ZodType = z.lazy(() =>
    z
      .looseObject({
        ...all("type format pattern x-kubernetes-list-type x-kubernetes-map-type", z.string()),
        ...all(
          "minimum maximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties",
          z.number(),
        ),
        ...all("nullable exclusiveMinimum exclusiveMaximum x-kubernetes-preserve-unknown-fields", flag),
        ...all("required x-kubernetes-list-map-keys", texts),
        ...all("allOf anyOf oneOf", z.array(node)),
        ...all("items not", node),
        enum: z.array(z.unknown()),
        properties: z.record(z.string(), node),
        additionalProperties: z.union([flag, node]),
        "x-kubernetes-validations": z.array(z.looseObject({ rule: z.string() })),
      })
      .partial(),
  );
  const version = z.looseObject({
    name: z.string(),
    served: flag.optional(),
    storage: flag.optional(),
    schema: z.looseObject({ openAPIV3Schema: node }),
    selectableFields: z.array(z.looseObject({ jsonPath: z.string() })).optional(),
  });
  return z.looseObject({
    apiVersion: z.literal("apiextensions.k8s.io/v1"),
    metadata: z.looseObject({ name: z.string() }),
    spec: z.looseObject({
      group: z.string(),
      scope: z.enum(["Namespaced", "Cluster"]),
      names: z.looseObject({ kind: z.string(), plural: z.string(), ...all("shortNames categories", texts.optional()) }),
      versions: z
        .array(version)
        .refine((versions) => versions.filter(({ storage }) => storage).length === 1, "one version must be stored"),
    }),
  });
}

/** A CRD from a file, as the API server would read it. Throws, naming the place, if it is none. */
export function readCrd(object: KubeInput): Crd {
  const crd = withoutNullKeywords(object);
  const [issue] = crdShape().safeParse(crd).error?.issues ?? [];
  if (!issue) return crd as Crd;
  const name = JSON.stringify(object.metadata?.name ?? "");
  throw new Error(`The CRD ${name} is not valid at ${issue.path.join(".")}: ${issue.message}.`);
}

/** To the server a null is an absent key, but within the values that a schema quotes. */
function withoutNullKeywords(value: unknown, areFields = false): unknown {
  if (Array.isArray(value)) return value.map((each) => withoutNullKeywords(each));
  if (!isFields(value)) return value;
  const entries = Object.entries(value).filter(([, each]) => each !== null);
  return Object.fromEntries(
    entries.map(([key, each]) => {
      const isQuoted = !areFields && ["default", "enum", "example"].includes(key);
      return [key, isQuoted ? each : withoutNullKeywords(each, !areFields && key === "properties")];
    }),
  );
}
