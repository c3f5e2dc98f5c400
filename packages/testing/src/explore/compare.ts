import { createHmac, randomBytes } from "node:crypto";
import type { KubeObject } from "@keelson/api";
import { RandomValues } from "./random-values.ts";
import { leaves, times, uids } from "./state.ts";
import type { Difference, EndState } from "./state.ts";
import type { ExploreOptions } from "./types.ts";

/** Objects whose names are the same but for what is random, with the sorted values that they have at each path. */
interface Group {
  count: number;
  readonly values: Map<string, string[]>;
}

type Groups = Map<string, Group>;

const tokenVolumes = /\bkube-api-access-\w{5}\b/g;
/** What the server keeps for itself, the notes of `ctx.remember`, and the harness's own marks. */
const bookkeeping =
  /^(?:apiVersion$|kind$|metadata\.(?:name$|namespace$|managedFields|resourceVersion|generation|annotations\["(?:notes|testing)\.keelson\.dev\/))/;
/** What tells of an object's history or was allotted to it, and so may differ between any two runs. */
const incidental = /(?:[rR]esourceVersion|\["keelson\.dev\/applied-digest"\])$|^metadata\.(?:uid|creationTimestamp)$/;
const incidentalOf: Readonly<Record<string, RegExp>> = {
  Deployment: /^status\.conditions|\["deployment\.kubernetes\.io\/revision"\]$/,
  Service: /^spec\.(?:clusterIP|healthCheckNodePort)|\.nodePort$/,
};

/** Compares end states with those of clean runs, leaving out whatever differs among these. */
export class Baseline {
  /** Whether values that are not random must be those of the clean runs. */
  readonly exact: boolean;
  readonly #clean: EndState[] = [];
  readonly #namespace: string;
  readonly #ignore: NonNullable<ExploreOptions["ignore"]>;
  /** Secrets' values are compared by a keyed digest, so that a failure gives no help in guessing them. */
  readonly #key = randomBytes(16);
  /** For each kind that has random names, the names that are not. */
  #fixedNames = new Map<string, Set<string>>();
  #expected: Groups = new Map();
  #noise = new Set<string>();
  /** The maps and lists whose keys are random. */
  #randomlyKeyed: string[] = [];
  /** If the outside state has random keys, such as a provider's ids, those that are not. */
  #fixedKeys: ReadonlySet<string> | undefined;
  #randomValues = new RandomValues([], this);

  constructor(namespace: string, ignore: ExploreOptions["ignore"] = [], exact = true) {
    this.exact = exact;
    this.#namespace = namespace;
    this.#ignore = ignore;
  }

  /** How many clean runs it has learnt from. */
  get size(): number {
    return this.#clean.length;
  }

  /** Learns from a clean run. Gives the differences that cannot be put down to chance: those in the number of objects. */
  learn(state: EndState): Difference[] {
    this.#clean.push(state);
    this.#fixedNames = fixedNames(this.#clean);
    const keys = this.#clean.map((each) => this.#outsideKeys(each));
    const common = keys.reduce((all, each) => all.intersection(each));
    this.#fixedKeys = keys.some(({ size }) => size > common.size) ? common : undefined;
    const [first, ...rest] = this.#clean.map((each) => this.#groups(each, true));
    const differences = rest.flatMap((each) => this.#compare(first!, each, "in another"));
    this.#expected = first!;
    this.#noise = new Set(differences.map(({ place }) => place));
    this.#randomlyKeyed = randomlyKeyed(differences);
    this.#randomValues = new RandomValues(this.#clean, this);
    return differences.filter(({ inNumber }) => inNumber && this.exact);
  }

  /** How a state differs from the clean ones. */
  differences(state: EndState): Difference[] {
    const all = this.#compare(this.#expected, this.#groups(state, true), "without the fault");
    const newKey = ({ place, only }: Difference): boolean =>
      only === "actual" && this.#randomlyKeyed.some((parent) => parentsOf(place).includes(parent));
    const plain = all.filter((each) => this.exact && !this.#noise.has(each.place) && !newKey(each));
    // An object that is missing or extra explains what its values show.
    return plain.some(({ inNumber }) => inNumber) ? plain : [...plain, ...this.#randomValues.differences(state)];
  }

  /** The random values that agreed at one moment of a run, as in the clean runs, and no longer do at another. */
  brokenLinks(before: EndState, after: EndState): Difference[] {
    return this.#randomValues.brokenLinks(after, before);
  }

  /** Every change from one moment of a run to another, times included. */
  changes(before: EndState, after: EndState): Difference[] {
    return this.#compare(this.#groups(before, false), this.#groups(after, false), "before");
  }

  /** The changes from one moment of a run to another, random values included, but not what the server allots. */
  drift(before: EndState, after: EndState, plain: (text: string) => string): Difference[] {
    return this.#compare(this.#groups(before, true, plain), this.#groups(after, true, plain), "before");
  }

  /** Whether the clean runs differ at this place of a state. */
  isRandom(place: string, state: EndState): boolean {
    const keys =
      this.#fixedKeys && place.startsWith("state") ? this.#outsideKeys(state).difference(this.#fixedKeys) : [];
    return this.#noise.has(this.#scrubber(state)(place)) || [...keys].some((key) => place.includes(key));
  }

  /** Whether the option `ignore` covers a place. */
  ignores(place: string): boolean {
    return this.#ignore.some((each) => (typeof each === "string" ? place.startsWith(each) : place.search(each) >= 0));
  }

  /** How a failure names an object. */
  nameOf({ kind, metadata: { namespace = this.#namespace, name } }: KubeObject): string {
    return `${kind} ${namespace === this.#namespace ? name : `${namespace}/${name}`}`;
  }

  /** Replaces random names wherever they stand in a text. */
  withoutNames(state: EndState): (text: string) => string {
    const random = new Map([...generatedNames(state)].map(([name, prefix]) => [name, `${prefix}*`]));
    for (const [kind, names] of chosenNames(state)) {
      const fixed = this.#fixedNames.get(kind);
      for (const name of names) if (fixed && !fixed.has(name)) random.set(name, "*");
    }
    const longestFirst = [...random.keys()].toSorted((a, b) => b.length - a.length);
    const escaped = longestFirst.map((name) => name.replace(/[^\w-]/g, "\\$&"));
    const names = random.size > 0 && new RegExp(`(?<![a-z\\d])(?:${escaped.join("|")})(?![a-z\\d])`, "g");
    return (text) =>
      (names ? text.replace(names, (name) => random.get(name)!) : text).replace(tokenVolumes, "kube-api-access-*");
  }

  #compare(expected: Groups, actual: Groups, when: string): Difference[] {
    const differences = union(expected, actual).flatMap((name): Difference[] => {
      const [want, got] = [expected.get(name), actual.get(name)];
      if (!want || !got || want.count !== got.count) {
        return [{ place: name, text: `${name}: ${amount(got)}, but ${amount(want)} ${when}`, inNumber: true }];
      }
      return union(want.values, got.values).flatMap((path) => {
        const [was, is] = [want, got].map(({ values }) => values.get(path)?.join(", ") ?? "absent") as [string, string];
        const place = path ? `${name}: ${path}` : name;
        const [shownWas, shownIs] = excerpts(was, is);
        const only = !want.values.has(path) ? "actual" : got.values.has(path) ? undefined : "expected";
        const text = `${place} is ${shownIs}, but ${shownWas} ${when}`;
        return was === is ? [] : { place, text, inNumber: false, only, was };
      });
    });
    return differences.filter(({ place }) => !this.ignores(place));
  }

  /** With `across`, for comparing across runs, whatever is bound to differ between them is made the same. */
  #groups(state: EndState, across: boolean, given?: (text: string) => string): Groups {
    const plain = given ?? (across ? this.#scrubber(state) : (text: string) => text);
    const fixedKeys = across && !given ? this.#fixedKeys : undefined;
    const outsideKey = (key: string): string => (fixedKeys?.has(plain(key)) === false ? "*" : plain(key));
    const groups: Groups = new Map();
    const add = (name: string, value: unknown, object?: KubeObject): void => {
      const group = groups.get(name) ?? { count: 0, values: new Map<string, string[]>() };
      groups.set(name, group);
      group.count++;
      for (const [path, leaf] of leaves(value, "", object ? plain : outsideKey, plain)) {
        const text = object ? this.#valueOf(object, path, leaf, across) : JSON.stringify(leaf);
        if (text === undefined) continue;
        if (group.values.has(path)) group.values.get(path)!.push(text);
        else group.values.set(path, [text]);
      }
    };
    for (const object of state.objects) add(plain(this.nameOf(object)), object, object);
    add("state", state.outside);
    for (const { values } of groups.values()) for (const each of values.values()) each.sort();
    return groups;
  }

  #outsideKeys(state: EndState): Set<string> {
    const [keys, plain] = [new Set<string>(), this.#scrubber(state)];
    const note = (key: string): string => {
      keys.add(plain(key));
      return key;
    };
    Array.from(leaves(state.outside, "", note, plain));
    return keys;
  }

  #valueOf({ kind, metadata }: KubeObject, path: string, leaf: unknown, across: boolean): string | undefined {
    if (bookkeeping.test(path)) return undefined;
    if (across && (incidental.test(path) || incidentalOf[kind]?.test(path))) return undefined;
    if (across && path.endsWith("bservedGeneration") && metadata.generation !== undefined) {
      return leaf === metadata.generation ? "current" : "out of date";
    }
    const text = JSON.stringify(leaf);
    if (kind !== "Secret" || !/^data|last-applied-configuration/.test(path)) return text;
    return `(hidden ${createHmac("sha256", this.#key).update(text).digest("hex").slice(0, 8)})`;
  }

  /** Replaces times, uids and random names wherever they stand in a text. */
  #scrubber(state: EndState): (text: string) => string {
    const withoutNames = this.withoutNames(state);
    return (text) => withoutNames(text).replace(times, "(time)").replace(uids, "(uid)");
  }
}

/** The innermost maps and lists in which each of two clean runs has a key that the other lacks. */
function randomlyKeyed(differences: readonly Difference[]): string[] {
  const parents = (side: Difference["only"]): string[][] =>
    differences.filter(({ only }) => only === side).map(({ place }) => parentsOf(place));
  const theirs = new Set(parents("actual").flat());
  return [...new Set(parents("expected").flatMap((each) => each.findLast((parent) => theirs.has(parent)) ?? []))];
}

/** The places that hold this one, outermost first, less the object, its metadata, its spec and its status. */
function parentsOf(place: string): string[] {
  const from = place.indexOf(": ") + 2;
  const steps = [...place.slice(from).matchAll(/\[[^\]]*\]|\.?\w+/g)];
  const parents = steps.slice(1).map(({ index }) => place.slice(0, from + index));
  return parents.filter((parent) => !/: (?:metadata|spec|status)$/.test(parent));
}

function generatedNames({ objects, generated }: EndState): Map<string, string> {
  const live = objects.flatMap(({ metadata: { name, generateName } }) =>
    generateName ? [[name, generateName] as const] : [],
  );
  return new Map([...generated, ...live]);
}

/** The names that the server did not generate, by kind. */
function chosenNames(state: EndState): Map<string, Set<string>> {
  const generated = generatedNames(state);
  const all = [
    ...[...state.names].flatMap(([kind, names]) => [...names].map((name) => ({ kind, name }))),
    ...state.objects.map(({ kind, metadata: { name } }) => ({ kind, name })),
  ].filter(({ name }) => !generated.has(name));
  return new Map(
    [...Map.groupBy(all, ({ kind }) => kind)].map(([kind, same]) => [kind, new Set(same.map(({ name }) => name))]),
  );
}

/** A kind has random names if each of two clean runs has one that the other lacks. */
function fixedNames(states: readonly EndState[]): Map<string, Set<string>> {
  const runs = states.map(chosenNames);
  const fixed = new Map<string, Set<string>>();
  for (const [kind, names] of runs[0] ?? []) {
    const common = new Set([...names].filter((name) => runs.every((run) => run.get(kind)?.has(name))));
    if (runs.filter((run) => (run.get(kind)?.size ?? 0) > common.size).length > 1) fixed.set(kind, common);
  }
  return fixed;
}

function union(a: ReadonlyMap<string, unknown>, b: ReadonlyMap<string, unknown>): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].toSorted();
}

function amount(group: Group | undefined): string {
  return group ? String(group.count) : "none";
}

/** Two long texts, cut to the part where they begin to differ. */
function excerpts(a: string, b: string): [string, string] {
  let same = 0;
  while (a !== b && a[same] === b[same]) same++;
  const from = same > 80 ? same - 30 : 0;
  const cut = (text: string): string =>
    `${from ? "…" : ""}${text.slice(from, from + 120)}${text.length > from + 120 ? "…" : ""}`;
  return [cut(a), cut(b)];
}
