// Turns what set-up declared into the operator's RBAC, webhooks and ports, without a cluster. The manifests are made
// from this description, so nothing that is added later may need more.
import { developerError, ownNamespace, rulesOf } from "@keelson/api";
import type {
  ConversionDeclaration,
  Declarations,
  Kind,
  Permission,
  PortDeclaration,
  ReadDeclaration,
  RulePermission,
  WebhookDeclaration,
} from "@keelson/api";
import { Lease, Namespace, SubjectAccessReview, TokenReview } from "@keelson/api/kinds";
import { eventPermissions } from "../cluster/recorder.ts";
import { parseAddress } from "../config/address.ts";
import type { ResolvedOptions } from "../config/options.ts";
import { shutdownBudget } from "../config/shutdown.ts";
import type { OperatorInfo } from "../runnable/runnable.ts";
import { enabledSpecs, withEnabledDescendants } from "../runnable/selection.ts";
import type { Registrations } from "../runnable/selection.ts";
import { declarationsOf } from "../runnable/spec.ts";
import type { RunnableSpec } from "../runnable/spec.ts";
import { firstUngranted } from "./guard.ts";

/** What checking a caller of `/metrics` needs. */
export const metricsPermissions: readonly Permission[] = [
  { kind: TokenReview, verbs: ["create"] },
  { kind: SubjectAccessReview, verbs: ["create"] },
];

/** Stands for each namespace that a selector picks. No real one has this name. */
export const selectedNamespace = "$selected";

/** All that an operator needs from a cluster, known without one. */
export interface Description {
  /** The operator's name, namespace and settings. */
  readonly operator: OperatorInfo;
  /** The manager's options, with their defaults. */
  readonly options: ResolvedOptions;
  /** The kinds whose CRDs its manifests install. */
  readonly installs: readonly Kind[];
  /** Every right that it uses, those for its Lease, Events and metrics included. */
  readonly rules: readonly RulePermission[];
  /** @internal Under a namespace selector: `rules`, where those for each selected namespace have `selectedNamespace`. */
  readonly confinedRules?: readonly RulePermission[];
  /** @internal */
  readonly reads: readonly ReadDeclaration[];
  /** @internal False if it can work with only the rules that have a namespace. */
  readonly needsClusterRights: boolean;
  /** The admission webhooks that it serves. */
  readonly webhooks: readonly WebhookDeclaration[];
  /** The kinds whose versions it converts. */
  readonly conversions: readonly ConversionDeclaration[];
  /** The runnables' ports, and `health` and `metrics` where they are on. */
  readonly ports: readonly PortDeclaration[];
  /** @internal Whether a runnable puts finalizers on objects. */
  readonly finalizes: boolean;
  /** @internal The finalizers that do not begin with the operator's name. */
  readonly namedFinalizers: readonly string[];
  /** The longest that a shutdown can take. */
  readonly shutdownSeconds: number;
}

/** Describes the part of what was registered that `--controllers` leaves on. */
export function describe(registrations: Registrations, options: ResolvedOptions, operator: OperatorInfo): Description {
  const specs = [...enabledSpecs(registrations, options.controllers), ...registrations.declaredOnly];
  const declared = declarationsOf(withEnabledDescendants(specs, options.controllers), operator);
  const permissions = [...declared.permissions, ...registrations.permissions, ...ownPermissions(options, declared)];
  const rules = rulesOf({ reads: declared.reads, permissions }, operator);
  const needed = rulesOf(
    { ...declared, permissions: [...declared.permissions, ...registrations.permissions] },
    operator,
  );
  const ownPorts = Object.entries({ health: options.healthProbeBindAddress, metrics: options.metricsBindAddress })
    .map(([name, address]) => ({ name, port: parseAddress(address)?.port }))
    .filter((each): each is PortDeclaration => each.port !== undefined);
  return {
    operator,
    options,
    installs: options.installs,
    rules: [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()],
    confinedRules: options.watchNamespaceSelector
      ? rulesOf({ reads: declared.reads, permissions }, { ...operator, watchNamespaces: [selectedNamespace] })
      : undefined,
    reads: declared.reads,
    needsClusterRights: options.watchNamespaces.length === 0 || needed.some((rule) => !rule.namespace),
    webhooks: declared.webhooks,
    conversions: declared.conversions,
    ports: [...ownPorts, ...declared.ports],
    finalizes: declared.finalizes,
    namedFinalizers: declared.namedFinalizers,
    shutdownSeconds: Math.ceil(shutdownBudget(options) / 1000),
  };
}

function ownPermissions(options: ResolvedOptions, { reads }: Required<Declarations>): Permission[] {
  const own = [...eventPermissions, ...namespacePermissions(options)];
  if (options.watchNamespaces.length > 0 || options.watchNamespaceSelector) {
    // An Event lives beside its object, or in `default` if that has no namespace.
    for (const { kind, namespace } of reads) {
      const home = kind.scope === "Cluster" ? "default" : namespace;
      if (home) own.push(...eventPermissions.map((each) => ({ ...each, namespace: home })));
    }
  }
  if (options.leaderElect) {
    const { name, namespace = ownNamespace } = options.lease;
    own.push({ kind: Lease, namespace, verbs: ["create", "list"] });
    own.push({ kind: Lease, namespace, names: [name], verbs: ["get", "list", "watch", "update"] });
    // The names of the Leases that kept runnables need are not known in advance.
    if (options.activeActive) own.push({ kind: Lease, namespace, verbs: ["watch", "update", "patch", "delete"] });
  }
  if (options.metricsSecure && parseAddress(options.metricsBindAddress)) own.push(...metricsPermissions);
  return own;
}

/** The right to follow namespaces by label, or to learn that one of several does not exist and holds up no other. */
export function namespacePermissions(
  operator: Pick<OperatorInfo, "watchNamespaces" | "watchNamespaceSelector">,
): Permission[] {
  const { watchNamespaces: names, watchNamespaceSelector } = operator;
  if (watchNamespaceSelector) return [{ kind: Namespace, verbs: ["get", "list", "watch"] }];
  return names.length > 1 ? [{ kind: Namespace, names, verbs: ["get"] }] : [];
}

/** Throws unless a runnable that is added after start needs only what the description has. */
export function assertFits(spec: RunnableSpec, description: Description): void {
  const wanted = declarationsOf(withEnabledDescendants([spec], description.options.controllers), description.operator);
  const right = firstUngranted(description.rules, rulesOf(wanted, description.operator));
  const hook = wanted.webhooks.find(({ path }) => !description.webhooks.some((each) => each.path === path));
  const conversion = wanted.conversions.find(({ path }) => !description.conversions.some((each) => each.path === path));
  const port = wanted.ports.find(({ name }) => !description.ports.some((each) => each.name === name));
  const path = (hook ?? conversion)?.path;
  const need = right ?? (path ? `serve the webhook ${path}` : port && `listen on the port "${port.name}"`);
  if (need === undefined) return;
  throw developerError(
    new Error(
      `"${spec.name}" is added after start and needs to ${need}, which nothing declared during set-up. ` +
        "Pass it, or one like it, to manager.permit in setup",
    ),
    `The operator may not ${need}`,
  );
}
