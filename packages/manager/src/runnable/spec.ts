import type { Declarations, Permission } from "@keelson/api";
import type { Gate } from "./gate.ts";
import type { AddOptions, OperatorInfo, RunContext, Runnable } from "./runnable.ts";

/** What `add` takes. */
export type Addable = Runnable | ((context: RunContext) => Promise<void>);

/** A runnable, with its own options and those of `add` put together. */
export interface Member {
  readonly runnable: Runnable;
  readonly name: string;
  readonly leader: boolean;
  readonly when: readonly Gate[];
  readonly restart: boolean;
  readonly onFailure?: AddOptions["onFailure"];
  /** What it is shown as, where its name is taken. */
  readonly alias?: string;
  readonly permissions: readonly Permission[];
}

/** Marks a child manager, and holds what it will add. */
export const membersKey: unique symbol = Symbol("members");

/** Checks the arguments of `add` and puts them together. */
export function memberOf(given: Addable, options: AddOptions = {}): Member {
  const name = options.name ?? given?.name;
  const runnable = typeof given === "function" ? { name: name || "runnable", run: given } : given;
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
  return {
    runnable,
    name: name || runnable.name,
    leader: options.leader ?? runnable.leader ?? true,
    when,
    restart: options.restart ?? runnable.restart ?? false,
    onFailure: options.onFailure,
    permissions: [...(runnable.permissions ?? []), ...(options.permissions ?? [])],
  };
}

/** What a child manager holds. `undefined` for any other runnable. */
export function membersOf(runnable: Runnable): readonly Member[] | undefined {
  return (runnable as { [membersKey]?: readonly Member[] })[membersKey];
}

/** The runnables that open a member's gates. */
export function keepersOf(member: Member): Runnable[] {
  return member.when.flatMap(({ keeper }) => (keeper && keeper !== member.runnable ? [keeper] : []));
}

/** The members, what child managers among them hold, and the keepers of all their gates. */
export function withDescendants(members: readonly Member[], isOn = (_member: Member): boolean => true): Member[] {
  const all = members.filter(isOn);
  for (const member of all) {
    all.push(...(membersOf(member.runnable) ?? []).filter(isOn));
    for (const keeper of keepersOf(member)) {
      if (!all.some(({ runnable }) => runnable === keeper)) all.push(memberOf(keeper));
    }
  }
  return all;
}

/** What the members declare and are permitted, as one. */
export function declarationsOf(members: readonly Member[], operator: OperatorInfo): Required<Declarations> {
  const each = members.map(({ runnable }) => runnable.declare?.(operator) ?? {});
  return {
    reads: each.flatMap(({ reads = [] }) => reads),
    permissions: [
      ...each.flatMap(({ permissions = [] }) => permissions),
      ...members.flatMap(({ permissions }) => permissions),
    ],
    webhooks: each.flatMap(({ webhooks = [] }) => webhooks),
    conversions: each.flatMap(({ conversions = [] }) => conversions),
    ports: each.flatMap(({ ports = [] }) => ports),
    finalizes: each.some(({ finalizes }) => finalizes),
  };
}

/** `name`, or the first of `name-2`, `name-3`… that is free. */
export function freeName(name: string, taken: (name: string) => boolean): string {
  let candidate = name;
  for (let count = 2; taken(candidate); count++) candidate = `${name}-${count}`;
  return candidate;
}

/** Whether `add` was given a function that has no name, so that any name will do. */
export function isAnonymous(given: Addable, options: AddOptions = {}): boolean {
  return typeof given === "function" && !(options.name ?? given.name);
}

/** The error for a second runnable of one name. */
export function nameTaken(name: string): Error {
  return new Error(`There is already a runnable named "${name}". Give this one another: add(runnable, { name })`);
}

/** Appends to a list of members whose names must differ. Adding a runnable a second time changes nothing. */
export function enlist(members: Member[], given: Addable, options?: AddOptions): Runnable {
  let member = memberOf(given, options);
  const find = (name: string): Member | undefined => members.find((each) => each.name === name);
  if (isAnonymous(given, options))
    member = memberOf(given, { ...options, name: freeName(member.name, (name) => !!find(name)) });
  const twin = find(member.name);
  if (!twin) members.push(member);
  else if (twin.runnable !== member.runnable || options) throw nameTaken(member.name);
  return member.runnable;
}
