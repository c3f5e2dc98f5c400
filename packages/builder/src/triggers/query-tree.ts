import { matchesSelector, parseSelector } from "@keelson/api";
import type { KubeObject, LabelRequirement } from "@keelson/api";
import type { Query } from "@keelson/cache";

// A fact is something true of an object, as text: `app=web`, `app`, `namespace a`, `owner UID` or `index KEY`.

/** One requirement of a query. With neither `anyOf` nor `test`, its id is a fact that the object must have. */
interface Step {
  readonly id: string;
  /** The object must have one of these facts. */
  readonly anyOf?: readonly string[];
  /** For what cannot be looked up: that a fact is absent, or that a label is above or below a number. */
  readonly test?: (facts: ReadonlySet<string>, object: KubeObject) => boolean;
}

/** The queries that begin with the same steps. Most nodes need only one of their collections. */
class Node<Value> {
  readonly parent: Node<Value> | undefined;
  readonly step: Step;
  /** Of the queries that end here. */
  values: Set<Value> | undefined;
  children: Map<string, Node<Value>> | undefined;
  /** The children whose step is `anyOf`, under each of its facts. */
  byFact: Map<string, Set<Node<Value>>> | undefined;
  /** The children whose step is a test. */
  tested: Set<Node<Value>> | undefined;

  constructor(parent: Node<Value> | undefined, step: Step) {
    this.parent = parent;
    this.step = step;
  }

  get empty(): boolean {
    return !this.values?.size && !this.children?.size;
  }

  child(step: Step): Node<Value> {
    const known = this.children?.get(step.id);
    if (known) return known;
    const child = new Node(this, step);
    (this.children ??= new Map()).set(step.id, child);
    if (step.test) (this.tested ??= new Set()).add(child);
    for (const fact of step.anyOf ?? []) {
      this.byFact ??= new Map();
      this.byFact.set(fact, (this.byFact.get(fact) ?? new Set<Node<Value>>()).add(child));
    }
    return child;
  }

  /** Leaves the tree if nothing is filed at or below it, and so do its ancestors. */
  prune(): void {
    const { parent, step } = this;
    if (!parent || !this.empty) return;
    parent.children!.delete(step.id);
    parent.tested?.delete(this);
    for (const fact of step.anyOf ?? []) {
      const nodes = parent.byFact!.get(fact)!;
      if (nodes.delete(this) && nodes.size === 0) parent.byFact!.delete(fact);
    }
    parent.prune();
  }
}

/**
 * Finds the queries that an object matches, without looking at the others. A query is a path of requirements, and an
 * object follows only the branches that it satisfies. The queries of one tree all use the same index, or none.
 */
export class QueryTree<Value> {
  readonly #root = new Node<Value>(undefined, { id: "" });
  /** How many queries name each fact in a set or a negation. */
  readonly #uses = new Map<string, number>();

  get empty(): boolean {
    return this.#root.empty;
  }

  /** Files a value under a query. Returns a function that takes it out, and may be called again. */
  add(query: Query, value: Value): () => void {
    const { steps, counted } = this.#path(query);
    const node = steps.reduce((parent, step) => parent.child(step), this.#root);
    const values = (node.values ??= new Set()).add(value);
    this.#count(counted, 1);
    return () => {
      if (!values.delete(value)) return;
      this.#count(counted, -1);
      node.prune();
    };
  }

  /** The values of the queries that match an object, which their index files under `indexKeys`. */
  *matching(object: KubeObject, indexKeys: readonly string[]): Generator<Value> {
    const facts = factsOf(object, indexKeys);
    const reached = [this.#root];
    for (const { values, children, byFact, tested } of reached) {
      if (values) yield* values;
      if (!children) continue;
      for (const fact of facts) {
        const child = children.get(fact);
        if (child) reached.push(child);
        if (byFact) for (const each of byFact.get(fact) ?? []) reached.push(each);
      }
      if (tested) for (const each of tested) if (each.step.test!(facts, object)) reached.push(each);
    }
  }

  /**
   * Plain facts come first, since each leads to one child. Of sets the rarest is next, since it lets the fewest objects
   * through. Of negations the commonest is, since one test then rules out many queries.
   */
  #path({ namespace, owner, index, labelSelector }: Query): { steps: Step[]; counted: string[] } {
    const plain: string[] = [];
    if (index) plain.push(`index ${index[1]}`);
    if (owner !== undefined) plain.push(`owner ${owner}`);
    if (namespace) plain.push(`namespace ${namespace}`);
    const sets: string[][] = [];
    const absent: string[] = [];
    const comparisons: LabelRequirement[] = [];
    for (const term of labelSelector === undefined ? [] : parseSelector(labelSelector)) {
      const facts = term.values?.map((value) => `${term.key}=${value}`) ?? [term.key];
      if (term.operator === "NotIn" || term.operator === "DoesNotExist") absent.push(...facts);
      else if (term.operator === "Gt" || term.operator === "Lt") {
        plain.push(term.key);
        comparisons.push(term);
      } else if (facts.length === 1) plain.push(facts[0]!);
      else sets.push(facts);
    }
    const uses = (fact: string): number => this.#uses.get(fact) ?? 0;
    const load = (facts: string[]): number => facts.reduce((most, fact) => Math.max(most, uses(fact)), 0);
    const steps = [
      ...plain.map((id) => ({ id })),
      ...sets.sort((a, b) => load(a) - load(b)).map((anyOf) => ({ id: `any ${anyOf.join()}`, anyOf })),
      ...absent.sort((a, b) => uses(b) - uses(a)).map(without),
      ...comparisons.map(comparing),
    ];
    return { steps, counted: [...sets.flat(), ...absent] };
  }

  #count(facts: readonly string[], by: number): void {
    for (const fact of facts) {
      const uses = (this.#uses.get(fact) ?? 0) + by;
      if (uses > 0) this.#uses.set(fact, uses);
      else this.#uses.delete(fact);
    }
  }
}

function without(fact: string): Step {
  return { id: `not ${fact}`, test: (facts) => !facts.has(fact) };
}

function comparing(term: LabelRequirement): Step {
  const id = `${term.operator} ${term.key} ${term.values![0]}`;
  return { id, test: (_facts, { metadata }) => matchesSelector([term], metadata.labels) };
}

function factsOf({ metadata }: KubeObject, indexKeys: readonly string[]): Set<string> {
  const facts = new Set([`namespace ${metadata.namespace ?? ""}`]);
  for (const key of indexKeys) facts.add(`index ${key}`);
  for (const { uid } of metadata.ownerReferences ?? []) facts.add(`owner ${uid}`);
  for (const [key, value] of Object.entries(metadata.labels ?? {})) facts.add(key).add(`${key}=${value}`);
  return facts;
}
