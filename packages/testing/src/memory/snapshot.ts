// Puts one object or variable back as it was.
import { types } from "node:util";
import { hasClass, isObject, ownValues } from "./graph.ts";
import type { Accessor, Code, Heap } from "./heap.ts";
import type { Mentions } from "./mentions.ts";

/** Undoes every change since it was made, and says whether there was one. */
export type Undo = () => boolean;

type Accessors = readonly (readonly Record<string, Accessor>[])[];

/** Whether a value stays where the operator has put it. */
type Stays = (value: unknown) => boolean;

const closers = ["close", "end", "destroy", "quit", "disconnect"];

/**
 * A crash closes a connection, but forgetting it would leave it open and out of the test's reach. So it stays, and with
 * it the flag or promise by which code that `connects` knows that it has.
 */
function connectionsStay(heap: Heap, connects: boolean): Stays {
  return (held) => {
    const promised = types.isPromise(held);
    const value = promised ? heap.resultOf(held) : held;
    if (!isObject(value)) return connects && (value === true || (promised && value === undefined));
    for (let next: unknown = value; isObject(next) && !types.isProxy(next); next = Object.getPrototypeOf(next)) {
      if (ownValues(next, closers).some((each) => typeof each === "function")) return true;
    }
    return false;
  };
}

/** For the properties of an object of the user's, and the contents of a Map or Set. */
export function snapshotOf(heap: Heap, object: object, mentions: (code: Code) => Mentions): Undo {
  const stays = connectionsStay(heap, hasClass(object) && classesOf(object).some((each) => mentions(each).connects));
  const properties = (): Map<PropertyKey, PropertyDescriptor> =>
    new Map(Reflect.ownKeys(object).map((key) => [key, Object.getOwnPropertyDescriptor(object, key)!]));
  const contents = (): [unknown, unknown][] =>
    types.isMap(object) || types.isSet(object) ? [...object.entries()] : [];
  const [saved, entries] = [properties(), contents()];
  return () => {
    const now = properties();
    const added = [...now.keys()].filter(
      (key) => !saved.has(key) && (Array.isArray(object) || !stays(now.get(key)!.value)),
    );
    const altered = [...saved].filter(([key, { value }]) => {
      const held: unknown = now.get(key)?.value;
      return !now.has(key) || !(Object.is(held, value) || stays(held));
    });
    for (const key of added) Reflect.deleteProperty(object, key);
    for (const [key, descriptor] of altered) Reflect.defineProperty(object, key, descriptor);
    const wanted = new Map(entries);
    for (const [key, value] of contents())
      if (!Object.is(wanted.get(key), value) && stays(value)) wanted.set(key, value);
    const [was, is] = [[...wanted].flat(), contents().flat()];
    const refilled = was.length !== is.length || was.some((each, at) => !Object.is(each, is[at]));
    if (refilled && (types.isMap(object) || types.isSet(object))) {
      object.clear();
      for (const [key, value] of wanted) {
        if ("add" in object) object.add(key);
        else object.set(key, value);
      }
    }
    return refilled || added.length + altered.length > 0;
  };
}

/** For a library's cache, such as an LRU, if it is empty: that is the one state to which it can safely be put back. */
export function snapshotOfCache(object: object): Undo | undefined {
  const cache = object as { readonly size?: unknown; clear(): void };
  if (types.isProxy(object) || !("clear" in object && "size" in object) || cache.size !== 0) return undefined;
  return () => {
    if (cache.size === 0) return false;
    cache.clear();
    return true;
  };
}

/** For a variable that `code` assigns to. */
export function snapshotOfVariable(heap: Heap, code: Code, name: string, mentions: (code: Code) => Mentions): Undo {
  const read = (): unknown =>
    heap.closureOf(code).scopes.find(({ variables }) => Object.hasOwn(variables, name))?.variables[name];
  return undoThrough(accessorsOf(heap, code, mentions), name, read, connectionsStay(heap, mentions(code).connects));
}

/** For the private fields that an object's methods assign to. */
export function snapshotOfFields(heap: Heap, object: object, mentions: (code: Code) => Mentions): Undo[] {
  if (!hasClass(object)) return [];
  const classes = classesOf(object);
  return [...heap.privateFieldsOf(object).keys()].flatMap((name) => {
    const owner = classes.find((each) => mentions(each).assigns.has(name));
    const read = (): unknown => heap.privateFieldsOf(object).get(name);
    if (!owner) return [];
    const stays = connectionsStay(heap, mentions(owner).connects);
    return [undoThrough(accessorsOf(heap, owner, mentions), name, read, stays, object)];
  });
}

function classesOf(object: object): Code[] {
  const classes: Code[] = typeof object === "function" ? [object] : [];
  for (let next: unknown = object; isObject((next = Object.getPrototypeOf(next))) && next !== Object.prototype;) {
    const [constructor] = ownValues(next, ["constructor"]);
    if (typeof constructor === "function") classes.push(constructor);
  }
  return classes;
}

/** A class's text holds its private methods too, which run only once a public one has been called. */
function accessorsOf(heap: Heap, code: Code, mentions: (code: Code) => Mentions): Accessors {
  const names = [...mentions(code).assigns];
  if (!isClass(code))
    return [
      heap.accessorsFrom(
        code,
        names.filter((name) => !name.startsWith("#")),
      ),
    ];
  const members = [...ownValues(code), ...ownValues(code.prototype as object)];
  return members.flatMap((each) => (typeof each === "function" ? [heap.accessorsFrom(each, names)] : []));
}

/** Whether this is a class, whose text covers that of its methods. */
export function isClass(code: Code): boolean {
  return /^class\b/.test(Function.prototype.toString.call(code));
}

/** An accessor may come from another closure of the same code, which shows in that it has no effect on `read`. */
function undoThrough(accessors: Accessors, name: string, read: () => unknown, stays: Stays, self?: object): Undo {
  const saved = read();
  return () => {
    const held = read();
    if (Object.is(held, saved) || stays(held)) return false;
    return accessors.flat().some(({ [name]: accessor }) => {
      if (!accessor) return false;
      const before = accessor.get(self);
      accessor.set(saved, self);
      if (Object.is(read(), saved)) return true;
      accessor.set(before, self);
      return false;
    });
  };
}
