// `ctx.recall` and `ctx.remember`: what a reconcile must not forget, in annotations of its object. Unlike the status
// they are written at once, and a backup keeps them. A note names its object, so a copy of that has none.
import { deepEqual, developerError, isFields } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import type { ControllerSpec } from "../spec/spec.ts";
import type { ReconcileState } from "../state/state.ts";
import { describe } from "../types/keys.ts";
import { noteAnnotation } from "../types/marks.ts";
import { operatorFault } from "../types/outcome.ts";
import { newestOf } from "./access.ts";
import type { ObjectAccess } from "./access.ts";
import type { ObjectWriter } from "./writer.ts";

/** All of an object's annotations together may have 256 KiB. */
const longestNote = 16_384;

interface NoteDeps {
  readonly state: ReconcileState;
  readonly spec: ControllerSpec;
  readonly access: ObjectAccess;
  readonly writer: ObjectWriter;
}

/** The notes on the object of one reconcile. */
export class Notes {
  readonly #deps: NoteDeps;
  readonly #subject: string;
  readonly #trimmed: boolean;
  /** The object as the reconcile knows it. */
  #object: Promise<KubeObject>;

  constructor(deps: NoteDeps, object: KubeObject) {
    const { state, spec, access } = deps;
    this.#deps = deps;
    this.#subject = describe(spec.primary!, object.metadata);
    // A transform may have dropped them.
    this.#trimmed = spec.watches.some(({ role, read }) => role === "for" && read.transform);
    this.#object = this.#trimmed
      ? access.getLive(spec.primary!, state.key, state.callSignal).then((live) => this.#same(object, live))
      : Promise.resolve(object);
  }

  async recall(name: string): Promise<unknown> {
    return this.#valueIn(await this.#object, name);
  }

  /** It writes even after a read was refuted, since what it records has happened. */
  async remember(name: string, value: unknown): Promise<void> {
    const { state, spec, access, writer } = this.#deps;
    const text = value === undefined ? null : JSON.stringify({ of: this.#subject, value });
    if (text && Buffer.byteLength(text) > longestNote) {
      throw developerError(new RangeError(`The note "${name}" is over ${longestNote} bytes`), operatorFault);
    }
    const wanted: unknown = text ? (JSON.parse(text) as { value: unknown }).value : undefined;
    const write = async (known: KubeObject): Promise<KubeObject> => {
      const recalled = this.#valueIn(known, name);
      if (deepEqual(recalled, wanted)) return known;
      const base = this.#trimmed ? known : newestOf(access.primary, known);
      const written = await writer.patch(spec.primary!, base, (current) => {
        const stored = this.#valueIn(current, name);
        if (deepEqual(stored, wanted)) return undefined;
        // A dry run stores none of its own notes.
        if (!deepEqual(stored, recalled) && !state.env.operator.dryRun)
          state.readSet.refute(`the note "${name}" has changed`);
        return { metadata: { annotations: { [noteAnnotation(name)]: text } } };
      });
      return this.#same(known, written);
    };
    const before = this.#object;
    const written = before.then(write);
    this.#object = written.catch(() => before);
    this.#object.catch(() => {});
    await written;
  }

  #same(known: KubeObject, now: KubeObject | undefined): KubeObject {
    if (now?.metadata.uid === known.metadata.uid) return now;
    return this.#deps.state.readSet.refute(`its ${known.kind} has gone`);
  }

  /** An annotation that is no note counts as none. */
  #valueIn({ metadata }: KubeObject, name: string): unknown {
    try {
      const note: unknown = JSON.parse(metadata.annotations?.[noteAnnotation(name)] ?? "null");
      return isFields(note) && note.of === this.#subject ? note.value : undefined;
    } catch {
      return undefined;
    }
  }
}
