import type { Duration, InputOf, Kind, MergePatch, ObjectKey, ObjectOf } from "@keelson/api";
import type { RunResult, StatusOf } from "@keelson/builder";
import type { Runnable } from "@keelson/manager";
import type { LogEntry, Name, Write } from "../harness/types.ts";

/** Any part of an object, its status and a Secret's `stringData` included. */
export type GivenObject<K extends Kind> = MergePatch<InputOf<K> | ObjectOf<K>>;

/** What `callReconcile` starts from. */
export interface ReconcileCall<K extends Kind = Kind, Others extends readonly Kind[] = readonly Kind[]> {
  /** The kind that the controller is for. Absent under `forKeys`. */
  readonly kind?: K;
  /** The object to reconcile, by default `default/test`. Its CRD's defaults are filled in. */
  readonly object?: NoInfer<GivenObject<K>>;
  /** Under `forKeys`, the key. By default the controller's first. */
  readonly key?: ObjectKey;
  /** What else exists, each with its kind, by default in the object's namespace. */
  readonly objects?: { readonly [At in keyof Others]: readonly [Others[At], NoInfer<GivenObject<Others[At]>>] };
  /** Goes on from all that an earlier call left, also one of another controller. `object` and `objects` are then merged into what is there. */
  readonly after?: Pick<Reconciled, "outcome" | "writes">;
  /** The object has been deleted, so its finalizer is called. */
  readonly deleting?: boolean;
  /** By a step's name, a function to call in place of its own. Other steps are performed. */
  readonly steps?: Readonly<Record<string, () => unknown>>;
  /** The time on `ctx.clock`, which stands still. By default that of `after`, or else the real time. */
  readonly now?: Date;
  /** Is added to that time. */
  readonly advance?: Duration;
  /** The operator's name and its own namespace. Defaults: `operator` and `operator-system`. */
  readonly operator?: { readonly name?: string; readonly namespace?: string };
}

/** What one reconcile did. */
export interface Reconciled<K extends Kind = Kind> {
  /** How it ended. `skipped` if the controller has nothing to do with the object: it is not selected, or it is gone. */
  readonly outcome: RunResult | "skipped";
  /** Why it is not done, in one word. */
  readonly reason: string | undefined;
  /** Why it is not done, in a sentence. */
  readonly message: string | undefined;
  /** The object as it now is. Absent once it has gone, and under `forKeys`. */
  readonly object: ObjectOf<K> | undefined;
  /** The object's status as it now is. */
  readonly status: Readonly<Partial<StatusOf<K>>> | undefined;
  /** The writes that changed something, deletes included, oldest first. */
  readonly writes: readonly Write[];
  /** The objects that it deleted. */
  readonly deletes: readonly { readonly kind: string; readonly namespace?: string; readonly name: string }[];
  /** The Events that it recorded. */
  readonly events: readonly {
    readonly type: "Normal" | "Warning";
    readonly reason: string;
    readonly message: string;
  }[];
  /** The steps that it began, in that order. */
  readonly steps: readonly { readonly name: string; readonly reads: boolean; readonly result: "done" | "failed" }[];
  /** In how many milliseconds it asked for the next reconcile. Absent after a failure, which backs off instead. */
  readonly requeueAfter: number | undefined;
  /** What it gave to `ctx.keep`. None of these is started. */
  readonly kept: readonly Runnable[];
  /** The lines that it logged. */
  readonly logs: readonly LogEntry[];
  /** The object's children of a kind as they now are, ordered by namespace and name. */
  children<C extends Kind>(kind: C): ObjectOf<C>[];
  /** Any object as it now is, by default in the object's namespace. Throws if there is none. */
  get<C extends Kind>(kind: C, name: Name): ObjectOf<C>;
  /** What it and the calls before it put in `ctx.metrics`, as Prometheus would scrape it. */
  metrics(): Promise<string>;
}
