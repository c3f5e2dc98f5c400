import { controller, defineIndex } from "keelson";
import type { Context, Reads, Runnable } from "keelson";
import { isDnsLabel } from "keelson/api";
import type { DynamicKind, Permission } from "keelson/api";
import type { PermittedContext } from "keelson/builder";
import { CustomNodeConfig, KatalystCustomConfig } from "./kinds.ts";
import type { TargetType } from "./kinds.ts";
import { refuse } from "./verdict.ts";
import type { Verdict } from "./verdict.ts";

/** A type's name as kubectl spells it. */
export function nameOf({ group, version, resource }: TargetType): string {
  return `${resource}.${version}.${group}`;
}

const byType = defineIndex(KatalystCustomConfig, (kcc) => [nameOf(kcc.spec.targetType)]);

/** The KCCs that name a type, in every namespace, terminating ones included. */
export function kccsOf(
  ctx: Context<Reads<typeof KatalystCustomConfig>>,
  type: string,
): Promise<KatalystCustomConfig[]> {
  return ctx.list(KatalystCustomConfig, { allNamespaces: true, index: [byType, type] });
}

/** Turns the types that KCCs name into kinds, and runs handlers for them. The watch on each kind is shared by all. */
export class TargetRegistry {
  /** Which resources are targets is not known in advance, so the rights cover the whole of each allowed group. */
  readonly permission: Permission;
  readonly #groups: readonly string[];

  constructor(groups: readonly string[]) {
    this.#groups = groups;
    this.permission = { apiGroups: groups, resources: ["*"], verbs: ["get", "list", "watch", "patch", "delete"] };
  }

  /** A type's kind, or why it has none. The caller runs again when the kind comes or goes. */
  async resolve(ctx: PermittedContext, type: TargetType): Promise<{ kind: DynamicKind } | Verdict> {
    const { group, version, resource } = type;
    if (!this.#groups.includes(group)) {
      return refuse("TargetTypeNotAllowed", `The group must be one of: ${this.#groups.join(", ")}`);
    }
    if ([KatalystCustomConfig, CustomNodeConfig].some((own) => own.group === group && own.plural === resource)) {
      return refuse("TargetTypeNotAllowed", `${resource} cannot be targets`);
    }
    const kind = isDnsLabel(version) && (await ctx.discover({ apiVersion: `${group}/${version}`, plural: resource }));
    if (!kind) return refuse("TargetTypeNotExist", `${nameOf(type)} is not served`);
    if (kind.scope === "Cluster" || !kind.status) {
      return refuse("TargetTypeNotAllowed", `${kind.kind} must be namespaced and have a status subresource`);
    }
    return { kind };
  }

  /** Runs a handler for each type, for as long as some KCC names it. */
  forEachType(handlerFor: (kind: DynamicKind, type: string) => Runnable): Runnable {
    // Keyed by type, not by KCC: a terminating KCC still needs the handlers, which release its targets.
    return controller("types")
      .forKeys()
      .watches(KatalystCustomConfig, (kcc) => ({ name: nameOf(kcc.spec.targetType) }))
      .permit(this.permission)
      .reconcile(async ({ name }, ctx) => {
        const [kcc] = await kccsOf(ctx, name);
        const found = kcc && (await this.resolve(ctx, kcc.spec.targetType));
        if (found && "kind" in found) ctx.keep({ ...handlerFor(found.kind, name), name });
      });
  }

  /** Keeps a finalizer on every target. What a run reads wakes it, so such a handler has nothing else to do. */
  holdTargets(finalizer: string): Runnable {
    return this.forEachType((kind) =>
      controller("hold", { workers: 1, finalizer })
        .for(kind)
        .finalize(() => {})
        .reconcile(() => {}),
    );
  }
}
