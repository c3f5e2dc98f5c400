// What the controllers need to know about configs and references to them.
import { digest, formatKey } from "keelson";
import type { Context, Kind, KubeObject, ObjectKey, Reads } from "keelson";
import { AddOnDeploymentConfig, AddOnTemplate } from "./kinds/addon.ts";

export type ConfigType = { readonly group: string; readonly resource: string };

/** One version of a config. The hash is empty until it is known, and while the object is missing. */
export type HashedConfig = { readonly namespace?: string; readonly name: string; readonly specHash?: string };

/** An entry in a status, which says what is wanted of one type and what is there. */
export type Reference = ConfigType & {
  readonly desiredConfig?: HashedConfig;
  readonly lastAppliedConfig?: HashedConfig;
};

/** The kinds of config that a template add-on takes. */
export const configKinds = [AddOnDeploymentConfig, AddOnTemplate];

export function typeOf({ group, plural }: Kind): ConfigType {
  return { group, resource: plural };
}

export function typeKey({ group, resource }: ConfigType): string {
  return `${group}/${resource}`;
}

export function configKey(type: ConfigType, config: ObjectKey): string {
  return `${typeKey(type)}/${formatKey(config)}`;
}

export function findType<T extends ConfigType>(list: readonly T[] | undefined, type: ConfigType): T | undefined {
  return list?.find((each) => typeKey(each) === typeKey(type));
}

/** The last entry of each type, sorted by type. */
export function lastOfEachType<T extends ConfigType>(entries: readonly T[]): T[] {
  const last = new Map(entries.map((each) => [typeKey(each), each]));
  return [...last.values()].sort((a, b) => (typeKey(a) < typeKey(b) ? -1 : 1));
}

export function isSameObject(a: ObjectKey | undefined, b: ObjectKey | undefined): boolean {
  return (a && formatKey(a)) === (b && formatKey(b));
}

export function isSameVersion(a: HashedConfig | undefined, b: HashedConfig | undefined): boolean {
  return isSameObject(a, b) && (a?.specHash ?? "") === (b?.specHash ?? "");
}

export function isApplied({ desiredConfig, lastAppliedConfig }: Reference): boolean {
  return isSameVersion(desiredConfig, lastAppliedConfig);
}

/** A reference to a config. It takes its hash from `known`, if that names the same object. */
export function referTo(config: ConfigType & ObjectKey, known: readonly Reference[] | undefined): Reference {
  const { group, resource, namespace, name } = config;
  const before = findType(known, config)?.desiredConfig;
  const specHash = before && isSameObject(before, config) ? before.specHash : "";
  return { group, resource, desiredConfig: { namespace, name, specHash } };
}

/** The hashes of the desired configs, as a work's annotation holds them. */
export function hashesOf(references: readonly Reference[]): Record<string, string> {
  return Object.fromEntries(
    references.flatMap(({ group, resource, desiredConfig }) => {
      if (!desiredConfig) return [];
      const { namespace = "", name, specHash = "" } = desiredConfig;
      return [[`${group ? `${resource}.${group}` : resource}/${namespace}/${name}`, specHash]];
    }),
  );
}

export function specHashOf(config: (KubeObject & { readonly spec?: unknown }) | undefined): string {
  return config ? digest(config.spec) : "";
}

/** Reads the config that a reference desires, if it is of one of `configKinds` and exists. */
export async function getConfig(
  ctx: Context<Reads<(typeof configKinds)[number]>>,
  reference: Reference,
): Promise<AddOnDeploymentConfig | AddOnTemplate | undefined> {
  const kind = configKinds.find((each) => typeKey(typeOf(each)) === typeKey(reference));
  return kind && reference.desiredConfig && ctx.get(kind, reference.desiredConfig);
}
