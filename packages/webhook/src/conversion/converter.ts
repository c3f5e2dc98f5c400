import { resourceName, versionsOf } from "@keelson/api";
import type { ConversionDeclaration, Fields, Kind } from "@keelson/api";
import type { Conversions, ConvertFunc, Step } from "./steps.ts";

/** A version other than the hub. */
export interface Spoke {
  readonly kind: Kind;
  readonly toHub: ConvertFunc;
  readonly fromHub: ConvertFunc;
}

/** The kinds that one server converts. convert.ts does the work, and is loaded only when there is some. */
export class Converter implements Conversions {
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
      const missing = versionsOf(hub).find(
        ({ name, served, storage }) =>
          (served || storage) && name !== hub.version && !spokes.has(`${hub.group}/${name}`),
      )?.name;
      if (missing === undefined) continue;
      throw new Error(`Cannot convert ${resourceName(hub)}: ${missing} has no conversion. Call .convert for it too.`);
    }
  }

  /** What the manifests and storage migration need to know. */
  declare(path: string): ConversionDeclaration[] {
    return this.hubs.map((kind) => ({
      kind,
      path,
      convertFields: async (object, fields, from) => {
        const known = this.versionsOf(kind).map(({ apiVersion }) => apiVersion);
        if (!known.includes(from) || !known.includes(object.apiVersion)) return undefined;
        const { convertFields } = await import("./field-sets.ts");
        return convertFields(this, object as unknown as Fields, fields, from);
      },
    }));
  }

  /** The versions of a kind that can be converted, the hub first. */
  versionsOf({ group, kind }: Kind): Kind[] {
    const known = this.#kinds.get(`${group}/${kind}`);
    return known ? [known.hub, ...Array.from(known.spokes.values(), (spoke) => spoke.kind)] : [];
  }

  /** The way from one version of a kind to another, which leads through the hub. */
  steps(kind: string, from: string, to: string): Step[] {
    if (from === to) return [];
    const known = this.#kinds.get(`${from.split("/")[0]}/${kind}`);
    if (!known) throw new Error("no conversion is declared for this kind");
    const { hub, spokes } = known;
    return [from, to].flatMap((version) => {
      if (version === hub.apiVersion) return [];
      const spoke = spokes.get(version);
      if (!spoke) throw new Error(`no conversion is declared between ${version} and ${hub.apiVersion}`);
      return version === from
        ? { from: spoke.kind, to: hub, forth: spoke.toHub, back: spoke.fromHub }
        : { from: hub, to: spoke.kind, forth: spoke.fromHub, back: spoke.toHub };
    });
  }
}
