import { copy, isFields, resourceName } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";
import type { ExactNumbers } from "../json/parse.ts";
import { keepUnknownFields } from "../json/shape.ts";
import { assertWritable } from "../json/stringify.ts";

type ConvertFunc = (object: Fields) => unknown;

/** A version other than the hub. */
export interface Spoke {
  readonly kind: Kind;
  readonly toHub: ConvertFunc;
  readonly fromHub: ConvertFunc;
}

/** The kinds that one server converts. */
export class Converter {
  readonly #kinds = new Map<string, { readonly hub: Kind; readonly spokes: Map<string, Spoke> }>();

  /** The hub version of each kind. */
  get hubs(): Kind[] {
    return Array.from(this.#kinds.values(), ({ hub }) => hub);
  }

  add(hub: Kind, spoke: Spoke): void {
    const key = `${hub.group}/${hub.kind}`;
    const known = this.#kinds.get(key) ?? { hub, spokes: new Map<string, Spoke>() };
    const refuse = (problem: string): never => {
      throw new Error(`Cannot convert ${resourceName(hub)}: ${problem}`);
    };
    if (resourceName(spoke.kind) !== resourceName(hub) || spoke.kind.version === hub.version) {
      refuse(`${spoke.kind.apiVersion} ${spoke.kind.kind} is not another version of it`);
    }
    if (known.hub.version !== hub.version) refuse(`its hub is already ${known.hub.version}, and comes first`);
    if (known.spokes.has(spoke.kind.apiVersion)) refuse(`${spoke.kind.version} already has a conversion`);
    known.spokes.set(spoke.kind.apiVersion, spoke);
    this.#kinds.set(key, known);
  }

  /** Throws if the API server could ask for a version that has no conversion. */
  assertComplete(): void {
    for (const { hub, spokes } of this.#kinds.values()) {
      const missing = versionsInUse(hub).find((name) => name !== hub.version && !spokes.has(`${hub.group}/${name}`));
      if (missing === undefined) continue;
      throw new Error(`Cannot convert ${resourceName(hub)}: ${missing} has no conversion. Call .convert for it too.`);
    }
  }

  /** One object in another version. */
  convert(object: Fields, apiVersion: string, exact?: ExactNumbers): Fields {
    const from = object.apiVersion as string;
    if (from === apiVersion) return object;
    const known = this.#kinds.get(`${from.split("/")[0]}/${object.kind as string}`);
    if (!known) throw new Error("no conversion is declared for this kind");
    const { hub, spokes } = known;
    const spoke = (version: string): Spoke => {
      const found = spokes.get(version);
      if (!found) throw new Error(`no conversion is declared between ${version} and ${hub.apiVersion}`);
      return found;
    };
    let result = object;
    if (from !== hub.apiVersion) result = step(result, spoke(from).kind, hub, spoke(from).toHub);
    if (apiVersion !== hub.apiVersion) result = step(result, hub, spoke(apiVersion).kind, spoke(apiVersion).fromHub);
    assertWritable(result, "", exact);
    return result;
  }
}

/** The versions that a kind is served or stored in, where its definition is known. */
function versionsInUse(kind: Kind): string[] {
  const definition = kind.definition?.();
  if (definition === undefined) return [];
  if (typeof definition === "string") {
    const crd = JSON.parse(definition) as { spec: { versions: { name: string; served: boolean; storage: boolean }[] } };
    return crd.spec.versions.filter(({ served, storage }) => served || storage).map(({ name }) => name);
  }
  const { version, versions, storageVersion = version } = definition;
  return Object.entries({ [version]: definition, ...versions }).flatMap(([name, { served = true }]) =>
    served || name === storageVersion ? [name] : [],
  );
}

function step(object: Fields, from: Kind, to: Kind, convert: ConvertFunc): Fields {
  const returned = convert(copy(object));
  if (!isFields(returned) || returned instanceof Promise) {
    throw new Error("a conversion must return the converted object, and cannot be async");
  }
  const metadata = { ...(object.metadata as Fields) };
  if (isFields(returned.metadata)) {
    for (const field of ["labels", "annotations"]) {
      if (Object.hasOwn(returned.metadata, field)) metadata[field] = returned.metadata[field];
    }
  }
  const result = { status: object.status, ...returned, apiVersion: to.apiVersion, kind: to.kind, metadata };
  return keepUnknownFields(from, object, result);
}
