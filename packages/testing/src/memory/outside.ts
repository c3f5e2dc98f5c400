// Tells the stand-ins for the outside world, which survive a crash, from the operator's own memory.
import { types } from "node:util";
import { hasClass, isData, isObject, ownValues } from "./graph.ts";
import type { Edge, Graph } from "./graph.ts";

/** The parts of a test. */
export interface TestCode {
  /** Whatever these use is outside the operator. */
  readonly observers: readonly unknown[];
  /** It resets both sides, so the data that it names itself may be either's. */
  readonly reset: unknown;
  /** The test has no `state` to show what is outside, so such data is taken to be, if a helper handles it. */
  readonly stateless?: boolean;
}

/** What survives a crash. */
export class Outside {
  readonly #graph: Graph;
  readonly #operator: object;
  readonly #objects = new Set<object>();
  /** Variables go by name, since an import is another variable than its export. */
  readonly #names = new Set<string>();
  /** Data that is outside if a helper handles it. */
  readonly #doubtful = new Set<unknown>();
  /** The functions that were claimed, and that keep things in `this`. */
  readonly #methods = new Set<unknown>();

  constructor(graph: Graph, operator: object, { observers, reset, stateless }: TestCode) {
    this.#graph = graph;
    this.#operator = operator;
    this.#add(observers.map((value) => ({ value })));
    for (const edge of isObject(reset) ? graph.at(reset).edges : []) {
      if (!isObject(edge.value)) continue;
      if (!isData(edge.value)) this.#add([edge]);
      else if (stateless) this.#doubtful.add(edge.value);
    }
  }

  has({ name, value }: Edge): boolean {
    return isObject(value) ? this.#objects.has(value) : name !== undefined && this.#names.has(name);
  }

  hasVariable(name: string): boolean {
    return this.#names.has(name);
  }

  /**
   * A function that the operator calls, and that handles the outside's data itself, is a part of the stand-in, with
   * all that it keeps. Of a reconcile that does so only the counters are, which number what it makes there.
   * Says whether more is outside now.
   */
  claim(code: object, givenToKeelson: boolean): boolean {
    const { edges, mentions } = this.#graph.at(code);
    if (!mentions) return !givenToKeelson && this.#claimHolder(code);
    const isOperators = givenToKeelson || ["ctx", "context", "manager"].some((name) => mentions.declares.has(name));
    const isOutside = (value: object): boolean =>
      this.#objects.has(value) || (!isOperators && this.#doubtful.has(value));
    const touched = edges.flatMap(({ name, value }) =>
      name && isObject(value) && isOutside(value) && !Object.isFrozen(value) ? [value] : [],
    );
    if (touched.every((each) => typeof each === "function")) return false;
    const before = this.#objects.size + this.#names.size;
    if (!isOperators && touched.some(isData)) {
      if (touched.some(isCollection) && /\bthis\b/.test(Function.prototype.toString.call(code)))
        this.#methods.add(code);
      this.#add([{ value: code }]);
    } else for (const name of mentions.counts) this.#names.add(name);
    return this.#objects.size + this.#names.size > before;
  }

  /** So is an object whose methods do so, through a variable or through a collection that it was given. */
  #claimHolder(object: object): boolean {
    const { origin, edges } = this.#graph.at(object);
    if (origin !== "user" || this.#objects.has(object) || isData(object)) return false;
    const classes = hasClass(object) ? ownValues(Object.getPrototypeOf(object) as object, ["constructor"]) : [];
    const handles = (part: unknown): boolean =>
      this.#methods.has(part) || (isCollection(part) && this.#objects.has(part) && !Object.isFrozen(part));
    if (![...classes, ...edges.map(({ value }) => value)].some(handles)) return false;
    this.#add([{ value: object }]);
    return true;
  }

  #add(roots: readonly Edge[]): void {
    const pending = [...roots];
    for (let edge = pending.pop(); edge; edge = pending.pop()) {
      const { name, value } = edge;
      if (name !== undefined) this.#names.add(name);
      if (!isObject(value) || value === this.#operator || this.#objects.has(value)) continue;
      const { origin, edges } = this.#graph.at(value);
      if (origin === "keelson") continue;
      this.#objects.add(value);
      for (const next of edges) pending.push(next);
    }
  }
}

function isCollection(value: unknown): value is object {
  return Array.isArray(value) || types.isMap(value) || types.isSet(value);
}
