// Random objects from the server's own OpenAPI schemas, which owe nothing to the table that is being tested.
import type { Random } from "@keelson/controlplane/test/support";

export interface OpenApiSchema {
  $ref?: string;
  allOf?: OpenApiSchema[];
  type?: string;
  format?: string;
  properties?: Record<string, OpenApiSchema>;
  items?: OpenApiSchema;
  additionalProperties?: OpenApiSchema;
  "x-kubernetes-group-version-kind"?: { group: string; version: string; kind: string }[];
}

/** Stands for four bytes that are not UTF-8, which JSON cannot bring to the server. */
export const brokenText = "@~@~";

const texts = ["", "a", "True", "ten-bytes!", "eleven-byte", "\ufeffé😀\u0000\u2028<&>\ufffd", "x".repeat(200)];
const keys = ["a", "b/c", "", "0", "10", "__proto__", "constructor", "é", "app.kubernetes.io/name"];
const int32s = [0, 0, 1, -1, 127, 128, 2 ** 28, 2 ** 31 - 1, -(2 ** 31)];
const int64s = ["2147483648", "-2147483649", "9007199254740993", "9223372036854775807", "-9223372036854775808"];
const times = ["1970-01-01T00:00:00", "1969-12-31T23:59:59", "2024-02-29T12:00:01", "0987-01-01T00:00:00"];
const { rawJSON } = JSON as JSON & { rawJSON: (text: string) => unknown };

export function randomValue(random: Random, schemas: Record<string, OpenApiSchema>, root: OpenApiSchema): any {
  const density = random.pick([0.1, 0.5, 1]);
  const text = () => (random.next() < 0.2 ? `${random.int(0, 1e9)}${brokenText}` : random.pick(texts));
  const some = <T>(make: () => T) => Array.from({ length: random.int(0, 2) }, make);
  const time = (fraction: string) =>
    random.pick([
      null,
      `${random.pick([...times, "9999-12-31T23:59:59"])}${fraction}Z`,
      `${new Date(random.int(0, 4e12)).toISOString().slice(0, 19)}${fraction}Z`,
    ]);
  const named = (id: string, nesting: number): unknown => {
    const props = () => value(schemas[id.replace(/Or\w+$/, "")]!, nesting + 1) as object;
    switch (id.split(".").pop()) {
      case "Time":
        return time("");
      case "MicroTime":
        return time(`.${String(random.pick([0, 7, random.int(0, 999_999)])).padStart(6, "0")}`);
      case "Quantity":
        return random.pick(["0", "100m", "1.5Gi", "1e3", "-2", "123456789012345"]);
      case "IntOrString":
        return random.pick([0, -1, 8080, "", "25%", "a-long-port-name"]);
      case "FieldsV1":
      case "RawExtension":
      case "JSON":
        return random.pick([{}, { "f:a": { ".": {} } }, JSON.parse('{"__proto__":[1.5,null,"é"]}')]);
      case "JSONSchemaProps":
        return props();
      case "JSONSchemaPropsOrArray":
        return random.next() < 0.5 ? props() : some(props);
      case "JSONSchemaPropsOrBool":
        return random.next() < 0.5 ? props() : random.next() < 0.5;
      case "JSONSchemaPropsOrStringArray":
        return random.next() < 0.5 ? props() : some(text);
      default:
        return value(schemas[id]!, nesting);
    }
  };
  /** `nesting` counts the schemas of a CRD, which alone can hold themselves. */
  const value = (schema: OpenApiSchema, nesting: number): unknown => {
    const id = (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split("/").pop();
    if (id) return named(id, nesting);
    if (schema.type === "array") return some(() => value(schema.items!, nesting));
    if (schema.type === "boolean") return random.next() < 0.5;
    if (schema.type === "number") return random.pick([0, -1.5, 1e21, 1e-7, 2 ** 63, random.next()]);
    if (schema.type === "integer") {
      return schema.format === "int64" && random.next() < 0.5 ? rawJSON(random.pick(int64s)) : random.pick(int32s);
    }
    if (schema.format === "byte") return Buffer.from(random.pick(texts)).toString("base64");
    if (schema.type === "string") return text();
    if (schema.additionalProperties) {
      return Object.fromEntries(some(() => [random.pick(keys), value(schema.additionalProperties!, nesting)]));
    }
    const chosen = Object.entries(schema.properties ?? {}).filter(
      () => random.next() < density / 5 ** Math.max(0, nesting - 1),
    );
    return Object.fromEntries(chosen.map(([name, field]) => [name, value(field, nesting)]));
  };
  return value(root, 0);
}
