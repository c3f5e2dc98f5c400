import { deepEqual, isSameResource } from "@keelson/api";
import type { Kind, KubeObject, ObjectKey, ObjectMeta } from "@keelson/api";
import { describe, encodeKey, objectId } from "../types/keys.ts";
import { StaleReadError } from "../types/outcome.ts";

const concurrentChecks = 8;
const triesToConfirm = 3;

/** What a list asked for. */
export interface ListRead {
  /** Whether the answer should hold this object. */
  matches(object: KubeObject): boolean;
  live(): Promise<readonly KubeObject[]>;
}

interface Read extends ListRead {
  readonly kind: Kind;
  readonly answer: readonly KubeObject[];
  /** Set for a `get`. */
  readonly key?: string;
  byKey?: Map<string, KubeObject>;
}

/**
 * The reads that a reconcile's writes rest on. Nothing is deleted until the server has confirmed them all, and nothing
 * is overwritten that one of them got wrong. Once a read is refuted the reconcile writes no more, and starts again with
 * a set that is `live`: its reads all go to the server.
 */
export class ReadSet {
  readonly live: boolean;
  /** Which read was wrong, if one was. */
  refutation: string | undefined;
  /** Set once a list has had to leave something out. It throws the reason for which the reconcile waits. */
  waitForRest: (() => never) | undefined;
  readonly #trusted: boolean;
  readonly #reads: Read[] = [];
  #checks: { readonly kind?: Kind; readonly check: () => Promise<void> }[] = [];
  #confirmed: Promise<unknown> | undefined;
  /**
   * Objects that the reconcile saw as they were, and then wrote. What it read of them is out of date by its own doing.
   */
  #written: Set<string> | undefined;
  /** Objects that a write came upon, though a read had missed them. */
  #revealed: Map<string, { readonly kind: Kind; readonly key: ObjectKey }> | undefined;

  constructor(live = false, trusted = false) {
    this.live = live;
    this.#trusted = trusted;
  }

  get mustRestart(): boolean {
    return this.refutation !== undefined && !this.live;
  }

  /**
   * The set for the reconcile's second start. Where the objects change faster than a reconcile can confirm them, which
   * shows in failures, it is enough that each read was the server's word.
   */
  restart(failures: number): ReadSet {
    const next = new ReadSet(true, failures >= triesToConfirm);
    next.#revealed = this.#revealed;
    return next;
  }

  recordGet(
    kind: Kind,
    key: ObjectKey,
    object: KubeObject | undefined,
    live: () => Promise<KubeObject | undefined>,
  ): void {
    this.#add({
      kind,
      key: encodeKey(key),
      answer: object ? [object] : [],
      matches: () => true,
      live: async () => [(await live()) ?? []].flat(),
    });
  }

  recordList(kind: Kind, objects: readonly KubeObject[], list: ListRead): void {
    // The caller may sort or empty its array.
    this.#add({ kind, answer: [...objects], ...list });
  }

  /** Takes note of a read of something other than objects. */
  recordOther(what: string, isCurrent: () => boolean | Promise<boolean>): void {
    const check = async (): Promise<void> => {
      if (!(await isCurrent())) this.refute(`${what} has changed`);
    };
    this.#checks.push({ check });
  }

  recordWrite(kind: Kind, before: KubeObject | undefined, after: KubeObject): void {
    if (this.agrees(kind, after.metadata, before)) (this.#written ??= new Set()).add(objectId(kind, after.metadata));
  }

  /** Whether every read that concerns a name saw it hold `object`. */
  agrees(kind: Kind, key: ObjectKey, object: KubeObject | undefined): boolean {
    if (this.#written?.has(objectId(kind, key))) return true;
    const name = encodeKey(key);
    return this.#readsOf(kind, name).every((read) => {
      const seen = byKey(read).get(name);
      if (!seen) return !object || !read.matches(object);
      return this.#isStillValid(seen, object);
    });
  }

  /** Whether a list that should hold `object` had nothing of its name. */
  missed(kind: Kind, object: KubeObject): boolean {
    const name = encodeKey(object.metadata);
    return this.#readsOf(kind, name).some((read) => !read.key && !byKey(read).has(name) && read.matches(object));
  }

  /** Throws unless the reconcile may write over `object`, which is what the name now holds. */
  check(kind: Kind, key: ObjectKey, object: KubeObject | undefined): void {
    this.throwIfRefuted();
    if (this.agrees(kind, key, object)) return;
    if (object) this.reveal(kind, key);
    this.refute(`${describe(kind, key)} has gone since it was read`);
  }

  /** Has the reconcile start again, and see this object whatever hid it. */
  reveal(kind: Kind, key: ObjectKey): never {
    (this.#revealed ??= new Map()).set(objectId(kind, key), { kind, key });
    this.refute(`${describe(kind, key)} is not as it was read`);
  }

  hasRevealed(kind: Kind, key: ObjectKey): boolean {
    return this.#revealed?.has(objectId(kind, key)) === true;
  }

  revealed(kind: Kind): ObjectKey[] {
    return [...(this.#revealed?.values() ?? [])].flatMap((each) => (isSameResource(each.kind, kind) ? [each.key] : []));
  }

  /** Asks the server about each read so far, or each of one kind, once. Throws if one was wrong. */
  async confirm(only?: Kind): Promise<void> {
    const due = ({ kind }: { readonly kind?: Kind }): boolean => !only || (!!kind && isSameResource(kind, only));
    const checks = this.#checks.filter(due);
    this.#checks = this.#checks.filter((each) => !due(each));
    const work = async (): Promise<void> => {
      for (let next = checks.pop(); next && !this.refutation; next = checks.pop()) await next.check();
    };
    if (checks.length > 0) {
      this.#confirmed = Promise.all([this.#confirmed, ...Array.from({ length: concurrentChecks }, work)]);
    }
    await this.#confirmed;
    this.throwIfRefuted();
  }

  refute(why: string): never {
    throw new StaleReadError(`The run acted on an outdated state: ${(this.refutation ??= why)}`);
  }

  throwIfRefuted(): void {
    if (this.refutation !== undefined) this.refute(this.refutation);
  }

  /** What came from the server was true. Were a newer status to refute it, a slow reconcile might never end. */
  #isStillValid(seen: KubeObject | undefined, now: KubeObject | undefined): boolean {
    return isSameVersion(seen, now) || (this.live && !!seen && differsInStatusAlone(seen, now));
  }

  #add(read: Read): void {
    this.#reads.push(read);
    if (!this.#trusted) this.#checks.push({ kind: read.kind, check: () => this.#recheck(read) });
  }

  #readsOf(kind: Kind, name: string): Read[] {
    return this.#reads.filter((read) => (read.key ?? name) === name && isSameResource(read.kind, kind));
  }

  async #recheck(read: Read): Promise<void> {
    const { kind } = read;
    const now = new Map((await read.live()).map((object) => [encodeKey(object.metadata), object]));
    for (const [name, { metadata }] of [...now, ...byKey(read)]) {
      if (this.#isStillValid(byKey(read).get(name), now.get(name)) || this.#written?.has(objectId(kind, metadata)))
        continue;
      this.refute(`${describe(kind, metadata)} is not as it was read`);
    }
  }
}

function byKey(read: Read): Map<string, KubeObject> {
  return (read.byKey ??= new Map(read.answer.map((object) => [encodeKey(object.metadata), object])));
}

function isSameVersion(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  return a?.metadata.uid === b?.metadata.uid && a?.metadata.resourceVersion === b?.metadata.resourceVersion;
}

function differsInStatusAlone({ metadata: a }: KubeObject, other: KubeObject | undefined): boolean {
  const essentials = (each?: ObjectMeta): unknown => [each?.uid, each?.generation, each?.labels, each?.annotations];
  return a.generation !== undefined && deepEqual(essentials(a), essentials(other?.metadata));
}
