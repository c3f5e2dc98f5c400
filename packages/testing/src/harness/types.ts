import type { Duration, InputOf, Kind, KubeObject, MergePatch, ObjectKey, ObjectOf, Verb } from "@keelson/api";
import type { Event } from "@keelson/api/kinds";
import type { Client, ListOptions, WriteOptions } from "@keelson/client";
import type { FaultProxy, SharedControlPlane } from "@keelson/controlplane";
import type { Manager, ManagerOptions, Operator } from "@keelson/manager";
import type { TestClock } from "./clock.ts";
import type { Installable } from "../install/crds.ts";
import type { WaitOptions } from "../cluster/poll.ts";

/** What one process of the operator is started with. */
export interface LaunchOptions {
  /** Its flags. They win over the harness's choices. */
  readonly args?: readonly string[];
  /** The variables that it reads settings from. None by default. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** The content of its configuration file. */
  readonly config?: object;
  /** Manager options, which win over everything. */
  readonly options?: Partial<ManagerOptions>;
}

/** Options of `startOperator`. */
export interface HarnessOptions extends LaunchOptions {
  /** The namespace of the test and the operator. A fresh one by default. */
  readonly namespace?: string;
  /**
   * Gives the operator a namespace of its own, as in production. By default it has one if the test's is fresh and its
   * controllers read a kind both in `ownNamespace` and elsewhere.
   */
  readonly operatorNamespace?: string;
  /** Watch every namespace, as a deployed operator does. It then also sees the objects of tests that run beside it. */
  readonly clusterWide?: boolean;
  /** CRDs and objects to install first. Each takes the place of a generated one of the same kind and name. */
  readonly install?: readonly Installable[];
  /** Runs once all is installed, before the operator starts and its webhooks are called. */
  before?(this: void, harness: Harness): unknown;
  /**
   * The time at which `clock` starts. It is the real time by default. The API server's timestamps, such as
   * `creationTimestamp`, stay real.
   */
  readonly now?: Date;
  /** False leaves the operator for `operator.start()`. */
  readonly start?: boolean;
  /** Connects the operator through a fault proxy, which is then `harness.proxy`. */
  readonly proxy?: boolean;
  /** Marks every Pod ready where the operator watches. `settled()` then also waits for Deployments to roll out. */
  readonly kubelet?: boolean;
  /**
   * Makes Kubernetes' garbage collector learn of the test's CRDs at the start. Otherwise it does so only once
   * `eventually` waits for it.
   */
  readonly garbageCollection?: boolean;
  /**
   * The operator issues its own certificates, in place of one from the harness. That is slower, and its webhook
   * configurations keep their real names, so only one such test of an operator can run at a time.
   */
  readonly ownCertificates?: boolean;
  /** The default of `eventually` and `settled`: 30 s. */
  readonly timeout?: Duration;
  /** The control plane to run on. The shared one by default. */
  readonly controlPlane?: SharedControlPlane;
}

/** Options of `restore`. */
export interface RestoreOptions {
  /** These kinds go first, in this order. The rest follow as by default: Namespaces first, custom objects last. */
  readonly order?: readonly Kind[];
}

/** Options of `upgrade`. */
export interface UpgradeOptions extends WaitOptions {
  /** Called again and again, one call at a time, until the upgrade has ended. If it throws, the upgrade fails. */
  traffic?(this: void): unknown;
}

/** One write by the operator that changed something, or may have. */
export interface Write {
  /** What it did. An apply is a `patch`. */
  readonly verb: Verb;
  /** The kind's name, such as `Deployment`. */
  readonly kind: string;
  /** The object's namespace. */
  readonly namespace?: string;
  /** The object's name. */
  readonly name?: string;
  /** The subresource that was written, such as `status`. */
  readonly subresource?: string;
  /** What was stored, unless the object is gone or the reply was lost. */
  readonly object?: KubeObject;
}

/** One line of the operator's log. */
export interface LogEntry {
  /** The line's level, such as `info`. */
  readonly level: string;
  /** When it was logged. */
  readonly time: string;
  /** Its message. The fields that were logged stand beside it. */
  readonly msg?: string;
  readonly [field: string]: unknown;
}

/** One replica of the operator. It runs in the test's process, and each start runs `setup` anew. */
export interface Replica {
  /** `stopped` also when it stopped cleanly by itself. */
  readonly state: "running" | "stopped" | "failed";
  /** The manager of its latest start. */
  readonly manager: Manager;
  /** Settles when its latest start ends, for whatever reason. Rejects with the error if it failed. */
  readonly exited: Promise<void>;
  /** Where `/healthz` and `/readyz` are: `http://127.0.0.1:PORT`. */
  readonly probeUrl: string;
  /** Its metrics, as Prometheus would scrape them. */
  metrics(): Promise<string>;
  /**
   * Resolves once it serves its webhooks and has done the work that was waiting, or has stopped cleanly by itself.
   * Rejects if it fails first. Each option that is given takes the place of the test's, for this start.
   */
  start(options?: LaunchOptions): Promise<void>;
  /** Stops it in order, as SIGTERM does. */
  stop(): Promise<void>;
  /** `stop`, then `start`. */
  restart(options?: LaunchOptions): Promise<void>;
}

/** An object's name in the test's namespace, or its whole key. */
export type Name = string | ObjectKey;

/** Refuses a check that may give `undefined` for "not yet", since that passes. */
type Definite<T> = [T] extends [void]
  ? unknown
  : undefined extends T
    ? { readonly "return a boolean or throw, since undefined counts as success": never }
    : unknown;

/** A running operator, and what a test needs around it. */
export interface Harness extends AsyncDisposable {
  /** An administrator's client. What it creates is removed by `stop`. */
  readonly client: Client;
  /** The test's namespace. */
  readonly namespace: string;
  /** What `ownNamespace` stands for. */
  readonly operatorNamespace: string;
  /** The control plane that the test runs on. */
  readonly controlPlane: SharedControlPlane;
  /** The first replica. */
  readonly operator: Replica;
  /** Drives `requeueAfter`, backoff and periodic runnables, but not leases or watches. */
  readonly clock: TestClock;
  /** Every replica's writes so far, oldest first, less Events, the leader's Lease and the operator's own CRDs. */
  readonly writes: readonly Write[];
  /** Every replica's log so far, oldest first. */
  readonly logs: readonly LogEntry[];
  /** Injects faults between the operator and the API server. It needs the option `proxy`. */
  readonly proxy: FaultProxy;

  /** The key of this name in the test's namespace. */
  key(name: string): Required<ObjectKey>;
  /**
   * Creates an object, by default in the test's namespace.
   *
   * @example
   * ```ts
   * await t.create(ConfigMap, { metadata: { name: "pages" }, data: { "index.html": "Hello" } });
   * ```
   */
  create<K extends Kind>(kind: K, object: InputOf<K>): Promise<ObjectOf<K>>;
  /**
   * Reads an object, and throws if it does not exist.
   *
   * @example
   * ```ts
   * const { data } = await t.get(ConfigMap, "pages");
   * ```
   */
  get<K extends Kind>(kind: K, name: Name): Promise<ObjectOf<K>>;
  /** Whether an object exists. */
  exists(kind: Kind, name: Name): Promise<boolean>;
  /**
   * Lists objects, by default in the test's namespace.
   *
   * @example
   * ```ts
   * const pods = await t.list(Pod, { labelSelector: "app=blog" });
   * ```
   */
  list<K extends Kind>(kind: K, options?: ListOptions): Promise<ObjectOf<K>[]>;
  /**
   * Sends a merge patch.
   *
   * @example
   * ```ts
   * await t.patch(Site, "blog", { spec: { image: "nginx:1.28" } });
   * ```
   */
  patch<K extends Kind>(
    kind: K,
    name: Name,
    patch: MergePatch<InputOf<K>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<K>>;
  /**
   * Asks for an object's deletion. Finalizers may keep it for a while.
   *
   * @example
   * ```ts
   * await t.delete(Site, "blog");
   * await t.eventually(async () => !(await t.exists(Site, "blog")));
   * ```
   */
  delete(kind: Kind, name: Name): Promise<void>;
  /** Installs CRDs and objects while the test runs. Unlike those of the option, CRDs that this creates go at `stop`. */
  install(...items: readonly Installable[]): Promise<void>;
  /**
   * The Events about one object, or all in the test's namespace, oldest first.
   *
   * @example
   * ```ts
   * const reasons = (await t.events(await t.get(Site, "blog"))).map(({ reason }) => reason);
   * ```
   */
  events(regarding?: KubeObject): Promise<Event[]>;

  /**
   * Calls `check` until it neither throws nor gives `false`, and gives its result. The error at the timeout shows the
   * objects that it last read through the harness, and the operator's recent reconciles and logs.
   *
   * @example
   * ```ts
   * await t.eventually(() => t.exists(Deployment, "blog"), { timeout: "10s" });
   * ```
   */
  eventually<T>(check: (() => T | Promise<T>) & Definite<T>, options?: WaitOptions): Promise<Exclude<T, false>>;
  /**
   * Resolves once every running replica has seen all that was written so far, and has nothing left to do but wait for
   * timers. It does not wait for Kubernetes' own controllers, such as the garbage collector.
   *
   * @example
   * ```ts
   * await t.patch(Site, "blog", { spec: { image: "nginx:1.28" } });
   * await t.settled();
   * ```
   */
  settled(options?: WaitOptions): Promise<void>;
  /**
   * Lets the operator settle, calls `action`, lets it settle again, and gives what it wrote since the call.
   *
   * @example
   * ```ts
   * assert.deepEqual(await t.writesDuring(() => t.operator.restart()), []);
   * ```
   */
  writesDuring(action: () => unknown): Promise<Write[]>;
  /**
   * What the test and the operator have created and still exists, as plain JSON, with the ReplicaSets and Pods that it
   * owns. What the options `install` and `before` made counts as the cluster, and is left out.
   */
  backup(): Promise<KubeObject[]>;
  /**
   * Acts out the loss of the cluster and its restore. It removes all that `backup` would now give, unseen by the
   * operator. Then it creates these objects as the backup tool Velero does: with new uids, and without owner
   * references, status or allotted addresses. A running operator starts afresh in the empty cluster and sees them
   * arrive. A stopped one stays so, and its webhooks are off until it starts.
   *
   * @example
   * ```ts
   * await t.restore(await t.backup(), { order: [Site] });
   * ```
   */
  restore(backup: readonly KubeObject[], options?: RestoreOptions): Promise<void>;
  /**
   * Starts a further replica. Start the test with `args: ["--leader-elect"]`, or both will work at once.
   *
   * @example
   * ```ts
   * await t.addReplica();
   * await t.operator.stop();
   * ```
   */
  addReplica(options?: LaunchOptions): Promise<Replica>;
  /**
   * Hands over to another definition of the operator as `keelson deploy` would, replica by replica, and resolves once
   * storage is migrated. A rollback is an upgrade to the earlier definition. Start the test with
   * `args: ["--leader-elect"]`, and with `clusterWide` if a kind's versions change. CRDs that it changes go at `stop`.
   *
   * @example
   * ```ts
   * await t.upgrade(operator, { traffic: () => t.patch(Site, "blog", { spec: { image: "nginx:1.28" } }) });
   * ```
   */
  upgrade<Config>(operator: Operator<Config>, options?: UpgradeOptions): Promise<void>;
  /** Stops every replica, and removes what the test and the operator created, but for the CRDs. */
  stop(): Promise<void>;
}
