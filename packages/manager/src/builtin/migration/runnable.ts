// Storage migration as a runnable, which a manager adds by itself if it installs a kind with several versions. This
// file declares it. migrator.ts decides when to act and when to trim, and sweep.ts rewrites the objects.
import { allows, dynamicKind, namespacesFor, resourceName, rulesOf, versionsOf } from "@keelson/api";
import type { Declarations, Kind, KindPermission, ReadDeclaration } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import type { ResolvedOptions } from "../../config/options.ts";
import type { OperatorInfo, Runnable } from "../../runnable/runnable.ts";
import { enabledSpecs, withEnabledDescendants } from "../../runnable/selection.ts";
import type { Registrations } from "../../runnable/selection.ts";
import { declarationsOf } from "../../runnable/spec.ts";
import type { MigrationJob } from "./migrator.ts";
import type { Dependents } from "./sweep.ts";

/** The runnable for an operator's kinds that have several versions, if there are any. */
export function storageMigration(
  { installs, controllers }: Pick<ResolvedOptions, "installs" | "controllers">,
  registrations: Registrations,
): Runnable | undefined {
  const named = new Map(
    installs.filter((kind) => versionsOf(kind).length > 1).map((kind) => [resourceName(kind), kind]),
  );
  if (named.size === 0) return undefined;
  const kinds = [...named.values()];
  const crds: ReadDeclaration = { kind: CustomResourceDefinition, names: [...named.keys()], cache: "metadata" };

  const others = (operator: OperatorInfo): Required<Declarations> => {
    const specs = [...enabledSpecs(registrations, controllers), ...registrations.declaredOnly];
    const all = withEnabledDescendants(specs, controllers).filter((spec) => spec.runnable !== runnable);
    return declarationsOf(all, operator);
  };

  const runnable: Runnable = {
    name: "storage-migration",
    flags: {
      "migration-qps": { description: "Objects that storage migration rewrites in a second, at most.", default: "100" },
      // An API server gives up on a write after 34 s, and until then may store it as it would have when it began.
      "migration-delay": { description: "How long storage migration waits after a CRD has changed.", default: "35s" },
    },
    declare(operator) {
      const declared = others(operator);
      const own = kinds.flatMap((kind): KindPermission[] => {
        const crd = { kind: CustomResourceDefinition, names: [resourceName(kind)], verbs: ["patch"] } as const;
        const converts = declared.conversions.some((each) => resourceName(each.kind) === resourceName(kind));
        return [
          { kind, verbs: ["get", "list", "patch"] },
          { kind, subresource: "status", verbs: ["patch"] },
          ...(seesAll(kind, operator) ? [{ ...crd, subresource: "status" }] : []),
          ...(converts ? [crd] : []),
        ];
      });
      const dependents = dependentsOf(declared, operator).map((each): KindPermission => {
        return { ...each, verbs: ["get", "list", "patch"] };
      });
      return { reads: [crds], permissions: [...own, ...dependents] };
    },
    async run(context) {
      let loading = true;
      context.expose({ busy: () => loading, inspect: () => undefined });
      const { runMigrators } = await import("./migrator.ts");
      loading = false;
      const { operator } = context;
      const declared = others(operator);
      const dependents = dependentsOf(declared, operator);
      const selected = context.cache.namespaces;
      const jobs = kinds.map((kind): MigrationJob => ({
        kind,
        namespaces: namespacesFor({ kind }, operator),
        narrow: selected && (async (job) => (await import("./reach.ts")).withinReach(job, selected, context)),
        seesAll: seesAll(kind, operator),
        conversion: declared.conversions.find((each) => resourceName(each.kind) === resourceName(kind)),
        dependents,
        inVersion: (version: string) => dynamicKind({ ...kind, apiVersion: `${kind.group}/${version}` }),
      }));
      await runMigrators(jobs, crds, context);
    },
  };
  return runnable;
}

/** A shard does see all, since migration lists with no selector. */
function seesAll(kind: Kind, operator: OperatorInfo): boolean {
  return namespacesFor({ kind }, operator).includes(undefined);
}

/** What the operator may list and patch in any case, which covers all that its controllers own. */
function dependentsOf(declared: Required<Declarations>, operator: OperatorInfo): Dependents[] {
  const rules = rulesOf(declared, operator);
  const found = new Map<string, Dependents>();
  for (const permission of declared.permissions) {
    if (!("kind" in permission)) continue;
    const { kind } = permission;
    for (const namespace of namespacesFor(permission, operator)) {
      const access = { group: kind.group, resource: kind.plural, namespace };
      if (!["get", "list", "patch"].every((verb) => allows(rules, { ...access, verb }))) continue;
      found.set(`${resourceName(kind)} ${namespace}`, { kind, namespace });
    }
  }
  return [...found.values()];
}
