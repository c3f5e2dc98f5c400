import type { KubeObject, LabelRequirement } from "@keelson/api";
import { Indexes } from "./indexes.ts";
import { matchesMetadata } from "../scope/query.ts";
import type { Held, Sharing } from "./intern.ts";
import type { Query } from "../types.ts";
import { reached } from "../waiting.ts";

/** Stands for every key where a doubt is recorded. */
export const everyKey = "";

/** One of this process's writes that the watch has not yet shown. */
interface Written {
  readonly version: string;
  /** Absent if the write left the object outside the scope. */
  readonly held: Held | undefined;
  readonly moment: number;
}

/**
 * The objects of one scope: what the server has told, and this process's own writes laid over that.
 *
 * A moment is a reading of a counter that orders writes and lists within this process. A list that began at some moment
 * shows every write that was reported before it, whatever their resourceVersions say.
 */
export class Store {
  /** The server's own account. */
  readonly told = new Map<string, Held>();
  readonly indexes: Indexes;
  readonly #sharing: Sharing;
  readonly #written = new Map<string, Written>();
  /** The uids that this process deleted. A delete's reply has no resourceVersion. */
  readonly #deleted = new Map<string, { readonly uids: readonly string[]; readonly moment: number }>();
  /** Keys that may show something older than one of this process's writes. */
  readonly #doubts = new Map<string, number>();
  #untold: KubeObject[] = [];
  #moment = 0;

  constructor(sharing: Sharing, onIndexError: (error: unknown, object: KubeObject) => void) {
    this.#sharing = sharing;
    this.indexes = new Indexes({ keys: () => this.#keys(), get: (key) => this.get(key) }, onIndexError);
  }

  /** A moment later than all before. */
  now(): number {
    return ++this.#moment;
  }

  /** How many records of this process's writes are still kept. */
  get overlaid(): number {
    return this.#written.size + this.#deleted.size + this.#doubts.size;
  }

  /** Whether some of those records can be cleared only by asking the server. */
  get unsettled(): boolean {
    return this.#deleted.size + this.#doubts.size > 0;
  }

  /** What readers see. */
  get(key: string): KubeObject | undefined {
    const written = this.#written.size > 0 ? this.#written.get(key) : undefined;
    const object = (written ? written.held : this.told.get(key))?.object;
    if (!object || this.#deleted.size === 0) return object;
    return this.#deleted.get(key)?.uids.includes(object.metadata.uid) ? undefined : object;
  }

  /** All that readers see, found as it is asked for. */
  *values(): Generator<KubeObject> {
    for (const key of this.#keys()) {
      const object = this.get(key);
      if (object) yield object;
    }
  }

  /** Adds the matches to `found`, in no order. */
  collect(query: Query, terms: readonly LabelRequirement[], user: object, found: KubeObject[]): void {
    for (const key of this.indexes.candidates(query, terms, user) ?? this.#keys()) {
      const object = this.get(key);
      if (object && matchesMetadata(query, terms, object)) found.push(object);
    }
  }

  /** Whether `key`, or without one any key, may show something older than one of this process's writes. */
  inDoubt(key?: string): boolean {
    if (this.#doubts.size === 0) return false;
    return key === undefined || this.#doubts.has(key) || this.#doubts.has(everyKey);
  }

  /** The version that a new one of this object most likely resembles. */
  latest(key: string): Held | undefined {
    return this.#written.get(key)?.held ?? this.told.get(key);
  }

  /** Records the server's word on a key as of `version`, and gives its previous word. */
  tell(key: string, held: Held | undefined, version: string): KubeObject | undefined {
    const before = this.get(key);
    const old = this.told.get(key);
    if (held) this.told.set(key, held);
    else this.told.delete(key);
    this.#sharing.drop(old);
    const written = this.#written.get(key);
    if (written && reached(version, written.version)) this.#retire(key, before, old, held);
    this.#changed(key, before);
    return old?.object;
  }

  /** Lays a write's result over the key, unless something newer is there. */
  write(key: string, version: string, hold: () => Held | undefined): void {
    const known = this.#written.get(key)?.version ?? this.told.get(key)?.object.metadata.resourceVersion;
    if (reached(known, version)) return;
    const before = this.get(key);
    const held = hold();
    this.#unwrite(key);
    this.#written.set(key, { version, held, moment: this.now() });
    this.#changed(key, before);
  }

  /** Hides every version of a deleted object. */
  hide(key: string, uid: string): void {
    const before = this.get(key);
    this.#deleted.set(key, { uids: [...(this.#deleted.get(key)?.uids ?? []), uid], moment: this.now() });
    this.#changed(key, before);
  }

  /** Says that the server has told of this object's deletion, and so will not speak of it again. */
  buried(key: string, uid: string): void {
    const deleted = this.#deleted.get(key);
    if (!deleted) return;
    const uids = deleted.uids.filter((each) => each !== uid);
    if (uids.length > 0) this.#deleted.set(key, { ...deleted, uids });
    else this.#deleted.delete(key);
  }

  /** Records a write whose result cannot be shown. */
  doubt(key: string): void {
    this.#doubts.set(key, this.now());
  }

  /** Forgets the writes that the server's account now includes: those up to `version`, and those before `moment`. */
  settle(version: string | undefined, moment = 0): void {
    for (const key of new Set([...this.#written.keys(), ...this.#deleted.keys()])) {
      const before = this.get(key);
      const written = this.#written.get(key);
      const included = written && (written.moment < moment || reached(version, written.version));
      if (included) this.#retire(key, before, this.told.get(key));
      if ((this.#deleted.get(key)?.moment ?? moment) < moment) this.#deleted.delete(key);
      if (this.get(key) !== before) this.#changed(key, before);
    }
    for (const [key, since] of this.#doubts) if (since < moment) this.#doubts.delete(key);
  }

  /** What readers see, and what the server has told, of the objects that were written or deleted before `moment`. */
  overlays(moment: number): { key: string; shown: KubeObject | undefined; told: KubeObject }[] {
    const keys = new Set(
      [...this.#written, ...this.#deleted].flatMap(([key, each]) => (each.moment < moment ? key : [])),
    );
    return [...keys].flatMap((key) => {
      const told = this.told.get(key)?.object;
      return told ? { key, shown: this.get(key), told } : [];
    });
  }

  /** Gives, once, the written objects that readers could see and that went without the server ever telling of them. */
  takeUntold(): readonly KubeObject[] {
    return this.#untold.splice(0);
  }

  /** Forgets this process's writes without a trace. */
  forgetWrites(): void {
    this.settle(undefined, Infinity);
    this.#untold = [];
  }

  /** Lets go of everything. */
  clear(): void {
    this.forgetWrites();
    for (const held of this.told.values()) this.#sharing.drop(held);
    this.told.clear();
  }

  #retire(key: string, shown: KubeObject | undefined, old: Held | undefined, next?: Held): void {
    const uid = shown?.metadata.uid;
    if (shown && uid !== old?.object.metadata.uid && uid !== next?.object.metadata.uid) this.#untold.push(shown);
    this.#unwrite(key);
  }

  #unwrite(key: string): void {
    this.#sharing.drop(this.#written.get(key)?.held);
    this.#written.delete(key);
  }

  #changed(key: string, before: KubeObject | undefined): void {
    const object = this.get(key);
    this.indexes.update(key, before, object);
    // Another object under a deleted one's name may be its successor or its predecessor. Hiding a successor would lose
    // a change for good, so it is shown, and doubted.
    if (object && this.#deleted.size > 0 && this.#deleted.has(key)) this.doubt(key);
  }

  #keys(): string[] {
    const keys = [...this.told.keys()];
    for (const key of this.#written.keys()) if (!this.told.has(key)) keys.push(key);
    return keys;
  }
}
