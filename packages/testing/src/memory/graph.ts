// The objects of a process as a graph: from a function to the variables that it names, and from an object to its parts.
import { fileURLToPath } from "node:url";
import { types } from "node:util";
import type { Closure, Code, Heap } from "./heap.ts";
import { mentionsOf } from "./mentions.ts";
import type { Mentions } from "./mentions.ts";

/** Whose code made a value. Plain data is the user's. A library's insides are neither looked at nor changed. */
export type Origin = "user" | "keelson" | "library";

/** A value that a function names, or that an object holds. */
export interface Edge {
  readonly value: unknown;
  /** Of a variable. */
  readonly name?: string;
  /** The function only records in that variable. */
  readonly unread?: boolean;
}

/** One object or function, as it was when it was looked at. */
export interface Vertex {
  readonly origin: Origin;
  readonly edges: readonly Edge[];
  /** Of a function. */
  readonly closure?: Closure;
  readonly mentions?: Mentions;
}

const plainPrototypes: readonly unknown[] = [null, Object.prototype, Array.prototype, Map.prototype, Set.prototype];

export function isObject(value: unknown): value is object {
  return (typeof value === "object" && value !== null) || typeof value === "function";
}

/** The graph at one moment. Each object is looked at once. */
export class Graph {
  readonly #heap: Heap;
  readonly #mentions: Map<string, Mentions>;
  readonly #vertices = new Map<object, Vertex>();
  readonly #closures = new Map<Code, Closure>();
  /** Holds keelson's packages, in the workspace and in a build. */
  readonly #root = fileURLToPath(new URL("../../../", import.meta.url));

  /** `mentions` is a cache, by a function's text. */
  constructor(heap: Heap, mentions: Map<string, Mentions>) {
    this.#heap = heap;
    this.#mentions = mentions;
  }

  at(object: object): Vertex {
    let vertex = this.#vertices.get(object);
    if (!vertex) {
      const origin = this.#originOf(object);
      if (origin === "library" && typeof object !== "function") vertex = { origin, edges: [] };
      else if (typeof object === "function" && !types.isProxy(object)) vertex = this.#ofCode(object, origin);
      else vertex = { origin, edges: origin === "library" ? [] : this.#partsOf(object) };
      this.#vertices.set(object, vertex);
    }
    return vertex;
  }

  #ofCode(code: Code, origin: Origin): Vertex {
    const closure = this.#closureOf(code);
    const edges: Edge[] = closure.bound.map((value) => ({ value }));
    if (origin === "library") return { origin, edges: [] };
    const source = Function.prototype.toString.call(code);
    const mentions = this.#mentions.get(source) ?? mentionsOf(source);
    this.#mentions.set(source, mentions);
    // What keelson was given lies in its inner scopes.
    const scopes = closure.scopes.filter(({ isModule }) => origin === "user" || !isModule);
    for (const [name, members] of mentions.uses) {
      const scope = scopes.find(({ variables }) => Object.hasOwn(variables, name));
      const value = scope?.variables[name];
      // A test runner that compiles imports turns each into a member of its module.
      if (isModule(value)) {
        for (const member of origin === "user" ? members : []) {
          edges.push({
            name: member,
            value: exportOf(value, member),
            unread: !mentions.reads.has(`${name}.${member}`),
          });
        }
      } else if (scope) edges.push({ name, value, unread: !mentions.reads.has(name) });
    }
    return { origin, closure, mentions, edges: origin === "user" ? [...edges, ...this.#partsOf(code)] : edges };
  }

  #partsOf(object: object): Edge[] {
    const parts = ownValues(object);
    if (types.isMap(object))
      for (const entry of Map.prototype.entries.call(object)) parts.push(...(entry as unknown[]));
    if (types.isSet(object)) for (const item of Set.prototype.values.call(object)) parts.push(item);
    if (hasClass(object)) parts.push(...this.#heap.privateFieldsOf(object).values());
    const prototype: unknown = Object.getPrototypeOf(object);
    if (!plainPrototypes.includes(prototype) && this.#originOf(prototype as object) === "user") parts.push(prototype);
    return parts.filter(isObject).map((value) => ({ value }));
  }

  /** An object belongs to whoever wrote its classes, or else the functions that it holds. */
  #originOf(object: object): Origin {
    if (types.isProxy(object) || isModule(object)) return "library";
    if (typeof object === "function") return this.#authorOf(object);
    const code = ownValues(object, hasClass(object) ? ["constructor"] : undefined);
    for (let next: unknown = object; !plainPrototypes.includes((next = Object.getPrototypeOf(next)));) {
      const [constructor] = ownValues(next as object, ["constructor"]);
      // Such as a generator.
      if (typeof constructor !== "function") return "library";
      code.push(constructor);
    }
    const authors = new Set(code.flatMap((each) => (typeof each === "function" ? this.#authorOf(each) : [])));
    return authors.has("keelson") ? "keelson" : authors.has("library") ? "library" : "user";
  }

  #authorOf(code: Code): Origin {
    if (types.isProxy(code)) return "library";
    const { file, bound } = this.#closureOf(code);
    if (typeof bound[0] === "function") return this.#authorOf(bound[0]);
    if (file.startsWith(this.#root) && /^\w+\/src\//.test(file.slice(this.#root.length))) return "keelson";
    return file === "" || /^node:|\/node_modules\//.test(file) ? "library" : "user";
  }

  #closureOf(code: Code): Closure {
    if (!this.#closures.has(code)) this.#closures.set(code, this.#heap.closureOf(code));
    return this.#closures.get(code)!;
  }
}

/** Whether an object may have private fields. */
export function hasClass(object: object): boolean {
  return !plainPrototypes.includes(Object.getPrototypeOf(object));
}

/** A collection or record, as opposed to something with methods. */
export function isData(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Object.prototype) return ownValues(value).every((each) => typeof each !== "function");
  return plainPrototypes.includes(prototype);
}

/** The values, getters and setters of an object's own properties. No getter is called. */
export function ownValues(object: object, keys: readonly PropertyKey[] = Reflect.ownKeys(object)): unknown[] {
  return keys.flatMap((key) => {
    const { value, get, set } = (Object.getOwnPropertyDescriptor(object, key) ?? {}) as Record<string, unknown>;
    return [value, get, set].filter(isObject);
  });
}

function isModule(value: unknown): value is Record<string, unknown> {
  return isObject(value) && Object.getOwnPropertyDescriptor(value, Symbol.toStringTag)?.value === "Module";
}

/** It may be uninitialised, or be missing from a mock. */
function exportOf(module: Record<string, unknown>, name: string): unknown {
  try {
    return module[name];
  } catch {
    return undefined;
  }
}
