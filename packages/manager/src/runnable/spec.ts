import type { Declarations, Permission } from "@keelson/api";
import type { AddOptions, Gate, OperatorInfo, RunContext, Runnable } from "./runnable.ts";

/** What `add` takes. */
export type Addable = Runnable | ((context: RunContext) => Promise<void>);

/** A runnable, with its own options and those of `add` put together. */
export interface RunnableSpec {
  readonly runnable: Runnable;
  readonly name: string;
  readonly leader: boolean;
  /** Absent for a runnable that has no keys. */
  readonly spread: boolean | undefined;
  readonly when: readonly Gate[];
  readonly restart: boolean;
  readonly onFailure?: AddOptions["onFailure"];
  /** What it is shown as, where its name is taken. */
  readonly alias?: string;
  readonly permissions: readonly Permission[];
}

/** Marks a child manager, and holds what it will add. */
export const membersKey: unique symbol = Symbol("members");

/** Gives something truthy for a name that is in use. */
type IsTaken = (name: string) => unknown;

/**
 * Checks the arguments of `add`, puts them together, and chooses a free name where they allow that. Every way of adding
 * a runnable begins here.
 */
export function specOf(given: Addable, options: AddOptions = {}, isTaken: IsTaken = () => false): RunnableSpec {
  const { qualifier } = options;
  const name = options.name ?? given?.name;
  const runnable = typeof given === "function" ? { name: name || freeName("runnable", isTaken), run: given } : given;
  if (typeof runnable?.run !== "function") {
    throw new TypeError(
      `${name ? `"${name}"` : "This"} is not a runnable: it has no run function. A controller is one only after .reconcile(…)`,
    );
  }
  if (typeof given !== "function" && !name) throw new TypeError("A runnable needs a name");
  const when = [...new Set([...(runnable.when ?? []), ...(options.when ?? [])])];
  if (when.some((each) => typeof each?.subscribe !== "function")) {
    throw new TypeError(`Something that "${name}" waits for is not a gate`);
  }
  if (options.spread && runnable.spread === undefined) {
    throw new TypeError(
      `"${name}" is not a controller, so it cannot be spread. To run it on every replica, give { leader: false }`,
    );
  }
  const leader = options.leader ?? runnable.leader ?? true;
  // What a child manager adds on the leader exists only there.
  const spread =
    !(leader && membersOf(runnable)) && (options.spread ?? (runnable.spread && when.every(opensEverywhere)));
  return {
    runnable,
    name: name || runnable.name,
    alias: qualifier !== undefined && name && isTaken(name) ? freeName(`${qualifier}/${name}`, isTaken) : undefined,
    leader,
    spread: runnable.spread === undefined ? undefined : spread,
    when,
    restart: options.restart ?? runnable.restart ?? false,
    onFailure: options.onFailure,
    permissions: [...(runnable.permissions ?? []), ...(options.permissions ?? [])],
  };
}

/** Whether a gate is known to open on replicas that do not lead. */
function opensEverywhere({ keeper }: Gate): boolean {
  return keeper?.leader === false;
}

/** What a child manager holds. `undefined` for any other runnable. */
export function membersOf(runnable: Runnable): readonly RunnableSpec[] | undefined {
  return (runnable as { [membersKey]?: readonly RunnableSpec[] })[membersKey];
}

/** The runnables that open the gates that `spec` waits for. */
export function keepersOf(spec: RunnableSpec): Runnable[] {
  return spec.when.flatMap(({ keeper }) => (keeper && keeper !== spec.runnable ? [keeper] : []));
}

/** These, what child managers among them hold, and the keepers of all their gates. */
export function withDescendants(
  specs: readonly RunnableSpec[],
  isOn = (_spec: RunnableSpec): boolean => true,
): RunnableSpec[] {
  const all = specs.filter(isOn);
  for (const spec of all) {
    all.push(...(membersOf(spec.runnable) ?? []).filter(isOn));
    for (const keeper of keepersOf(spec)) {
      if (!all.some(({ runnable }) => runnable === keeper)) all.push(specOf(keeper));
    }
  }
  return all;
}

/** What they declare and are permitted, as one. */
export function declarationsOf(specs: readonly RunnableSpec[], operator: OperatorInfo): Required<Declarations> {
  const each = specs.map(({ runnable }) => runnable.declare?.(operator) ?? {});
  return {
    reads: each.flatMap(({ reads = [] }) => reads),
    permissions: [
      ...each.flatMap(({ permissions = [] }) => permissions),
      ...specs.flatMap(({ permissions }) => permissions),
    ],
    webhooks: each.flatMap(({ webhooks = [] }) => webhooks),
    conversions: each.flatMap(({ conversions = [] }) => conversions),
    ports: each.flatMap(({ ports = [] }) => ports),
    finalizes: each.some(({ finalizes }) => finalizes),
    namedFinalizers: each.flatMap(({ namedFinalizers = [] }) => namedFinalizers),
  };
}

/** `name`, or the first of `name-2`, `name-3`… that is free. */
export function freeName(name: string, isTaken: IsTaken): string {
  let candidate = name;
  for (let count = 2; isTaken(candidate); count++) candidate = `${name}-${count}`;
  return candidate;
}

/** The error for a second runnable of one name. */
export function nameTaken(name: string): Error {
  return new Error(`There is already a runnable named "${name}". Give this one another: add(runnable, { name })`);
}

/** Adds to what a set-up collects, where names must differ. Adding a runnable a second time changes nothing. */
export function register(specs: RunnableSpec[], given: Addable, options?: AddOptions): Runnable {
  const find = (name: string): RunnableSpec | undefined => specs.find((each) => each.name === name);
  const spec = specOf(given, options, find);
  const existing = find(spec.name);
  if (!existing) specs.push(spec);
  else if (existing.runnable !== spec.runnable || options) throw nameTaken(spec.name);
  return spec.runnable;
}
