import type { KubeObject } from "@keelson/api";
import type { InternedObject, Interner } from "./intern.ts";
import { isAtLeast } from "./versions.ts";

/** Stands for every key among the dirty ones. */
const everyKey = "";

/** One of this process's writes that the watch has not yet shown. */
interface AssumedWrite {
  readonly version: string;
  /** Absent if the write left the object outside the scope. */
  readonly entry: InternedObject | undefined;
  readonly sequence: number;
}

/** An observed object that a write or delete of this process covers. */
export interface CoveredObject {
  readonly key: string;
  readonly visible: KubeObject | undefined;
  readonly observed: KubeObject;
}

type OnChange = (key: string, old: KubeObject | undefined, object: KubeObject | undefined) => void;

/**
 * This process's writes, laid over the observed objects until the watch shows them, like the scheduler's AssumeCache.
 *
 * A sequence number orders writes and lists within this process. A list that began at some number shows every write
 * that was reported before it, whatever their resourceVersions say.
 */
export class WriteOverlay {
  readonly #observed: ReadonlyMap<string, InternedObject>;
  readonly #interner: Interner;
  readonly #onChange: OnChange;
  readonly #writes = new Map<string, AssumedWrite>();
  /** The uids that this process deleted. A delete's reply has no resourceVersion. */
  readonly #deletes = new Map<string, { readonly uids: readonly string[]; readonly sequence: number }>();
  /** Keys that may show something older than one of this process's writes, each with its sequence number. */
  readonly #dirty = new Map<string, number>();
  #unobservedWrites: KubeObject[] = [];
  #sequence = 0;

  /** `onChange` is called whenever what readers see under a key may have changed. */
  constructor(observed: ReadonlyMap<string, InternedObject>, interner: Interner, onChange: OnChange) {
    this.#observed = observed;
    this.#interner = interner;
    this.#onChange = onChange;
  }

  /** A sequence number later than all before. */
  nextSequence(): number {
    return ++this.#sequence;
  }

  /** Whether it has records that only asking the server is sure to clear. */
  get needsCheck(): boolean {
    return this.#deletes.size + this.#dirty.size > 0;
  }

  /** The keys that have an assumed write. */
  keys(): Iterable<string> {
    return this.#writes.keys();
  }

  /** What readers see. */
  get(key: string): KubeObject | undefined {
    const write = this.#writes.size > 0 ? this.#writes.get(key) : undefined;
    const object = (write ? write.entry : this.#observed.get(key))?.object;
    if (!object || this.#deletes.size === 0) return object;
    return this.#deletes.get(key)?.uids.includes(object.metadata.uid) ? undefined : object;
  }

  /** The version that a new one of this object most likely resembles. */
  latest(key: string): InternedObject | undefined {
    return this.#writes.get(key)?.entry ?? this.#observed.get(key);
  }

  /** Lays a write's result over the key, unless something newer is there. */
  assume(key: string, version: string, intern: () => InternedObject | undefined): void {
    const known = this.#writes.get(key)?.version ?? this.#observed.get(key)?.object.metadata.resourceVersion;
    if (isAtLeast(known, version)) return;
    const before = this.get(key);
    const entry = intern();
    this.#deleteWrite(key);
    this.#writes.set(key, { version, entry, sequence: this.nextSequence() });
    this.#changed(key, before);
  }

  /** Hides every version of a deleted object. */
  assumeDeleted(key: string, uid: string): void {
    const before = this.get(key);
    this.#deletes.set(key, { uids: [...(this.#deletes.get(key)?.uids ?? []), uid], sequence: this.nextSequence() });
    this.#changed(key, before);
  }

  /** Forgets a delete whose event has come, after which no event can show that object. */
  confirmDeleted(key: string, uid: string): void {
    const deleted = this.#deletes.get(key);
    if (!deleted) return;
    const uids = deleted.uids.filter((each) => each !== uid);
    if (uids.length > 0) this.#deletes.set(key, { ...deleted, uids });
    else this.#deletes.delete(key);
  }

  /** Records a write whose result cannot be shown. Without a key, it may have changed any object. */
  markDirty(key: string = everyKey): void {
    this.#dirty.set(key, this.nextSequence());
  }

  /** Whether `key`, or without one any key, may show something older than one of this process's writes. */
  isDirty(key?: string): boolean {
    if (this.#dirty.size === 0) return false;
    return key === undefined || this.#dirty.has(key) || this.#dirty.has(everyKey);
  }

  /** Follows a change of the observed object as of `version`. It was `old`, and readers saw `before`. */
  onObserved(key: string, version: string, before: KubeObject | undefined, old: InternedObject | undefined): void {
    const write = this.#writes.get(key);
    if (write && isAtLeast(version, write.version)) this.#expireWrite(key, before, old);
    this.#changed(key, before);
  }

  /** Forgets the writes that the observed objects now include: those up to `version`, and those before `sequence`. */
  expire(version: string | undefined, sequence = 0): void {
    for (const key of new Set([...this.#writes.keys(), ...this.#deletes.keys()])) {
      const before = this.get(key);
      const write = this.#writes.get(key);
      if (write && (write.sequence < sequence || isAtLeast(version, write.version))) this.#expireWrite(key, before);
      if ((this.#deletes.get(key)?.sequence ?? sequence) < sequence) this.#deletes.delete(key);
      if (this.get(key) !== before) this.#changed(key, before);
    }
    for (const [key, since] of this.#dirty) if (since < sequence) this.#dirty.delete(key);
  }

  /** The observed objects that were written or deleted before `sequence`. */
  coveredBefore(sequence: number): CoveredObject[] {
    const keys = [...this.#writes, ...this.#deletes].flatMap(([key, each]) => (each.sequence < sequence ? key : []));
    return [...new Set(keys)].flatMap((key) => {
      const observed = this.#observed.get(key)?.object;
      return observed ? { key, visible: this.get(key), observed } : [];
    });
  }

  /** Gives, once, the written objects that readers could see and that expired without ever being observed. */
  takeUnobservedWrites(): readonly KubeObject[] {
    return this.#unobservedWrites.splice(0);
  }

  /** Forgets every record. */
  clear(): void {
    this.expire(undefined, Infinity);
    this.#unobservedWrites = [];
  }

  #expireWrite(key: string, visible: KubeObject | undefined, old?: InternedObject): void {
    const uid = visible?.metadata.uid;
    const observed = uid === old?.object.metadata.uid || uid === this.#observed.get(key)?.object.metadata.uid;
    if (visible && !observed) this.#unobservedWrites.push(visible);
    this.#deleteWrite(key);
  }

  #deleteWrite(key: string): void {
    this.#interner.release(this.#writes.get(key)?.entry);
    this.#writes.delete(key);
  }

  #changed(key: string, before: KubeObject | undefined): void {
    const object = this.get(key);
    this.#onChange(key, before, object);
    // Another object under a deleted one's name may be its successor or its predecessor. Hiding a successor would lose
    // a change for good, so it is shown, and marked dirty.
    if (object && this.#deletes.size > 0 && this.#deletes.has(key)) this.markDirty(key);
  }
}
