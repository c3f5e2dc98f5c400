// What can be said of values that differ between any two runs, such as passwords and ids. If every clean run has one in
// two places, or never changes one, or ends with so many of them, then a run with a fault must too.
import type { KubeObject } from "@keelson/api";
import { leaves, readable, times, uids } from "./state.ts";
import type { Difference, EndState } from "./state.ts";

/** The texts at each place. */
type Values = Map<string, string[]>;

/** How places are named. */
export interface Places {
  nameOf(object: KubeObject): string;
  /** Replaces the random names of a state's objects wherever they stand in a text. */
  withoutNames(state: EndState): (text: string) => string;
  ignores(place: string): boolean;
}

/** A place that has a random value in every clean run. */
interface RandomPlace {
  /** Its values that are the same in all of them. */
  readonly fixed: ReadonlySet<string>;
  /** How many characters at either end are the same in all others, as those of a URL around a password are. */
  readonly ends: readonly [start: number, end: number];
}

/** Shorter values are often equal by chance, and are found within others even more often. */
const shortest = { equal: 4, within: 8 };

/** Learns from clean runs what holds of their random values. */
export class RandomValues {
  readonly #places: Places;
  /** The keys and item names that every clean run has. */
  readonly #stableKeys: ReadonlySet<string> | undefined;
  readonly #random = new Map<string, RandomPlace>();
  /** Every random value of the first place is at the second too. */
  readonly #links: (readonly [string, string])[] = [];
  readonly #counts = new Map<string, number>();
  /** The most values that a place has had during a run. */
  readonly #generations = new Map<string, number>();

  constructor(clean: readonly EndState[], places: Places) {
    this.#places = places;
    const keys = clean.map((state) => {
      const all = new Set<string>();
      this.#valuesOf(state, [...state.objects, ...(state.history ?? [])], all);
      return all;
    });
    this.#stableKeys = keys.reduce((common, each) => common.intersection(each), keys[0] ?? new Set());
    if (clean.length < 2) return;
    const runs = clean.map((state) => this.#valuesOf(state));
    const pasts = clean.map((state) => this.#pastOf(state));
    for (const place of runs[0]!.keys()) {
      const all = runs.map((run) => run.get(place) ?? []);
      const fixed = new Set(all[0]!.filter((value) => all.every((each) => each.includes(value))));
      const random = all.map((each) => each.filter((value) => !fixed.has(value)));
      if (random.some((each) => each.length === 0) || places.ignores(place)) continue;
      this.#random.set(place, { fixed, ends: commonEnds(random.flat()) });
      if (isCounted(place) && all.every(({ length }) => length === all[0]!.length))
        this.#counts.set(place, all[0]!.length);
      const most = Math.max(...pasts.map((past) => this.#generationsAt(place, past)));
      // Others follow from what the operator reads, of which a fault may show it more states.
      if (isLasting(place) && (most === 1 || place.startsWith("Secret "))) this.#generations.set(place, most);
    }
    for (const from of this.#random.keys()) {
      for (const to of this.#random.keys()) {
        if (from !== to && runs.every((run) => this.#isLinked(from, to, run))) this.#links.push([from, to]);
      }
    }
  }

  /** How the end of a run with a fault breaks what was learnt. */
  differences(state: EndState): Difference[] {
    const [values, past] = [this.#valuesOf(state), this.#pastOf(state)];
    const miscounted = [...this.#counts].flatMap(([place, count]) => {
      const { length } = values.get(place) ?? [];
      return length === count ? [] : difference(place, `has ${amount(length)}, but ${count} without the fault`);
    });
    const regenerated = [...this.#generations].flatMap(([place, most]) => {
      const had = this.#generationsAt(place, past);
      return had <= most ? [] : difference(place, `was generated ${had} times, but ${often(most)} without the fault`);
    });
    return [...miscounted, ...this.brokenLinks(state), ...regenerated];
  }

  /** The values that should agree and do not. With `before`, only those that agreed then. */
  brokenLinks(state: EndState, before?: EndState): Difference[] {
    const [now, then] = [this.#valuesOf(state), before && this.#valuesOf(before)];
    const broken = this.#links.filter(
      ([from, to]) =>
        now.has(from) && now.has(to) && !this.#isLinked(from, to, now) && (!then || this.#isLinked(from, to, then)),
    );
    const when = before ? "they agreed before" : "they agree without the fault";
    return broken
      .filter(([from, to]) => from < to || !broken.some(([a, b]) => a === to && b === from))
      .map(([from, to]) => difference(from, `does not agree with ${to}, but ${when}`));
  }

  #isLinked(from: string, to: string, values: Values): boolean {
    const { fixed, ends } = this.#random.get(from)!;
    const random = values.get(from)?.filter((value) => !fixed.has(value));
    const others = values.get(to) ?? [];
    const isThere = (value: string): boolean => {
      const core = value.slice(ends[0], value.length - ends[1]);
      const encoded = Buffer.from(value, "latin1").toString("base64");
      const isIn = (other: string): boolean =>
        other === value || other === encoded || (core.length >= shortest.within && other.includes(core));
      return value.length >= shortest.equal && others.some(isIn);
    };
    return random?.every(isThere) === true;
  }

  #generationsAt(place: string, past: Values): number {
    return new Set(past.get(place)).difference(this.#random.get(place)!.fixed).size;
  }

  #pastOf(state: EndState): Values {
    return this.#valuesOf(state, [...(state.history ?? []), ...state.objects]);
  }

  /** A random key is `*` in a place's name, and is itself a value of the place `keys`. `keys` gets every key. */
  #valuesOf(state: EndState, objects = state.objects, keys?: Set<string>): Values {
    const values: Values = new Map();
    const withoutNames = this.#places.withoutNames(state);
    const plain = withoutAllotted([...(state.history ?? []), ...state.objects], withoutNames);
    const note = (place: string, value: string): void => {
      if (!values.get(place)?.push(value)) values.set(place, [value]);
    };
    const add = (name: string, content: unknown): void => {
      const keyOf = (text: string): string => {
        const key = plain(text);
        keys?.add(key);
        if (this.#stableKeys?.has(key) !== false) return key;
        if (!values.get(`${name}: keys`)?.includes(key)) note(`${name}: keys`, key);
        return "*";
      };
      for (const [path, leaf] of leaves(content, "", keyOf, (text) => text)) {
        if (typeof leaf === "string" || typeof leaf === "number")
          note(path ? `${name}: ${path}` : name, plain(String(leaf)));
      }
    };
    for (const object of objects) add(withoutNames(this.#places.nameOf(object)).replace(uids, "*"), contentOf(object));
    add("state", state.outside);
    return values;
  }
}

/** What the operator chose of an object: not keelson's own marks, nor its conditions, which tell of history. */
function contentOf(object: KubeObject): object {
  const { metadata, status, ...rest } = readable(object) as KubeObject & { status?: object };
  const chosen = (map: object = {}): object =>
    Object.fromEntries(Object.entries(map).filter(([key]) => !/^([\w.-]+\.)?keelson\.dev\//.test(key)));
  const marks = { labels: chosen(metadata.labels), annotations: chosen(metadata.annotations) };
  return { ...rest, metadata: marks, status: { ...status, conditions: undefined } };
}

/** Replaces times, and the uids and versions of these objects, which an operator may copy at any moment. */
function withoutAllotted(objects: readonly KubeObject[], plain: (text: string) => string): (text: string) => string {
  const known = new Set(objects.map(({ metadata }) => metadata.uid));
  const versions = new Set(objects.map(({ metadata }) => metadata.resourceVersion));
  const isNow = (ms: number): boolean => Math.abs(ms - Date.now()) < 400 * 86_400_000;
  return (text) => {
    if (versions.has(text)) return "(version)";
    if (/^[\d.]+$/.test(text) && (isNow(Number(text)) || isNow(Number(text) * 1000))) return "(time)";
    return plain(text)
      .replace(times, "(time)")
      .replace(uids, (uid) => (known.has(uid) ? "(uid)" : uid));
  };
}

/** Whether a missing or further value there is one that was lost or leaked. */
function isCounted(place: string): boolean {
  return /^state\b|^(?:Secret|ConfigMap) \S+: data\b/.test(place);
}

/**
 * Whether others may have read the place and rely on it. Outside, a value may rightly be set again until it has been
 * published. The server allots a Service's addresses, and `*` may stand for several objects or keys.
 */
function isLasting(place: string): boolean {
  return !/^state\b|^Service |: keys$|\*/.test(place);
}

function commonEnds(texts: readonly string[]): [number, number] {
  const [first = ""] = texts;
  const run = (at: (offset: number) => number): number => {
    let length = 0;
    while (length < first.length && texts.every((text) => text.at(at(length)) === first.at(at(length)))) length++;
    return length;
  };
  return [run((offset) => offset), run((offset) => -1 - offset)];
}

function difference(place: string, what: string): Difference {
  return { place: `${place} ${what.split(",")[0]}`, text: `${place} ${what}`, inNumber: false };
}

function amount(count: number): string {
  return count === 1 ? "1 value" : `${count} values`;
}

function often(count: number): string {
  return count === 1 ? "once" : `${count} times`;
}
