import { ownNamespace, rulesOf } from "@keelson/api";
import type {
  ConversionDeclaration,
  Declarations,
  Kind,
  Permission,
  PortDeclaration,
  RulePermission,
  WebhookDeclaration,
} from "@keelson/api";
import { Lease, Namespace } from "@keelson/api/kinds";
import { firstUngranted } from "./guard.ts";
import { eventPermissions } from "../cluster/recorder.ts";
import { metricsPermissions, parseAddress } from "../servers/index.ts";
import { declarationsOf, keepersOf, membersOf, withDescendants } from "../runnable/spec.ts";
import type { Member } from "../runnable/spec.ts";
import type { ResolvedOptions } from "../config/options.ts";
import type { OperatorInfo } from "../runnable/runnable.ts";
import { shutdownBudget } from "../config/shutdown.ts";

/** All that an operator needs from a cluster, known without one. */
export interface Description {
  readonly operator: OperatorInfo;
  readonly options: ResolvedOptions;
  readonly installs: readonly Kind[];
  /** Every right that it uses, those for its Lease, Events and metrics included. */
  readonly rules: readonly RulePermission[];
  readonly webhooks: readonly WebhookDeclaration[];
  readonly conversions: readonly ConversionDeclaration[];
  /** The runnables' ports, and `health` and `metrics` where they are on. */
  readonly ports: readonly PortDeclaration[];
  /** Whether a runnable puts finalizers on objects. */
  readonly finalizes: boolean;
  /** The longest that a shutdown can take. */
  readonly shutdownSeconds: number;
}

/** What set-up has told a manager. */
export interface Plan {
  readonly added: Member[];
  /** Declared now, to be added later. */
  readonly later: Member[];
  readonly permissions: Permission[];
}

/** Describes the part of a plan that `--controllers` leaves on. */
export function describe(plan: Plan, options: ResolvedOptions, operator: OperatorInfo): Description {
  const declared = declarationsOf(unlessOff([...switchedOn(plan, options), ...plan.later], options), operator);
  const permissions = [...declared.permissions, ...plan.permissions, ...ownPermissions(options, declared)];
  const rules = rulesOf({ reads: declared.reads, permissions }, operator);
  const ownPorts = Object.entries({ health: options.healthProbeBindAddress, metrics: options.metricsBindAddress })
    .map(([name, address]) => ({ name, port: parseAddress(address)?.port }))
    .filter((each): each is PortDeclaration => each.port !== undefined);
  return {
    operator,
    options,
    installs: options.installs,
    rules: [...new Map(rules.map((rule) => [JSON.stringify(rule), rule])).values()],
    webhooks: declared.webhooks,
    conversions: declared.conversions,
    ports: [...ownPorts, ...declared.ports],
    finalizes: declared.finalizes,
    shutdownSeconds: Math.ceil(shutdownBudget(options) / 1000),
  };
}

function ownPermissions(options: ResolvedOptions, { reads }: Required<Declarations>): Permission[] {
  const own = [...eventPermissions, ...namespacePermissions(options)];
  if (options.watchNamespaces.length > 0) {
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
  }
  if (options.metricsSecure && parseAddress(options.metricsBindAddress)) own.push(...metricsPermissions);
  return own;
}

/** The right to learn that one of several watched namespaces does not exist, so that the others can do without it. */
export function namespacePermissions({ watchNamespaces: names }: Pick<OperatorInfo, "watchNamespaces">): Permission[] {
  return names.length > 1 ? [{ kind: Namespace, names, verbs: ["get"] }] : [];
}

function unlessOff(members: readonly Member[], options: ResolvedOptions): Member[] {
  return withDescendants(members, ({ name }) => !switchedOff(name, options));
}

/** Whether `--controllers` says `-name`. */
export function switchedOff(name: string, options: ResolvedOptions): boolean {
  return options.controllers.includes(`-${name}`);
}

/**
 * The added members that `--controllers` leaves on. A list of names chooses among leader-only runnables and child
 * managers; what runs on every replica, or opens a gate that is needed, stays on.
 */
export function switchedOn({ added, later }: Plan, options: ResolvedOptions): Member[] {
  const { controllers } = options;
  const known = new Set(withDescendants([...added, ...later]).map(({ name }) => name));
  const unknown = controllers.find((each) => each !== "*" && !known.has(each.replace(/^-/, "")));
  if (unknown !== undefined) {
    const names = [...known].toSorted().join(", ") || "none";
    throw new Error(`--controllers names "${unknown.replace(/^-/, "")}", which is not known. The known ones: ${names}`);
  }
  const rest = controllers.includes("*") || controllers.every((each) => each.startsWith("-"));
  const chosen = added.filter((member) => {
    const held = membersOf(member.runnable) && withDescendants([member]);
    if (switchedOff(member.name, options)) return false;
    if (rest || (!member.leader && !held)) return true;
    return (held ?? [member]).some(({ name }) => controllers.includes(name));
  });
  const needed = new Set<Member>(chosen);
  for (const member of needed) {
    for (const waiter of unlessOff([member], options)) {
      for (const keeper of keepersOf(waiter)) {
        const explicit = added.find(({ runnable }) => runnable === keeper);
        const { name } = explicit ?? keeper;
        if (switchedOff(name, options)) {
          throw new Error(`--controllers switches off "${name}", but "${waiter.name}" waits for its gate`);
        }
        if (explicit) needed.add(explicit);
      }
    }
  }
  return added.filter((member) => needed.has(member));
}

/** Throws unless a member that is added after start needs only what the description has. */
export function assertFits(member: Member, description: Description): void {
  const wanted = declarationsOf(unlessOff([member], description.options), description.operator);
  const right = firstUngranted(description.rules, rulesOf(wanted, description.operator));
  const hook = wanted.webhooks.find(({ path }) => !description.webhooks.some((each) => each.path === path));
  const conversion = wanted.conversions.find(({ path }) => !description.conversions.some((each) => each.path === path));
  const port = wanted.ports.find(({ name }) => !description.ports.some((each) => each.name === name));
  const path = (hook ?? conversion)?.path;
  const need = right ?? (path ? `serve the webhook ${path}` : port && `listen on the port "${port.name}"`);
  if (need === undefined) return;
  throw new Error(
    `"${member.name}" is added after start and needs to ${need}, which nothing declared during set-up. ` +
      "Pass it, or one like it, to manager.permit in setup",
  );
}
