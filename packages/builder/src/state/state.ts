// What one reconcile has read, asked for and is waiting in. It holds no client and no cache.
import { resolveNamespace } from "@keelson/api";
import type { Kind, Logger, ObjectKey } from "@keelson/api";
import { Redactor } from "@keelson/manager";
import type { ReconcileObserver } from "../observe/observer.ts";
import type { WatchSpec, WriteDeclaration } from "../spec/spec.ts";
import type { ReconcileEnv } from "../types/env.ts";
import { decodeKey } from "../types/keys.ts";
import type { Enqueue, Priority, ReconcileRequest, Unsubscribe } from "../types/triggers.ts";
import { Progress } from "./progress.ts";
import { ReadSet } from "./read-set.ts";

/** A logger for one reconcile alone, with controller-runtime's fields. */
export function reconcileLogger({ log, name }: ReconcileEnv, kind: Kind | undefined, key: string, id: string): Logger {
  const controller = { controller: name, controllerGroup: kind?.group, controllerKind: kind?.kind };
  return log.child({ ...controller, ...decodeKey(key), reconcileID: id });
}

type Given = "id" | "failures" | "env" | "log" | "observer";

/** The state of one reconcile of one key. */
export class ReconcileState {
  /** The `reconcileID` of its log lines. */
  readonly id: string;
  /** The key as the queue holds it. */
  readonly queueKey: string;
  readonly key: ObjectKey;
  readonly priority: Priority;
  /** How many reconciles of the key in a row have failed before this one. */
  readonly failures: number;
  readonly env: ReconcileEnv;
  readonly log: Logger;
  readonly observer: ReconcileObserver;
  /** Knows the Secrets that were handled. `log` passes through it, and so must any other text that is published. */
  readonly redactor: Redactor;
  /** The dependencies found so far. At the end they replace those of the key's last reconcile. */
  readonly subscriptions: Unsubscribe[] = [];
  readonly progress: Progress = new Progress();
  /** What the writes rest on. */
  readSet: ReadSet = new ReadSet();
  requeueAfter: number | undefined;
  /** Set while the user's function runs. Otherwise the client's own signal is enough. */
  callSignal: AbortSignal | undefined;
  /** The name of the step that threw each error. */
  failedSteps: Map<unknown, string> | undefined;
  #summaries: Map<string, string> | undefined;
  readonly #enqueue: Enqueue;
  #abort: AbortController | undefined;

  constructor(request: ReconcileRequest, options: Pick<ReconcileState, Given> & { readonly enqueue: Enqueue }) {
    this.id = options.id;
    this.queueKey = request.key;
    this.key = decodeKey(request.key);
    this.priority = request.priority;
    this.failures = options.failures;
    this.env = options.env;
    this.log = options.log;
    this.observer = options.observer;
    this.redactor = new Redactor(this.log, [this.key.namespace, this.key.name]);
    this.#enqueue = options.enqueue;
  }

  get signal(): AbortSignal {
    return (this.#abort ??= new AbortController()).signal;
  }

  abort(reason: unknown): void {
    (this.#abort ??= new AbortController()).abort(reason);
  }

  /** Has conditions and Events say `summary` in place of a message that is for the developer. */
  summarize(message: string, summary: string): void {
    (this.#summaries ??= new Map()).set(this.redactor.redact(message.trim()), this.redactor.redact(summary));
  }

  /** A redacted text as a tenant is to read it. The log and `keelson explain` keep the whole. */
  forTenant(text: string): string {
    let told = text;
    for (const [message, summary] of this.#summaries ?? []) told = told.replaceAll(message, () => summary);
    return told;
  }

  /** Asks for another reconcile after `ms`, unless an earlier one has been asked for. */
  requeueWithin(ms: number): void {
    this.requeueAfter = Math.min(this.requeueAfter ?? Infinity, ms);
  }

  /** A function that enqueues this key. It holds nothing of this state, so a dependency may keep it. */
  enqueuer(cause: string): () => void {
    return this.#enqueue.bind(undefined, this.queueKey, { cause, priority: "normal" });
  }

  /** Where a kind is looked for when no namespace is given: where all its declarations point, else beside the key. */
  defaultNamespace(kind: Kind, declarations: readonly (WatchSpec | WriteDeclaration)[]): string | undefined {
    if (kind.scope === "Cluster") return undefined;
    const [named, ...others] = declarations.map((each) => ("read" in each ? each.read : each).namespace);
    if (named === undefined || others.some((each) => each !== named)) return this.key.namespace;
    return resolveNamespace(named, this.env.operator);
  }
}
