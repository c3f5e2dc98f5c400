// The types that the manager's options have.
import { formatSelector, isDnsLabel, parseDuration, parseSelector } from "@keelson/api";
import type { Duration } from "@keelson/api";
import { logLevels } from "../observability/log.ts";
import { parseAddress } from "./address.ts";
import { parseBoolean, splitList } from "./coerce.ts";

/** How a value is read from a flag, and checked. Both functions throw if it is wrong. */
export interface OptionType<Given, Resolved = Given> {
  /** Stands for the value in the help. A boolean has none. */
  readonly value?: string;
  /** Turns every value that its flag was given into what code would pass. */
  parse(this: void, values: readonly string[]): Given;
  /** Gives the form that the manager uses. */
  resolve(this: void, given: Given): Resolved;
}

const last = (values: readonly string[]): string => values.at(-1)!;
const list = (values: readonly string[]): string[] => values.flatMap(splitList);

/** Throws unless `name` is a DNS label. `what` is what the error calls one. */
export function dnsLabel(name: string, what = "a DNS label"): string {
  if (typeof name === "string" && isDnsLabel(name)) return name;
  throw new Error(`${JSON.stringify(name)} is not ${what} (at most 63 lower-case letters, digits and dashes)`);
}

const namespaceName = (name: string): string => dnsLabel(name, "the name of a namespace");

/** Any text. An empty one sets nothing. */
export function text(value: string): OptionType<string | undefined> {
  return { value, parse: (values) => last(values) || undefined, resolve: (given) => given || undefined };
}

export const boolean: OptionType<boolean | undefined, boolean> = {
  parse: (values) => parseBoolean(last(values)),
  resolve: (given) => given ?? false,
};

export const namespace: OptionType<string | undefined> = {
  ...text("NAME"),
  resolve: (given) => (given ? namespaceName(given) : undefined),
};

export const namespaces: OptionType<readonly string[] | undefined, readonly string[]> = {
  value: "A,B",
  parse: list,
  resolve: (given) => [...new Set(given)].map(namespaceName),
};

export const runnableNames: typeof namespaces = { ...namespaces, resolve: (given) => (given?.length ? given : ["*"]) };

/** An empty flag is kept, so that it overrides the operator's own selector. */
export const selector: OptionType<string | undefined> = {
  value: "SELECTOR",
  parse: last,
  resolve: (given) => formatSelector(given ?? "") || undefined,
};

/** It must also serve as a webhook's `namespaceSelector`. */
export const namespaceSelector: OptionType<string | undefined> = {
  ...selector,
  resolve(given) {
    const compares = parseSelector(given ?? "").find(({ operator }) => operator === "Gt" || operator === "Lt");
    if (compares) throw new Error(`namespaces cannot be selected with < or >. Use ${compares.key} in (A,B)`);
    return selector.resolve(given);
  },
};

export const address: OptionType<string> = {
  value: "ADDRESS",
  parse: (values) => last(values) || "0",
  resolve: (given) => (parseAddress(given), given),
};

export const port: OptionType<number> = {
  value: "PORT",
  parse(values) {
    if (/^\d+$/.test(last(values))) return Number(last(values));
    throw new Error(`${JSON.stringify(last(values))} is not a port`);
  },
  resolve(given) {
    if (Number.isInteger(given) && given >= 0 && given <= 65_535) return given;
    throw new Error(`${given} is not a port from 0 to 65535`);
  },
};

export const duration: OptionType<Duration, number> = {
  value: "DURATION",
  parse: (values) => parseDuration(last(values)),
  resolve(given) {
    const ms = parseDuration(given);
    if (ms < 0) throw new Error("it must not be negative");
    return ms;
  },
};

export const logLevel: OptionType<string> = {
  value: "LEVEL",
  parse: (values) => last(values).toLowerCase().replace("warning", "warn"),
  resolve(given) {
    if ((logLevels as readonly string[]).includes(given)) return given;
    throw new Error(`${JSON.stringify(given)} is not one of ${logLevels.join(", ")}`);
  },
};
