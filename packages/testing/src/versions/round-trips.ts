// Annotations make nearly any conversion survive a round trip, and so would hide its mistakes. These checks therefore
// also look at what the author's functions do with no annotation to help them.
import { randomInt } from "node:crypto";
import { isFields, versionsOf } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";
import type { JSONSchemaProps } from "@keelson/api/kinds";
import { messageOf } from "@keelson/manager";
import type { Runnable } from "@keelson/manager";
import { crdOf } from "@keelson/manifests";
import { handlersOf } from "@keelson/webhook";
import { convert, differences, partsOf, withDefaults } from "@keelson/webhook/conversion";
import { firstKeptField } from "./kept-fields.ts";
import { Sampler } from "./samples.ts";

/** Options of `checkRoundTrips`. */
export interface RoundTripOptions {
  /** How many objects to generate in each version; 100 by default. */
  readonly runs?: number;
  /** Repeats a run. A failure names its seed. */
  readonly seed?: number;
}

/** How often to try for an object that a schema's refinements accept. */
const maxTries = 200;

/**
 * Generates objects from each version's schema, and converts them to every other version and back, with no cluster.
 * Throws if a conversion throws, gives an invalid object, drops a field that both versions have, or is not undone by
 * its counterpart. It also throws for a field that an apply could not remove.
 * A field with `.meta({ example })` always gets that value.
 *
 * @example
 * ```ts
 * checkRoundTrips(hooks, Site);
 * ```
 */
export function checkRoundTrips(server: Runnable, kind: Kind, options: RoundTripOptions = {}): void {
  const { runs = 100, seed = randomInt(2 ** 31) } = options;
  if (!Number.isInteger(runs) || runs < 1) throw new RangeError(`runs must be a whole number above 0, not ${runs}`);
  const { converter } = handlersOf(server);
  const versions = converter.versionsOf(kind);
  if (versions.length === 0)
    throw new Error(`This webhook server has no conversion for ${kind.kind}. Call .convert on it.`);
  const crd = crdOf(kind, { enforcedVersions: versionsOf(kind).map(({ name }) => name) });
  const schemaOf = ({ version }: Kind): JSONSchemaProps =>
    crd.spec.versions.find(({ name }) => name === version)?.schema?.openAPIV3Schema ?? {};
  const sampler = new Sampler(seed);

  // The smallest objects come first, since they make the clearest errors.
  for (let run = 0; run < runs; run++) {
    for (const from of versions) {
      const object = sample(sampler, from, schemaOf(from), run / Math.max(1, runs - 1));
      for (const to of versions.filter((each) => each !== from)) {
        const into = (target: Kind, given: Fields): Fields => convert(converter, given, target.apiVersion);
        let subject = object;
        try {
          check({ from, to, into, target: schemaOf(to), source: schemaOf(from) }, object);
          subject = { ...(sampler.part(object) as Fields), apiVersion: from.apiVersion, kind: from.kind };
          convertPart(() => into(to, subject));
        } catch (cause) {
          throw new Error(
            `Converting ${kind.kind} from ${from.version} to ${to.version}: ${messageOf(cause)}\n` +
              `The object: ${JSON.stringify(subject)}\nRepeat this with { seed: ${seed}, runs: ${runs} }.`,
            { cause },
          );
        }
      }
    }
  }
}

interface Trip {
  readonly from: Kind;
  readonly to: Kind;
  readonly source: JSONSchemaProps;
  readonly target: JSONSchemaProps;
  into(this: void, target: Kind, object: Fields): Fields;
}

function check({ from, to, source, target, into }: Trip, object: Fields): void {
  const there = into(to, object);
  const [error] = to.check?.(there) ?? [];
  if (error) throw new Error(`the result is not valid in ${to.version}: ${error.field}: ${error.message}`);
  const [changed] = changes(object, into(from, there));
  if (changed) throw new Error(`${changed} is not the same after a round trip`);

  const back = into(from, unaided(to, there));
  const dropped = firstLostValue([source, target], [object, there, back], "");
  if (dropped) throw new Error(`${dropped.slice(1)} is in both versions, but the conversion leaves it out`);
  const [unstable] = changes(there, into(to, unaided(from, back)));
  if (unstable) throw new Error(`${unstable} of ${to.version} is set, but the conversion back does not carry it over`);

  const kept = firstKeptField(
    {
      source,
      target,
      isValid: (given) => !from.check?.(given).length,
      forth: (given) => unaided(to, into(to, given)),
      back: (given) => unaided(from, into(from, given)),
    },
    object,
  );
  if (kept) {
    throw new Error(
      `${kept} is optional in ${from.version}, but what it becomes in ${to.version} is always present, so it would keep ` +
        `its value when a server-side apply drops it. Give it a default in ${from.version}, or leave it optional in both`,
    );
  }
}

function convertPart(attempt: () => unknown): void {
  try {
    attempt();
  } catch (cause) {
    throw new Error(
      `${messageOf(cause)}. This object is partial, as some are during a server-side apply, and the conversion ` +
        "refuses the stand-ins for its missing fields. Give those fields a value that it accepts with .meta({ example })",
      { cause },
    );
  }
}

function sample(sampler: Sampler, kind: Kind, schema: JSONSchemaProps, fullness: number): Fields {
  const identity = { name: "sample", ...(kind.scope === "Namespaced" && { namespace: "default" }) };
  for (let tries = 1; ; tries++) {
    // A refinement may ask for an optional field, or forbid two together.
    const fields = sampler.value(schema, tries < 10 ? fullness : (tries % 10) / 10) as Fields;
    const object = withDefaults(kind, { ...fields, apiVersion: kind.apiVersion, kind: kind.kind, metadata: identity });
    const [error] = kind.check?.(object) ?? [];
    if (!error) return object;
    if (tries === maxTries) {
      throw new Error(
        `Cannot generate a ${kind.kind} ${kind.version} that its schema accepts: ${error.field}: ${error.message}. ` +
          "Give that field a valid value with .meta({ example }).",
      );
    }
  }
}

/** An object without what keelson has saved in it. */
function unaided(kind: Kind, object: Fields): Fields {
  return { apiVersion: kind.apiVersion, kind: kind.kind, ...partsOf(kind, object).body };
}

function changes(a: Fields, b: Fields): string[] {
  return differences({ ...a, metadata: undefined }, { ...b, metadata: undefined }, "").map((path) => path.slice(1));
}

/** A field that has the same path and type in both schemas, and that is neither in the result nor comes back from it. */
function firstLostValue(
  [source, target]: readonly (JSONSchemaProps | undefined)[],
  [value, there, back]: readonly unknown[],
  path: string,
): string | undefined {
  if (!source || !target || source.type !== target.type || value === undefined) return undefined;
  const at = (key: string | number): unknown[] =>
    [value, there, back].map((each) => (each as Fields | undefined)?.[key]);
  const inner = Array.isArray(value)
    ? // An item may be one that the target cannot hold.
      (Array.isArray(there) && there.length === value.length ? value : []).map((_, index) =>
        firstLostValue([source.items, target.items], at(index), `${path}[${index}]`),
      )
    : isFields(value) && source.properties
      ? Object.keys(value).map((key) =>
          firstLostValue([source.properties![key], target.properties?.[key]], at(key), `${path}.${key}`),
        )
      : undefined;
  if (inner && (there !== undefined || isFields(value))) return inner.find(Boolean);
  const lost = there === undefined && back === undefined && !(Array.isArray(value) && value.length === 0);
  return lost && (target.enum?.includes(value) ?? true) ? path : undefined;
}
