// What one reconcile has read, asked for and is waiting in. It holds no client and no cache.
// How it ended, by returning or by throwing, becomes its result here.
import { randomUUID } from "node:crypto";
import { resolveNamespace } from "@keelson/api";
import type { Kind, KubeObject, Logger, ObjectKey } from "@keelson/api";
import { isApiError } from "@keelson/client";
import { messageOf, Redactor } from "@keelson/manager";
import type { ReconcileObserver } from "../observe/observer.ts";
import type { WatchSpec, WriteDeclaration } from "../spec/spec.ts";
import type { ReconcileEnv } from "../types/env.ts";
import { decodeKey } from "../types/keys.ts";
import { StaleReadError, WaitingError } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import type { ReconcileResult } from "../types/report.ts";
import type { Enqueue, Priority, ReconcileRequest, Unsubscribe } from "../types/triggers.ts";
import { Progress } from "./progress.ts";
import { ReadSet } from "./read-set.ts";

/** Conflicts are the ordinary price of a cache, and are reported only when they keep coming. */
const quietRetries = 5;

/** A read that is refuted again and again waits for a watch that lags. By default these take about a minute. */
const quietRestarts = 13;

/** A logger for one reconcile alone, with controller-runtime's fields. */
export function reconcileLogger({ log, name }: ReconcileEnv, kind: Kind | undefined, id: string): Logger {
  const controller = { controller: name, controllerGroup: kind?.group, controllerKind: kind?.kind };
  return log.child({ ...controller, ...decodeKey(id), reconcileID: randomUUID() });
}

type Given = "failures" | "env" | "log" | "observer";

/** The state of one reconcile of one key. */
export class ReconcileState {
  /** The key as the queue holds it. */
  readonly id: string;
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
  readonly #enqueue: Enqueue;
  #abort: AbortController | undefined;

  constructor(request: ReconcileRequest, options: Pick<ReconcileState, Given> & { readonly enqueue: Enqueue }) {
    this.id = request.key;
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

  /** Asks for another reconcile after `ms`, unless an earlier one has been asked for. */
  requeueWithin(ms: number): void {
    this.requeueAfter = Math.min(this.requeueAfter ?? Infinity, ms);
  }

  /** A function that enqueues this key. It holds nothing of this state, so a dependency may keep it. */
  enqueuer(cause: string): () => void {
    return this.#enqueue.bind(undefined, this.id, { cause, priority: "normal" });
  }

  /** Where a kind is looked for when no namespace is given: where all its declarations point, else beside the key. */
  defaultNamespace(kind: Kind, declarations: readonly (WatchSpec | WriteDeclaration)[]): string | undefined {
    if (kind.scope === "Cluster") return undefined;
    const [named, ...others] = declarations.map((each) => ("read" in each ? each.read : each).namespace);
    if (named === undefined || others.some((each) => each !== named)) return this.key.namespace;
    return resolveNamespace(named, this.env.operator);
  }
}

/** The result of a reconcile that returned. */
export function resultOf({ redactor }: ReconcileState, outcome: Outcome | undefined): ReconcileResult {
  return outcome ? { ...outcome, message: redactor.redact(outcome.message) } : { result: "done" };
}

/** The result of a reconcile that threw. A real failure is logged, and recorded as an Event on `object`. */
export function reportFailure(state: ReconcileState, object: KubeObject | undefined, error: unknown): ReconcileResult {
  const { env, log, failures } = state;
  if (error instanceof WaitingError) return resultOf(state, error.outcome);
  const message = state.redactor.redact(messageOf(error));
  const conflict = isApiError(error, "Conflict") || isApiError(error, "AlreadyExists");
  const quiet = error instanceof StaleReadError ? failures < quietRestarts : conflict && failures < quietRetries;
  if (env.forceSignal.aborted || state.readSet.mustRestart || quiet) {
    log.debug({ err: error }, "The run was cut short");
    return { result: "retry", message };
  }
  if (error instanceof TypeError || error instanceof ReferenceError) state.observer.count("panics");
  log.error({ err: error }, "The reconcile failed");
  if (object) env.events.warning(object, "ReconcileError", message);
  return { result: "failed", reason: "ReconcileError", message };
}
