import { field, findCondition, formatKey, parseDuration, z } from "keelson";
import type { Context, Reads } from "keelson";
import { parseSelector } from "keelson/api";
import type { DynamicKind, LabelRequirement, ObjectMeta, UntypedObject } from "keelson/api";

export const hashAnnotation = "kcc.katalyst.kubewharf.io/config.hash";

/** What the specs of all target kinds have in common. */
const commonSpec = z
  .object({
    config: z.unknown().optional(),
    priority: z.int().default(0),
    nodeLabelSelector: z.string().optional(),
    ephemeralSelector: z
      .object({ nodeNames: z.array(z.string()).default([]), lastDuration: z.string().optional() })
      .prefault({}),
  })
  .prefault({});

const commonStatus = z.object({ conditions: field.conditions(), observedGeneration: z.int().optional() }).catch({});

/** One configuration object, of whatever kind. */
export interface Target {
  readonly metadata: ObjectMeta;
  /** `namespace/name`. */
  readonly key: string;
  /** Why its spec cannot be read, where the kind's schema is lax. It then aims at no node. */
  readonly malformed: string | undefined;
  readonly config: unknown;
  readonly priority: number;
  readonly nodeNames: readonly string[];
  /** An error if it does not parse. */
  readonly selector: readonly LabelRequirement[] | Error | undefined;
  /** Whether it has neither node names nor a selector. */
  readonly global: boolean;
  /** Its `lastDuration` in milliseconds, or an error if that does not parse. */
  readonly lifetime: number | Error | undefined;
  /** `Infinity` without a lifetime. */
  readonly expiresAt: number;
  /** Whether its status describes its present spec. */
  readonly current: boolean;
  readonly valid: boolean;
}

/** Reads an object of a target kind. */
export function readTarget(object: UntypedObject): Target {
  const { metadata } = object;
  const status = commonStatus.parse(object.status);
  const { data: spec = commonSpec.parse({}), error } = commonSpec.safeParse(object.spec);
  const { config, priority, nodeLabelSelector, ephemeralSelector } = spec;
  const { nodeNames, lastDuration } = ephemeralSelector;
  const lifetime = lastDuration === undefined ? undefined : attempt(() => parseDuration(lastDuration));
  return {
    metadata,
    key: formatKey(metadata),
    malformed: error && z.prettifyError(error),
    config,
    priority,
    nodeNames,
    selector: nodeLabelSelector ? attempt(() => parseSelector(nodeLabelSelector)) : undefined,
    global: !error && !nodeLabelSelector && nodeNames.length === 0,
    lifetime,
    expiresAt: typeof lifetime === "number" ? Date.parse(metadata.creationTimestamp) + lifetime : Infinity,
    current: status.observedGeneration === metadata.generation,
    valid: findCondition(status.conditions, "Valid")?.status === "True",
  };
}

/** The targets of a kind that are not being deleted, in every namespace. */
export async function liveTargets(ctx: Context<Reads<DynamicKind>>, kind: DynamicKind): Promise<Target[]> {
  const objects = await ctx.list(kind, { allNamespaces: true });
  return objects.filter(({ metadata }) => !metadata.deletionTimestamp).map(readTarget);
}

function attempt<T>(parse: () => T): T | Error {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Error) return error;
    throw error;
  }
}
