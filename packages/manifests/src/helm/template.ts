// Prints one Helm template for several variants of an object. What they share is printed once, and the rest under the
// conditions that tell them apart. It knows nothing of Kubernetes.
import { isFields } from "@keelson/api";
import { exactDigits } from "@keelson/client";
import { toYaml } from "../output/yaml.ts";

/** One choice of values: for each template expression that decides something, whether it holds. */
export type Variant = Readonly<Record<string, boolean>>;

/** A value in each variant that has it. */
export type Alternatives<T = unknown> = ReadonlyMap<Variant, T>;

/** A value that is a template action. */
export class Action {
  readonly text: string;

  constructor(expression: string) {
    this.text = `{{ ${expression} }}`;
  }
}

/** Lines of template, in place of an entry of a mapping or a list. */
export class Lines {
  readonly lines: readonly string[];

  constructor(...lines: string[]) {
    this.lines = lines;
  }
}

/** An item of a list that is there only if an expression holds. */
export class Guarded {
  readonly condition: string;
  readonly item: unknown;

  constructor(condition: string, item: unknown) {
    this.condition = condition;
    this.item = item;
  }
}

/** An expression that holds in `some` of the variants and in no other of `all`, or nothing if `some` are all. */
export function conditionFor(some: readonly Variant[], all: readonly Variant[]): string | undefined {
  const others = all.filter((variant) => !some.includes(variant));
  if (others.length === 0) return undefined;
  const agrees = (a: Variant, b: Variant, keys: readonly string[]): boolean => keys.every((key) => a[key] === b[key]);
  const join = (operator: string, terms: string[]): string =>
    terms.length === 1 ? terms[0]! : `(${operator} ${terms.join(" ")})`;
  const terms: string[] = [];
  for (let left = some; left[0];) {
    const variant = left[0];
    let keys = Object.keys(variant);
    for (const key of keys.toReversed()) {
      const fewer = keys.filter((each) => each !== key);
      if (!others.some((other) => agrees(other, variant, fewer))) keys = fewer;
    }
    terms.push(
      join(
        "and",
        keys.map((key) => (variant[key] ? key : `(not ${key})`)),
      ),
    );
    left = left.filter((other) => !agrees(other, variant, keys));
  }
  return join("or", terms);
}

/** `lines`, under a condition if there is one. */
export function when(condition: string | undefined, lines: readonly string[], pad = ""): string[] {
  if (condition === undefined) return [...lines];
  return [`${pad}{{- if ${condition.replace(/^\((.*)\)$/, "$1")} }}`, ...lines, `${pad}{{- end }}`];
}

/** The entries of several lists by their identity, in an order that suits all the lists. */
export function align<T>(lists: Alternatives<readonly T[]>, identify: (item: T) => string): Map<Variant, T>[] {
  const order: string[] = [];
  const entries = new Map<string, Map<Variant, T>>();
  for (const [variant, list] of lists) {
    let previous: string | undefined;
    for (const item of list) {
      let id = identify(item);
      while (entries.get(id)?.has(variant)) id += "+";
      if (!entries.has(id)) {
        entries.set(id, new Map());
        order.splice(previous === undefined ? 0 : order.indexOf(previous) + 1, 0, id);
      }
      entries.get(id)!.set(variant, item);
      previous = id;
    }
  }
  return order.map((id) => entries.get(id)!);
}

function mapValues<T, U>(values: Alternatives<T>, change: (value: T) => U): Map<Variant, U> {
  return new Map([...values].map(([variant, value]) => [variant, change(value)]));
}

function shapeOf(value: unknown): string {
  if (Array.isArray(value) && value.length > 0) return "list";
  const isMapping =
    isFields(value) && Object.getPrototypeOf(value) === Object.prototype && Object.keys(value).length > 0;
  return isMapping && !exactDigits(value) ? "mapping" : JSON.stringify(value);
}

/** Prints mappings as a template. */
export class Printer {
  readonly #substitutions: ReadonlyMap<string, string>;
  readonly #special: RegExp;

  /** `substitutions` gives the expression for each placeholder. Its result must need no quoting. */
  constructor(substitutions: ReadonlyMap<string, string>) {
    this.#substitutions = substitutions;
    const placeholder = [...substitutions.keys()].join("|");
    // Helm would run what follows two braces, and deletes every "<no value>".
    this.#special = new RegExp(`${placeholder}|\\{(?=\\{|${placeholder})|<(?=no value>)`, "g");
  }

  mapping(mappings: Alternatives, pad = ""): string[] {
    const entries = align(
      mapValues(mappings, (mapping) => Object.entries(mapping as object)),
      ([key]) => key,
    );
    return entries.flatMap((entry) => {
      const [[key]] = [...entry.values()] as [[string, unknown]];
      const values = mapValues(entry, ([, value]) => value as unknown);
      return this.#entry(`${this.#scalar(key)}:`, values, [...mappings.keys()], pad);
    });
  }

  #list(lists: Alternatives, pad: string): string[] {
    const identify = (item: unknown): string =>
      JSON.stringify(isFields(item) ? (item.name ?? item.alert ?? item) : item);
    return align(lists as Alternatives<unknown[]>, identify).flatMap((items) =>
      this.#entry("-", items, [...lists.keys()], pad),
    );
  }

  /** `lead` is a key with its colon, or a dash. */
  #entry(lead: string, values: Alternatives, all: readonly Variant[], pad: string): string[] {
    return [...Map.groupBy(values, ([, value]) => shapeOf(value))].flatMap(([shape, group]) => {
      const alike = new Map(group);
      return when(conditionFor([...alike.keys()], all), this.#value(lead, shape, alike, pad), pad);
    });
  }

  #value(lead: string, shape: string, values: Alternatives, pad: string): string[] {
    const [value] = values.values();
    if (value instanceof Lines) return value.lines.map((line) => pad + line);
    if (value instanceof Guarded) {
      const items = mapValues(values, () => value.item);
      return when(value.condition, this.#entry(lead, items, [...items.keys()], pad), pad);
    }
    if (shape !== "list" && shape !== "mapping") return [`${pad}${lead} ${this.#scalar(value)}`];
    const lines = shape === "list" ? this.#list(values, `${pad}  `) : this.mapping(values, `${pad}  `);
    const first = lines[0]!.trimStart();
    return lead === "-" && !first.startsWith("{{") ? [`${pad}- ${first}`, ...lines.slice(1)] : [pad + lead, ...lines];
  }

  #scalar(value: unknown): string {
    if (value instanceof Action) return value.text;
    const printed = toYaml([[value]]).slice(2, -1);
    if (typeof value !== "string" || !(printed.includes("\n") || value.match(this.#special))) return printed;
    const quoted = printed.startsWith('"') ? printed : JSON.stringify(value);
    return quoted.replace(this.#special, (found) => {
      const expression = this.#substitutions.get(found);
      return expression ? `{{ ${expression} }}` : found === "{" ? "\\x7b" : "\\x3c";
    });
  }
}
