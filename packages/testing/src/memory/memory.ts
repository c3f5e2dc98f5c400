// Makes an operator that runs in this process forget what a new process would not know.
//
// Loading its modules afresh would not do: an operator is a value, which may come from the test's own file or from a
// function, and it shares modules with the test's stand-ins for the outside world. So this follows the variables that
// the operator's functions name (graph.ts), leaves out what is outside (outside.ts), and puts the rest back in place
// (snapshot.ts). It is the same under any test runner.
import { basename } from "node:path";
import { types } from "node:util";
import { Graph, isData, isObject, ownValues } from "./graph.ts";
import type { Edge } from "./graph.ts";
import { Heap } from "./heap.ts";
import type { Code } from "./heap.ts";
import { mentionsOf } from "./mentions.ts";
import type { Mentions } from "./mentions.ts";
import { Outside } from "./outside.ts";
import type { TestCode } from "./outside.ts";
import { isClass, snapshotOf, snapshotOfCache, snapshotOfFields, snapshotOfVariable } from "./snapshot.ts";
import type { Undo } from "./snapshot.ts";

/** Puts the operator's variables back as they were, and names those that had changed. */
export type Forget = () => string[];

/** How an object was reached from the operator. */
interface Reached {
  /** The variable that holds it, with its file. Absent for what keelson holds. */
  readonly variable: string | undefined;
  readonly givenToKeelson: boolean;
}

/** The memory of one operator. Close it after use. */
export class OperatorMemory {
  readonly #heap = new Heap();
  readonly #mentions = new Map<string, Mentions>();
  readonly #operator: object;
  readonly #test: TestCode;

  constructor(operator: object, test: TestCode) {
    this.#operator = operator;
    this.#test = test;
  }

  /** Takes what the variables hold now for what a new process starts with. */
  remember(): Forget {
    const heap = this.#heap;
    const graph = new Graph(heap, this.#mentions);
    const outside = new Outside(graph, this.#operator, this.#test);
    let reached = this.#reach(graph, outside);
    while ([...reached].filter(([each, how]) => outside.claim(each, how.givenToKeelson)).length > 0) {
      reached = this.#reach(graph, outside);
    }

    const mentions = (code: Code): Mentions => graph.at(code).mentions ?? mentionsOf("");
    const methods = new Set([...reached.keys()].flatMap(methodsOf));
    const allEdges = [...reached.keys()]
      .map((each) => graph.at(each))
      .flatMap(({ origin, edges }) => (origin === "user" ? edges : []));
    const read = new Set(allEdges.flatMap(({ name, unread }) => (unread ? [] : (name ?? []))));
    const undos: (readonly [variable: string, Undo])[] = [];
    for (const [object, { variable }] of reached) {
      const { origin, closure, edges } = graph.at(object);
      const add = (name: string, undo: Undo | undefined): void => {
        if (undo) undos.push([name, undo]);
      };
      if (origin === "library" && variable) add(variable, snapshotOfCache(object));
      if (origin !== "user") continue;
      if (variable) {
        for (const undo of [snapshotOf(heap, object, mentions), ...snapshotOfFields(heap, object, mentions)])
          add(variable, undo);
      }
      if (typeof object !== "function" || methods.has(object)) continue;
      for (const { name = "" } of edges) {
        if (!mentions(object).assigns.has(name) || !read.has(name) || outside.hasVariable(name)) continue;
        add(shown(name, closure!.file), snapshotOfVariable(heap, object, name, mentions));
      }
    }
    heap.release();
    return () => {
      const changed = undos.flatMap(([variable, undo]) => (undo() ? [variable] : []));
      heap.release();
      return [...new Set(changed)];
    };
  }

  close(): void {
    this.#heap.close();
  }

  /** All that the operator can reach without passing through the outside. */
  #reach(graph: Graph, outside: Outside): Map<object, Reached> {
    const reached = new Map<object, Reached>();
    const pending: (Edge & Reached)[] = ownValues(this.#operator).map((value) => ({
      value,
      variable: undefined,
      givenToKeelson: true,
    }));
    for (const next of pending) {
      const { value } = next;
      if (!isObject(value) || value === this.#operator || outside.has(next)) continue;
      // What the operator never reads is no memory of its own, but may be a test's record of what it did.
      if (next.unread && !types.isProxy(value) && isData(value)) continue;
      const known = reached.get(value);
      const variable = known?.variable ?? next.variable;
      reached.set(value, { variable, givenToKeelson: next.givenToKeelson || known?.givenToKeelson === true });
      if (known && known.variable === variable) continue;
      const { origin, edges, closure } = graph.at(value);
      for (const edge of edges) {
        const holder = edge.name === undefined ? variable : shown(edge.name, closure!.file);
        const own = origin === "user" ? holder : undefined;
        pending.push({ ...edge, variable: own, givenToKeelson: own === undefined });
      }
    }
    return reached;
  }
}

function methodsOf(object: object): unknown[] {
  if (typeof object !== "function" || !isClass(object)) return [];
  return [...ownValues(object), ...ownValues(object.prototype as object)].filter((each) => each !== object);
}

function shown(variable: string, file: string): string {
  return `${variable} (${basename(file)})`;
}
