// The contracts between a manager and what it runs. A runnable runs while all of its gates are open, and declares what
// it needs as plain data. An execution is one call of its `run`, with a context that stops working when it ends.
import type {
  Counter,
  CounterConfiguration,
  Gauge,
  GaugeConfiguration,
  Histogram,
  HistogramConfiguration,
  Registry,
} from "prom-client";
import type { Clock, Declarations, Kind, KubeObject, Logger, Permission, Placement, ObjectKey } from "@keelson/api";
import type { Cache, Reader } from "@keelson/cache";
import type { Client } from "@keelson/client";
import type { ObjectView } from "./objects.ts";
import type { Tracer } from "./tracer.ts";
import type { StepInterceptor } from "./step.ts";

/** What a runnable may know of its operator, with or without a cluster. */
export interface OperatorInfo extends Placement {
  /** The operator's name. */
  readonly name: string;
  /** Which of several installs it is. It then names the objects that are its own, in place of `name`. */
  readonly installName?: string;
  /** Whether it runs under `--dry-run`, and so must change nothing. */
  readonly dryRun: boolean;
  /** The kinds whose CRDs its manifests install. */
  readonly installs?: readonly Kind[];
  /** Set if it serves the namespaces whose labels match. `context.cache.namespaces` has those. */
  readonly watchNamespaceSelector?: string;
  /** The shard's selector, if the operator is one. */
  readonly watchLabelSelector?: string;
  /** The value of `--webhook-port`. */
  readonly webhookPort: number;
  /** The value of `--webhook-cert-path`. */
  readonly webhookCertPath?: string;
  /** The value of `--webhook-cert-name`. */
  readonly webhookCertName?: string;
  /** The value of `--webhook-cert-key`. */
  readonly webhookCertKey?: string;
}

/** A health check. It fails by throwing, or by not settling in time. */
export type Check = (signal: AbortSignal) => void | Promise<void>;

/**
 * A named condition that opens and closes. A runnable runs while all of its gates are open.
 *
 * @example
 * ```ts
 * const ready: Gate = crdsServed(["certificates.cert-manager.io"]);
 * manager.add(issuers, { when: [ready] });
 * ```
 */
export interface Gate {
  /** What logs and `keelson explain` call it. */
  readonly name: string;
  /** Whether the runnables behind it may run. */
  readonly isOpen: boolean;
  /** Why it is closed. Empty while it is open. */
  readonly reason: string;
  /** The runnable that opens it. A manager adds that one if need be, and stops it after those behind the gate. */
  readonly keeper?: Runnable;
  /** Calls `listener` at each change of state or reason. Returns a function that unsubscribes. */
  subscribe(listener: () => void): () => void;
}

/** How a manager runs something. A runnable carries these, and `add` can add to them. */
export interface RunOptions {
  /** Whether it runs only on the leader. True unless it says otherwise. */
  readonly leader?: boolean;
  /**
   * Under `--active-active`, whether every replica runs this controller on a share of the objects. If false, the leader
   * runs it on all of them. It is true by default, unless the controller has `workers: 1`, a source of your own, or a
   * gate that may open only on the leader.
   */
  readonly spread?: boolean;
  /** Further gates to wait for. */
  readonly when?: readonly Gate[];
  /** Start it again with backoff when it throws, instead of stopping the manager. */
  readonly restart?: boolean;
  /** What it may do with `context.client`, beyond what it declares. */
  readonly permissions?: readonly Permission[];
}

/**
 * A long-lived task that a manager starts and stops, such as a controller. It may be run many times, and by several
 * managers, so its state belongs inside `run`.
 *
 * @example
 * ```ts
 * const census: Runnable = {
 *   name: "census",
 *   declare: () => ({ reads: [{ kind: ConfigMap }] }),
 *   async run({ reader, log }) {
 *     log.info(`${(await reader.list(ConfigMap)).length} ConfigMaps`);
 *   },
 * };
 * ```
 */
export interface Runnable extends RunOptions {
  /** What logs, metrics and `--controllers` call it. */
  readonly name: string;
  /**
   * Does the work until `context.signal` is aborted, and settles only once the work has stopped. Returning early is
   * fine; throwing stops the manager.
   */
  run(context: RunContext): Promise<void>;
  /** What it needs from the cluster. Called after set-up has finished, or when it is added to a running manager. */
  declare?(operator: OperatorInfo): Declarations;
  /**
   * Set it for a server behind a Service. At shutdown it then goes on serving until the Service has stopped sending to
   * it.
   */
  readonly linger?: boolean;
  /**
   * For a runnable that looks something up for others, as `crdsServed` does: a gate that opens once it has the answer.
   * Until then no leader-only runnable starts, except those that have a `known` gate themselves.
   */
  readonly known?: Gate;
  /** Flags of its own, by name without the dashes. Their values are in `context.flags`. */
  readonly flags?: Readonly<Record<string, { readonly description: string; readonly default?: string }>>;
  /** Named liveness checks, which count whether or not it is running. */
  readonly healthz?: Readonly<Record<string, Check>>;
  /** Named readiness checks, which count whether or not it is running. */
  readonly readyz?: Readonly<Record<string, Check>>;
}

/** One manager's metrics. Asking twice for a name gives the same metric. */
export interface Metrics {
  /** The prom-client registry that `/metrics` serves. */
  readonly registry: Registry;
  /** Gives a metric that only rises, such as a count of requests. */
  counter<Label extends string>(options: Omit<CounterConfiguration<Label>, "registers">): Counter<Label>;
  /** Gives a metric that rises and falls, such as the length of a queue. */
  gauge<Label extends string>(options: Omit<GaugeConfiguration<Label>, "registers">): Gauge<Label>;
  /** Gives a metric that counts values in buckets, such as durations. */
  histogram<Label extends string>(options: Omit<HistogramConfiguration<Label>, "registers">): Histogram<Label>;
  /** Calls `refresh` before each scrape, which waits up to 2 s for a promise. Returns a function that ends it. */
  onScrape(refresh: () => unknown): () => void;
}

/** Records Kubernetes Events. It never throws and never waits. */
export interface EventRecorder {
  /** Records an Event of type `Normal` about an object. `reason` is one CamelCase word. */
  normal(regarding: KubeObject, reason: string, message: string): void;
  /** Records an Event of type `Warning` about an object. `reason` is one CamelCase word. */
  warning(regarding: KubeObject, reason: string, message: string): void;
}

/** The object that `keelson explain` asks about. `kind` is as the user typed it: a kind or plural, in any case. */
export interface Subject {
  /** The kind or its plural. */
  readonly kind: string;
  /** The object's namespace. */
  readonly namespace?: string;
  /** The object's name. */
  readonly name: string;
}

/** A view into a running runnable. */
export interface Inspector {
  /**
   * Gives what `keelson explain` shows: a summary, or what it knows of `subject`, if anything. It must be plain JSON,
   * and hold no object's contents.
   */
  inspect(subject?: Subject): unknown;
  /** @internal The objects that it serves, which the live page lists. */
  readonly objects?: ObjectView;
  /** Whether it has work under way or ready to start. Work that waits for a timer does not count. */
  busy?(): boolean;
  /** Why it cannot work until the process is restarted, if that is so. `/healthz` then fails. */
  stuck?(): string | undefined;
}

/** The options of `add`. */
export interface AddOptions extends RunOptions {
  /** The runnable's name, in place of its own or its function's. */
  readonly name?: string;
  /**
   * After start: if its name is taken it is shown as `QUALIFIER/NAME`, and not refused. Its field manager stays.
   * @internal
   */
  readonly qualifier?: string;
  /** Is called, in place of stopping the manager, when it or something in it throws and has no `restart`. */
  readonly onFailure?: (error: unknown) => void;
}

/** What a runnable does as keys come and go. A key is `namespace/name`. */
export interface KeyWorker {
  /** Resolves once all that it reads holds everything written before this call. */
  catchUp(signal: AbortSignal): Promise<void>;
  /** Keys have come. Of those that it has now, `isNew` gives which. */
  onGained(isNew: (key: string) => boolean): void;
  /** Keys have gone, and no work on them may begin. */
  onLost(): void;
  /** The keys that something is at work on. No other replica has them meanwhile. */
  busyKeys(): Iterable<string>;
}

/** One runnable's share of the keys. */
export interface KeyShare {
  has(key: string): boolean;
  /**
   * A gate that is open on one replica at a time. Release it once what waited for it has stopped. Gates whose `owner`s
   * have one name, in different namespaces, are open side by side.
   */
  exclusive(this: void, name: string, owner?: ObjectKey): Gate & { release(): void };
  /** Ends it, once the worker is at work on nothing. */
  release(): void;
}

/** The part of a manager that a runnable may use. */
export interface ManagerHandle {
  /**
   * Adds a runnable. Once the manager has started, it may use only rights that were declared before. One that another
   * runnable adds is removed when that one is told to stop. It is not removed just because that one has returned.
   */
  add(runnable: Runnable | ((context: RunContext) => Promise<void>), options?: AddOptions): Runnable;
  /** Removes a runnable, and resolves once it has stopped. */
  remove(runnable: Runnable): Promise<void>;
  /** Begins an orderly, successful stop. Inside a child manager it stops only that one. */
  stop(reason: string): void;
}

/** Which other cluster to use. */
export interface ClusterOptions {
  /** The path of a kubeconfig. */
  readonly kubeconfig?: string;
  /** The kubeconfig's context to use. By default it is the current one. */
  readonly context?: string;
}

/** Another cluster. Declarations say nothing about it, so only its own RBAC limits what is done there. */
export interface Cluster {
  /** Sends requests to that cluster. */
  readonly client: Client;
  /** Watches objects of that cluster. */
  readonly cache: Cache;
}

/** The Lease that this replica competes for, beside those of the operator's other shards. */
export interface Election {
  readonly namespace: string;
  readonly lease: string;
  /** Whether another Lease of that namespace has a holder that may still be at work. A no is never from a cache. */
  isHeld(lease: string, signal: AbortSignal): Promise<boolean>;
}

/**
 * What a runnable's `run` gets. It works until that call ends, and what it holds of the cache is then released.
 *
 * @example
 * ```ts
 * async function announce({ client, operator }: RunContext): Promise<void> {
 *   const metadata = { namespace: operator.namespace, name: "info" };
 *   await client.apply(ConfigMap, { metadata, data: { version: "1" } });
 * }
 * manager.add(announce, { permissions: [{ kind: ConfigMap, verbs: ["create", "patch"], namespace: ownNamespace }] });
 * ```
 */
export interface RunContext {
  /** Aborted when it should stop taking work. */
  readonly signal: AbortSignal;
  /** Aborted when work under way must end too: after the drain timeout, or at once when the lease is lost. */
  readonly forceSignal: AbortSignal;
  /** Its name, after those of the child managers that hold it, joined by `/`. Unique in the process's manager. */
  readonly name: string;
  /** The operator's name, namespace and settings. */
  readonly operator: OperatorInfo;
  /**
   * Sends requests to the API server, and refuses any that was not declared. For a leader-only runnable it also refuses
   * writes once another replica may have taken over.
   */
  readonly client: Client;
  /** Starts watches, and refuses any that was not declared or permitted. */
  readonly cache: Cache;
  /** Reads the kinds that it declared. */
  readonly reader: Omit<Reader, "release">;
  /** A logger whose lines name the runnable. */
  readonly log: Logger;
  /** The operator's metrics, to which you can add your own. */
  readonly metrics: Metrics;
  /** Records Kubernetes Events, which `kubectl describe` shows. */
  readonly events: EventRecorder;
  /** The time. Use it in place of `Date.now()` and timers, so that a test can advance it. */
  readonly clock: Clock;
  /** The values of the flags that runnables declare, by name without the dashes. */
  readonly flags: Readonly<Record<string, string | undefined>>;
  /** Adds and removes runnables, or stops the manager. */
  readonly manager: ManagerHandle & {
    /** @internal Whether the operator has a runnable of this name, even one that is switched off or only permitted. */
    has(name: string): boolean;
  };
  /** @internal Absent without leader election. */
  readonly election?: Election;
  /** Connects to another cluster until this call of `run` ends. Writes there obey the lease and `--dry-run` too. */
  connect(options: ClusterOptions): Promise<Cluster>;
  /** Shows what the runnable is doing to `keelson explain` and to the test harness, until this call of `run` ends. */
  expose(inspector: Inspector): void;
  /** Calls `work` so that an unhandled rejection or exception that comes from it is logged to `log`. */
  attribute<T>(log: Logger, work: () => T): T;
  /**
   * Throws if the client would refuse a write, as when another replica may have taken over. Call it just before you
   * change something outside Kubernetes.
   */
  checkFence(): void;
  /** @internal Present if it is spread over the replicas. It must then work only on the keys of its share. */
  readonly shareKeys?: (worker: KeyWorker) => KeyShare;
  /** @internal Set only by test tools. */
  readonly interceptStep?: StepInterceptor;
  /** @internal Absent while tracing is off. */
  readonly tracer?: Tracer;
}
