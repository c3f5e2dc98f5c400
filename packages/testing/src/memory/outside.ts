// Tells the stand-ins for the outside world, which survive a crash, from the operator's own memory.
import { isObject, ownValues } from "./graph.ts";
import type { Edge, Graph } from "./graph.ts";

/** The parts of a test. */
export interface TestCode {
  /** Whatever these use is outside the operator. */
  readonly observers: readonly unknown[];
  /** It resets both sides, so the data that it names itself may be either's. */
  readonly reset: unknown;
}

/** What survives a crash. */
export class Outside {
  readonly #graph: Graph;
  readonly #operator: object;
  readonly #objects = new Set<object>();
  /** Variables go by name, since an import is another variable than its export. */
  readonly #names = new Set<string>();

  constructor(graph: Graph, operator: object, { observers, reset }: TestCode) {
    this.#graph = graph;
    this.#operator = operator;
    this.#add(observers.map((value) => ({ value })));
    if (isObject(reset)) this.#add(graph.at(reset).edges.filter(({ value }) => isObject(value) && !isData(value)));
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
    const touched = edges.flatMap(({ name, value }) =>
      name && isObject(value) && this.#objects.has(value) && !Object.isFrozen(value) ? [value] : [],
    );
    if (!mentions || touched.every((each) => typeof each === "function")) return false;
    const before = this.#objects.size + this.#names.size;
    const isOperators = givenToKeelson || ["ctx", "context", "manager"].some((name) => mentions.declares.has(name));
    if (!isOperators && touched.some(isData)) this.#add([{ value: code }]);
    else for (const name of mentions.counts) this.#names.add(name);
    return this.#objects.size + this.#names.size > before;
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

/** A collection or record, as opposed to something with methods. */
function isData(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) return ownValues(value).every((each) => typeof each !== "function");
  return [null, Array.prototype, Map.prototype, Set.prototype].some((each) => each === prototype);
}
