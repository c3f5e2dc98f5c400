import type { Span, Tracer } from "@keelson/manager";
import { decodeKey } from "../types/keys.ts";
import type { ReconcileRequest, Trigger } from "../types/triggers.ts";
import { lruMap } from "../util/lru.ts";

const keysRemembered = 20_000;
const mostCauses = 16;

/** Starts the spans of one controller's reconciles and steps. It exists only while tracing is on. */
export class ReconcileTraces {
  readonly #tracer: Tracer;
  readonly #controller: string;
  /** By key, the writes that have enqueued it since its last reconcile began. */
  readonly #causes = lruMap<string[]>(keysRemembered);
  /** The key whose reconcile made each write. Its event does not enqueue that key, and so is no cause. */
  readonly #writers = lruMap<string>(keysRemembered);

  constructor(tracer: Tracer, controller: string) {
    this.#tracer = tracer;
    this.#controller = controller;
  }

  enqueued(key: string, { writeId }: Trigger): void {
    if (writeId === undefined) return;
    this.#causes.set(key, [...(this.#causes.get(key) ?? []).slice(1 - mostCauses), writeId]);
  }

  start({ key, cause }: ReconcileRequest, id: string): Span {
    const causes = this.#causes.get(key)?.filter((writeId) => this.#writers.peek(writeId) !== key);
    this.#causes.delete(key);
    const { namespace, name } = decodeKey(key);
    const attributes = {
      "keelson.controller": this.#controller,
      "k8s.namespace.name": namespace,
      "keelson.object.name": name,
      "keelson.cause": cause,
      "keelson.reconcile.id": id,
    };
    const span = this.#tracer.root(`reconcile ${this.#controller}`, attributes, causes);
    const wrote = (writeId: string): void => {
      this.#writers.set(writeId, key);
      span.wrote(writeId);
    };
    return { ...span, wrote };
  }

  step(name: string, reads: boolean): Span {
    return this.#tracer.child(`step ${name}`, { "keelson.step.reads": reads });
  }
}
