import { digest } from "@keelson/api";

/** One write by the operator or the scenario, or one `ctx.step`, whose verb is `step`. */
export interface Action {
  readonly verb: string;
  /** `plural.group`, or the name of a `ctx.step` in quotes. */
  readonly resource: string;
  readonly subresource?: string | undefined;
  /** Empty for the test's own namespace, and for none. */
  readonly namespace: string;
  /** Empty for a generated name, and for a whole collection. */
  readonly name: string;
  /** Of a `ctx.step`: it changes nothing. */
  readonly reads?: boolean;
  /** Whether it is known to have been refused. */
  refused(): boolean;
}

/** A write by the scenario. */
export interface Step extends Action {
  /** The resources that were written from this step until the next. */
  readonly touched: Set<string>;
  /** Whether the scenario looked at the outcome before its next step. */
  observed: boolean;
}

/** A moment at which the scenario has let the operator become idle. */
export interface IdlePoint {
  /** The step before it. The end of the scenario has none. */
  readonly after: Step | undefined;
  /** The resources that the operator has made objects of. */
  readonly children: readonly string[];
  /** The resources of the scenario's objects that own some of the operator's. */
  readonly owners: readonly string[];
}

/** What happened in one run. */
export interface Trace {
  /** The operator's writes, and its calls of `ctx.step`. */
  readonly writes: Action[];
  readonly steps: Step[];
  readonly watched: Set<string>;
  readonly idlePoints: IdlePoint[];
}

/** The sorts of fault that act on the data while the operator is idle. */
const dataFaults = [
  "restore",
  "live restore",
  "orphaning delete of",
  "live restore with stale",
  "stripped labels on",
] as const;

/** The sorts of fault that strike a write of the operator, and those that strike a `ctx.step`. */
const writeFaults = ["crash before", "crash after", "lost reply to"] as const;
const callFaults = [...writeFaults, "failure of", "timeout of"] as const;

/** The sorts of fault that name an action after these words. */
const aimedFaults = [...callFaults, "down during", "unseen state after"] as const;

const sorts = [...aimedFaults, "stale", ...dataFaults] as const;

/** A fault's name, taken apart. */
export interface Fault {
  readonly sort: (typeof sorts)[number];
  /** The write or step. Without one a `stale` fault lasts the whole scenario, and a data fault comes at its end. */
  readonly target: string | undefined;
  /** What is stale, deleted or stripped. */
  readonly resource?: string;
}

/** Whether a fault acts on the data of an idle operator, and so ends the scenario. */
export function isDataFault({ sort }: Fault): boolean {
  return dataFaults.some((each) => each === sort);
}

/** Whether a fault strikes one of the operator's own actions. */
export function aimsAtOperator({ sort }: Fault): boolean {
  return callFaults.some((each) => each === sort);
}

/** Reads a fault's name. */
export function parseFault(name: string): Fault {
  // First, since the name of a `ctx.step` may hold any words.
  const sort = aimedFaults.find((each) => name.startsWith(`${each} `));
  if (sort && / #\d+$/.test(name)) return { sort, target: name.slice(sort.length + 1) };
  const stale = /^stale (\S+) (?:throughout|from (.+ #\d+))$/.exec(name);
  if (stale) return { sort: "stale", resource: stale[1], target: stale[2] };
  const [, what = "", target] = /^(.+?) (?:at the end|after (.+ #\d+))$/.exec(name) ?? [];
  if (what === "restore" || what === "live restore") return { sort: what, target };
  const [, words, resource] = /^(.+) (\S+)$/.exec(what) ?? [];
  const dataFault = dataFaults.slice(2).find((each) => each === words);
  if (dataFault) return { sort: dataFault, resource, target };
  throw new RangeError(`${JSON.stringify(name)} names no fault. Copy the name from a failure of explore.`);
}

/**
 * Names writes so that they can be found in another run. Workers reorder writes to different objects, so a write is
 * counted only among those of its verb and object. Names that differ between clean runs become `*`.
 */
export class Naming {
  readonly #stable: ReadonlySet<string>;

  constructor(traces: readonly Trace[]) {
    const [first = [], ...rest] = traces.map(({ writes, steps }) =>
      [...writes, ...steps].flatMap(({ namespace, name }) => [namespace, name]),
    );
    const others = rest.map((names) => new Set(names));
    this.#stable = new Set(first.filter((name) => name !== "" && others.every((names) => names.has(name))));
  }

  /** The name of the last of these actions. */
  ofLast(actions: readonly Action[]): string {
    const signature = this.#signature(actions.at(-1)!);
    const earlier = actions.slice(0, -1).filter((each) => !each.refused() && this.#signature(each) === signature);
    return `${signature} #${earlier.length + 1}`;
  }

  /** The actions that were not refused, by name. */
  all<T extends Action>(actions: readonly T[]): Map<string, T> {
    const alike = Map.groupBy(
      actions.filter((each) => !each.refused()),
      (each) => this.#signature(each),
    );
    return new Map(
      [...alike].flatMap(([signature, same]) => same.map((each, at) => [`${signature} #${at + 1}`, each])),
    );
  }

  #signature({ verb, resource, subresource, namespace, name }: Action): string {
    const shown = (text: string): string => (this.#stable.has(text) ? text : "*");
    return `${verb} ${resource}${subresource ? `/${subresource}` : ""} ${namespace && `${shown(namespace)}/`}${shown(name)}`;
  }
}

/** The faults that every one of these clean runs has a place for, in an order that does not depend on timing. */
export function faultsOf(traces: readonly Trace[], naming: Naming): string[] {
  const [first = [], ...rest] = traces.map(({ writes, steps, watched, idlePoints }) => {
    const last = steps.findLast((step) => !step.refused());
    return new Set([
      ...[...naming.all(writes)].flatMap(([name, action]) => faultsFor(action).map((sort) => `${sort} ${name}`)),
      ...[...naming.all(steps)].flatMap(([name, step]) => [
        `down during ${name}`,
        ...(step.observed || step === last ? [] : [`unseen state after ${name}`]),
        ...[...step.touched].filter((each) => watched.has(each)).map((each) => `stale ${each} from ${name}`),
      ]),
      ...(last ? [...watched].map((resource) => `stale ${resource} throughout`) : []),
      ...dataFaultsAt(idlePoints, naming.all(steps)),
    ]);
  });
  const rank = (name: string): number => sorts.indexOf(parseFault(name).sort);
  const { compare } = new Intl.Collator("en", { numeric: true });
  return [...first]
    .filter((name) => rest.every((each) => each.has(name)))
    .toSorted((a, b) => rank(a) - rank(b) || compare(a, b));
}

/** A lost reply to a `ctx.step` that only reads is a failure of it. */
function faultsFor({ verb, reads }: Action): readonly string[] {
  return verb === "step" ? callFaults.filter((sort) => !reads || sort !== "lost reply to") : writeFaults;
}

/** Each idle point has its restores and orphaning deletes. Children are missed only at the last that has their kind. */
function dataFaultsAt(idlePoints: readonly IdlePoint[], steps: ReadonlyMap<string, Step>): string[] {
  return idlePoints.flatMap(({ after, children, owners }, at) => {
    const when = after ? `after ${[...steps].find(([, step]) => step === after)![0]}` : "at the end";
    const last = children.filter((each) => !idlePoints.slice(at + 1).some((later) => later.children.includes(each)));
    return [
      "restore",
      "live restore",
      ...owners.map((resource) => `orphaning delete of ${resource}`),
      ...last.flatMap((resource) => [`live restore with stale ${resource}`, `stripped labels on ${resource}`]),
    ].map((what) => `${what} ${when}`);
  });
}

/** A seeded order that takes the sorts in turn, so that any beginning of it is a fair sample. */
export function shuffled(faults: readonly string[], seed: number): string[] {
  const keyed = faults
    .map((name) => ({ name, key: digest([seed, name]) }))
    .toSorted((a, b) => (a.key < b.key ? -1 : 1));
  return [...Map.groupBy(keyed, ({ name }) => parseFault(name).sort).values()]
    .flatMap((same) => same.map(({ name }, turn) => ({ name, turn })))
    .toSorted((a, b) => a.turn - b.turn)
    .map(({ name }) => name);
}
