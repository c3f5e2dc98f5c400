import { randomUUID } from "node:crypto";
import type { KubeObject, Logger, ObjectKey } from "@keelson/api";
import { Redactor } from "@keelson/manager";
import type { Undo } from "../triggers/dependencies.ts";
import { decodeKey } from "../types/keys.ts";
import { Progress } from "./progress.ts";
import { ReadSet } from "./read-set.ts";
import type { Services, Wake } from "../services.ts";
import type { StatusDraft } from "../status/draft.ts";

const mostNotes = 50;

/** What is known of a key as its run begins. */
export interface Attempt {
  readonly failures: number;
  /** Whether it is part of the backlog of start-up or resync. */
  readonly backlog: boolean;
}

/** The state of one run of one key. */
export class Run {
  readonly services: Services;
  /** The key as the queue holds it. */
  readonly id: string;
  readonly key: ObjectKey;
  readonly log: Logger;
  /** Knows the Secrets that the run has handled. `log` passes through it, and so must any other text that is published. */
  readonly redactor: Redactor;
  /** Takes back the dependencies that this run has found. */
  readonly undos: Undo[] = [];
  readonly reads: string[] = [];
  readonly writes: string[] = [];
  readonly progress: Progress = new Progress();
  /** Changes during the run. Only at its end is it known which of them were its own writes. */
  readonly heard: Wake[] = [];
  /** The objects that the run has made, and those that its function has deleted. */
  readonly created: KubeObject[] = [];
  readonly deleted: KubeObject[] = [];
  /** What the run's writes rest on. */
  readSet: ReadSet = new ReadSet();
  /** Set while a controller that reports works on an object. */
  status: StatusDraft | undefined;
  requeueAfter: number | undefined;
  /** Set while the user's function runs. Otherwise the client's own signal is enough. */
  callSignal: AbortSignal | undefined;
  #abort: AbortController | undefined;

  constructor(services: Services, id: string) {
    const { plan, context } = services;
    this.services = services;
    this.id = id;
    this.key = decodeKey(id);
    this.log = context.log.child({
      controller: context.name,
      controllerGroup: plan.primary?.group,
      controllerKind: plan.primary?.kind,
      ...this.key,
      reconcileID: randomUUID(),
    });
    this.redactor = new Redactor(this.log, [this.key.namespace, this.key.name]);
  }

  get signal(): AbortSignal {
    return (this.#abort ??= new AbortController()).signal;
  }

  abort(reason: unknown): void {
    (this.#abort ??= new AbortController()).abort(reason);
  }

  note(list: "reads" | "writes", what: string): void {
    const notes = this[list];
    if (notes.length < mostNotes) notes.push(what);
    else notes[mostNotes] = "and more";
  }

  /** Asks for another run after `ms`, unless an earlier one has been asked for. */
  requeueWithin(ms: number): void {
    this.requeueAfter = Math.min(this.requeueAfter ?? Infinity, ms);
  }

  /** A function that runs this key again. It holds nothing of the run, so a dependency may keep it. */
  waker(cause: string): () => void {
    return wakerOf(this.services, this.id, cause);
  }
}

function wakerOf(services: Services, id: string, cause: string): () => void {
  return () => services.wake(id, { cause, priority: "fresh" });
}
