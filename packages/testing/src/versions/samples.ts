// Random values that fit a CRD's schema. The same seed gives the same values.
import { digest, exampleOf, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import type { JSONSchemaProps } from "@keelson/api/kinds";

const texts = [
  "web",
  "a",
  "",
  "Blue Sky",
  "nginx:1.27",
  "example.com/a-b",
  "30s",
  "1h30m",
  "500m",
  "2Gi",
  "8080",
  "ü ✓",
  'a,b="c"',
];
const ofFormat: Readonly<Record<string, readonly string[]>> = {
  "date-time": ["2001-02-03T04:05:06Z", "2030-12-31T23:59:59Z"],
  date: ["2001-02-03", "2030-12-31"],
  duration: ["30s", "1h30m"],
  uuid: ["00000000-0000-4000-8000-000000000001", "7d444840-9dc0-41d1-b245-5ffdce74fad2"],
  ipv4: ["192.0.2.1", "198.51.100.20"],
  ipv6: ["2001:db8::1", "::1"],
  cidr: ["192.0.2.0/24", "2001:db8::/32"],
  mac: ["00:00:5e:00:53:01"],
  hostname: ["example.com", "a.example.org"],
  uri: ["https://example.com/", "https://example.org:8443/a?b=c"],
  email: ["a@example.com", "b.c@example.org"],
  byte: ["AA==", "aGVsbG8="],
};

/** Draws values. */
export class Sampler {
  readonly #seed: number;
  #drawn = 0;
  #digits = "";

  constructor(seed: number) {
    this.#seed = seed;
  }

  /** A value. `fullness` is the chance that an optional field is there, which falls with depth. */
  value(schema: JSONSchemaProps, fullness: number, depth = 0): unknown {
    if (schema.example !== undefined) return schema.example;
    if (schema.nullable && this.#chance(0.1)) return null;
    const branch = this.#pick(schema.anyOf ?? schema.oneOf ?? []);
    const node = [...(schema.allOf ?? []), branch ?? {}].reduce(narrowed, schema);
    if (node.enum) return this.#pick(node.enum);
    switch (node.type ?? (node["x-kubernetes-int-or-string"] ? this.#pick(["integer", "string"]) : undefined)) {
      case "boolean":
        return this.#chance(0.5);
      case "integer":
      case "number":
        return this.#number(node);
      case "array":
        return this.#list(node, fullness, depth);
      case "object":
        return this.#object(node, fullness, depth, branch);
      default:
        return this.#text(node);
    }
  }

  /** A value with some fields taken out at any depth, as an apply leaves it while it prunes. */
  part(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((item) => this.part(item));
    if (!isFields(value)) return value;
    const kept = Object.entries(value).filter(() => this.#chance(0.7));
    return Object.fromEntries(kept.map(([key, inner]) => [key, this.part(inner)]));
  }

  #object(node: JSONSchemaProps, fullness: number, depth: number, branch: JSONSchemaProps | undefined): Fields {
    const { properties = {}, required = [], additionalProperties: values, minProperties = 0, maxProperties = 2 } = node;
    // Below this depth are the likes of a Pod template, with hundreds of optional fields.
    const chance = depth < 5 ? fullness : fullness / 8;
    const ofOthers = (node.anyOf ?? node.oneOf ?? [])
      .flatMap((each) => (each === branch ? [] : [...(each.required ?? []), ...Object.keys(each.properties ?? {})]))
      .filter((key) => !Object.hasOwn(branch?.properties ?? {}, key));
    const entries = Object.entries(properties).flatMap(([key, inner]): (readonly [string, unknown])[] => {
      const wanted = required.includes(key) || (!ofOthers.includes(key) && this.#chance(chance));
      const value = wanted ? this.value(inner, fullness, depth + 1) : undefined;
      return value === undefined ? [] : [[key, value] as const];
    });
    if (typeof values === "object") {
      const count = Math.max(minProperties, this.#chance(chance) ? this.#int(1, Math.min(2, maxProperties)) : 0);
      for (let at = 0; at < count; at++) entries.push([`key${at}`, this.value(values, fullness, depth + 1)]);
    }
    return Object.fromEntries(entries);
  }

  #list(node: JSONSchemaProps, fullness: number, depth: number): unknown[] {
    const { minItems = 0, maxItems = Infinity, items = {} } = node;
    const keys = node["x-kubernetes-list-map-keys"];
    const distinct = keys !== undefined || node["x-kubernetes-list-type"] === "set";
    const count = Math.min(maxItems, minItems + (this.#chance(fullness) ? this.#int(1, depth < 5 ? 3 : 1) : 0));
    const found = new Map<string, unknown>();
    for (let tries = 0; found.size < count && tries < 10 * count; tries++) {
      const item = this.value(items, fullness, depth + 1);
      const identity = keys?.map((key) => (item as Fields)[key] ?? items.properties?.[key]?.default) ?? item;
      found.set(distinct ? digest(identity) : String(tries), item);
    }
    return [...found.values()];
  }

  #number(node: JSONSchemaProps): number {
    const { minimum = -Infinity, maximum = Infinity, multipleOf: step = node.type === "number" ? 0.25 : 1 } = node;
    const low = node.exclusiveMinimum ? Math.floor(minimum / step) + 1 : Math.ceil(minimum / step);
    const high = node.exclusiveMaximum ? Math.ceil(maximum / step) - 1 : Math.floor(maximum / step);
    if (low > high) return (minimum + maximum) / 2;
    const near = Math.min(Math.max(0, low), high);
    const edges = [near, low, high].filter((each) => Math.abs(each) < 2 ** 30);
    const steps =
      this.#chance(0.3) && edges.length > 0
        ? this.#pick(edges)!
        : this.#int(Math.max(low, near - 5), Math.min(high, near + 100));
    return steps * step + 0;
  }

  #text({ format = "", pattern, minLength = 0, maxLength = Infinity }: JSONSchemaProps): string {
    const fits = (text: string): boolean =>
      text.length >= minLength && text.length <= maxLength && (!pattern || exampleOf(pattern, text, 0) === text);
    const usual = Object.hasOwn(ofFormat, format) ? ofFormat[format]! : texts;
    const length = Math.min(maxLength, minLength + this.#int(0, 4));
    const spelt = pattern ? exampleOf(pattern, "\n", length) : "x".repeat(length);
    const varied = spelt.replace(/[0a]/g, (first) => this.#pick((first === "0" ? "0123456789" : "abcdef").split(""))!);
    const choices = [...usual, ...(usual === texts ? [varied] : [])].filter(fits);
    return this.#pick(choices) ?? spelt;
  }

  #next(): number {
    this.#digits ||= digest([this.#seed, this.#drawn++]);
    const drawn = Number.parseInt(this.#digits.slice(0, 8), 16) / 2 ** 32;
    this.#digits = this.#digits.slice(8);
    return drawn;
  }

  #chance(probability: number): boolean {
    return this.#next() < probability;
  }

  #int(least: number, most: number): number {
    return least + Math.floor(this.#next() * (most - least + 1));
  }

  #pick<T>(choices: readonly T[]): T | undefined {
    return choices.length > 0 ? choices[this.#int(0, choices.length - 1)] : undefined;
  }
}

/** A schema with the constraints of one of its branches. */
function narrowed(schema: JSONSchemaProps, branch: JSONSchemaProps): JSONSchemaProps {
  const properties = Object.entries(schema.properties ?? {}).map(([key, inner]) => {
    return [key, { ...inner, ...branch.properties?.[key] }] as const;
  });
  return {
    ...schema,
    ...branch,
    properties: Object.fromEntries(properties),
    required: [...(schema.required ?? []), ...(branch.required ?? [])],
  };
}
