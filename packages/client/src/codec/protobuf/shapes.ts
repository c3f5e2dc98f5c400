/** One key of a message's JSON, and its value when the field is not on the wire. */
export interface Slot {
  readonly name: string;
  readonly unset: string | null | undefined;
}

/** Makes an object of the values that lie on a stack from `base` up. */
type Maker = (stack: readonly unknown[], base: number) => object;

/** A message keeps this many shapes. Real objects have few, and random ones must not fill the heap. */
const maxShapes = 1024;
/** A shape is compiled once it has been used this often. */
const usesToCompile = 2;

/** What all shapes of one message share. */
interface Family {
  readonly slots: readonly Slot[];
  size: number;
}

/**
 * The fields that an object has, as a node of a trie.
 *
 * Each shape gets a function with one object literal. That is several times faster than adding keys one by one, and it
 * gives objects as small as `JSON.parse` makes them.
 */
export class Shape {
  readonly #family: Family;
  readonly #parent: Shape | undefined;
  readonly #slot: number;
  readonly #kept: boolean;
  /** Most shapes have one successor. */
  #first: Shape | undefined;
  #others: Map<number, Shape> | undefined;
  #maker: Maker | undefined;
  #uses = 0;

  private constructor(family: Family, parent: Shape | undefined, slot: number) {
    this.#family = family;
    this.#parent = parent;
    this.#slot = slot;
    this.#kept = family.size++ < maxShapes;
  }

  static empty(slots: readonly Slot[]): Shape {
    return new Shape({ slots, size: 0 }, undefined, -1);
  }

  /** This shape with one more field. */
  with(slot: number): Shape {
    const first = this.#first;
    if (first !== undefined && first.#slot === slot) return first;
    return this.#others?.get(slot) ?? this.#add(slot);
  }

  /** An object of this shape, whose values lie on the stack in the order in which their fields were added. */
  make(stack: readonly unknown[], base: number): object {
    return (this.#maker ?? this.#newMaker())(stack, base);
  }

  #add(slot: number): Shape {
    const next = new Shape(this.#family, this, slot);
    if (!next.#kept) return next;
    if (this.#first) (this.#others ??= new Map()).set(slot, next);
    else this.#first = next;
    return next;
  }

  #path(): number[] {
    return this.#parent ? [...this.#parent.#path(), this.#slot] : [];
  }

  #newMaker(): Maker {
    const path = this.#path();
    const keys = this.#family.slots
      .map(({ name, unset }, slot) => ({ name, unset, at: path.indexOf(slot) }))
      .filter(({ at, unset }) => at >= 0 || unset !== undefined);
    const interpreted: Maker = (stack, base) => {
      const object: Record<string, unknown> = {};
      for (const { name, unset, at } of keys) object[name] = at < 0 ? unset : stack[base + at];
      return object;
    };
    if (++this.#uses < usesToCompile) return interpreted;
    // Only the table's own names get into the code.
    const members = keys.map(
      ({ name, unset, at }) => `${JSON.stringify(name)}:${at < 0 ? JSON.stringify(unset) : `s[b+${at}]`}`,
    );
    try {
      // oxlint-disable-next-line no-implied-eval
      return (this.#maker = new Function("s", "b", `return {${members.join()}}`) as Maker);
    } catch {
      // Node was started with --disallow-code-generation-from-strings.
      return (this.#maker = interpreted);
    }
  }
}
