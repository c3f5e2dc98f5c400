import type { JSONSchemaProps } from "@keelson/api/kinds";
import { builtInSchemas } from "./built-in.generated.ts";
import { refuse } from "./location.ts";
import type { Node, SchemaLocation } from "./location.ts";

const quantity: JSONSchemaProps = {
  "x-kubernetes-int-or-string": true,
  pattern: String.raw`^[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$`,
};

/** The whole schema of a built-in type. */
export function embeddedSchema(name: string, location: SchemaLocation): Node {
  if (name === "Quantity") return { ...quantity };
  if (!Object.hasOwn(builtInSchemas, name)) {
    refuse(location, `embeds ${name}, whose schema is not known`, "Describe it with z.looseObject");
  }
  return JSON.parse(builtInSchemas[name]!, (_key, value: { $ref?: string } | null) =>
    value?.$ref ? embeddedSchema(value.$ref, location) : value,
  ) as Node;
}
