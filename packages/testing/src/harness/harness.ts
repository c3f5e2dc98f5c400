// The harness: one test's installation, replicas and waits. types.ts documents its public members.
//
// - The operator signs in as its own ServiceAccount, so what it has not declared fails here as it would in production.
// - `eventually` and `settled` have a timeout, whose error says what the operator has been doing.
// - `stop` turns the webhooks off first, and goes through every step of the clean-up even if one fails.
import { copyFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, isSameResource, parseDuration, resourceName, rolledOut } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { CoreEvent, CustomResourceDefinition, Deployment, Event, Lease } from "@keelson/api/kinds";
import type { Client, WriteReport } from "@keelson/client";
import type { FaultProxy, SharedControlPlane } from "@keelson/controlplane";
import type { Manager, Operator } from "@keelson/manager";
import { install } from "@keelson/manifests";
import { Backups } from "../backup/backups.ts";
import type { BackupItem } from "../backup/backups.ts";
import { isFinished, withoutAddresses } from "../backup/velero.ts";
import { OffsetClock } from "./clock.ts";
import { objectsOf } from "../install/crds.ts";
import type { Installable } from "../install/crds.ts";
import { describeObjects, describeOperator } from "./diagnosis.ts";
import { Installation } from "../install/installation.ts";
import { runKubelet } from "../cluster/kubelet.ts";
import { CreatedObjects } from "../cluster/created-objects.ts";
import { loadForTest, readsInBothNamespaces } from "./load.ts";
import type { LoadContext } from "./load.ts";
import { ObjectHelpers } from "./objects.ts";
import { openEnvironment } from "./environment.ts";
import type { TestEnvironment } from "./environment.ts";
import { defaultTimeout } from "../cluster/poll.ts";
import type { WaitOptions } from "../cluster/poll.ts";
import { LocalReplica } from "./replica.ts";
import type {
  Harness,
  HarnessOptions,
  LaunchOptions,
  LogEntry,
  Replica,
  RestoreOptions,
  UpgradeOptions,
  Write,
} from "./types.ts";
import { upgrade } from "./upgrade.ts";

/** `settled` waits for timers this near, which are retries after a conflict, but only so many times. */
const imminent = { ms: 50, times: 8 };
/** An `eventually` that has waited this long after a delete has the garbage collector learn of new CRDs. */
const collectAfter = 2000;
/**
 * A restore gives the operator this long to act on each kind. It is brief if a proxy may hold the watches back, and once
 * the operator has failed to settle.
 */
const restorePace = { patient: 10_000, brief: 2000 };

/**
 * Starts an operator on a real control plane, under its generated RBAC, with its webhooks live. By default it has a
 * fresh namespace and watches only that, so any number of tests can run at once.
 *
 * @example
 * ```ts
 * const t = await startOperator(operator);
 * try {
 *   await t.create(Site, { metadata: { name: "blog" }, spec: { image: "nginx:1.27" } });
 *   await t.settled();
 *   assert(await t.exists(Deployment, "blog"));
 * } finally {
 *   await t.stop();
 * }
 * ```
 */
export async function startOperator<Config>(
  operator: Operator<Config>,
  options: HarnessOptions = {},
): Promise<Harness> {
  const harness = new TestHarness(await openEnvironment(operator, options));
  try {
    await harness.prepare();
    if (options.start !== false) await harness.operator.start();
    return harness;
  } catch (error) {
    await harness.stop().catch(() => {});
    throw error;
  }
}

/** The `Harness`, with the further members that `explore` uses. */
export class TestHarness extends ObjectHelpers implements Harness {
  readonly controlPlane: SharedControlPlane;
  readonly operator: LocalReplica;
  readonly clock: OffsetClock;
  readonly writes: Write[] = [];
  readonly logs: LogEntry[] = [];
  readonly created: CreatedObjects = new CreatedObjects();
  operatorNamespace: string;
  #environment: TestEnvironment;
  #loadContext: LoadContext;
  readonly #replicas: LocalReplica[] = [];
  readonly #stopping = new AbortController();
  #installation: Installation | undefined;
  #backups: Backups | undefined;
  /** Whether an object of one of its CRDs has been deleted since the garbage collector was last told of them. */
  #uncollected = false;
  #kubelet: Promise<void> | undefined;
  #stopped: Promise<void> | undefined;

  constructor(environment: TestEnvironment, client: Client = environment.connections[0]) {
    super(client, environment.options.namespace ?? `test-${environment.suffix}`);
    const { directory } = (this.#environment = environment);
    this.clock = new OffsetClock(environment.options.now);
    const { namespace, clock, logs } = this;
    this.controlPlane = environment.plane;
    const operatorNamespace = (this.operatorNamespace = environment.options.operatorNamespace ?? namespace);
    this.#loadContext = {
      namespace,
      operatorNamespace,
      directory,
      kubeconfig: join(directory, "kubeconfig"),
      clock,
      logs,
    };
    this.operator = this.#newReplica();
    environment.connections[0].onWrite((report) => this.wrote(report));
  }

  get proxy(): FaultProxy {
    if (!this.#environment.proxy) throw new Error("There is no fault proxy. Pass { proxy: true } to startOperator.");
    return this.#environment.proxy;
  }

  get backups(): Backups {
    if (!this.#backups) throw new Error("There is no data to back up or restore until the option `before` has ended");
    return this.#backups;
  }

  /** Installs everything, and runs the `before` hook. */
  async prepare(): Promise<void> {
    const { operator, options, plane, connections, directory, proxy, suffix } = this.#environment;
    const [client, admin] = connections;
    const { namespace } = this;
    await writeFile(join(directory, "tls.crt"), plane.servingCertificate.cert);
    await writeFile(join(directory, "tls.key"), plane.servingCertificate.key, { mode: 0o600 });
    let description = (await loadForTest(operator, options, this.#loadContext)).describe();
    if ((options.namespace ?? options.operatorNamespace) === undefined && readsInBothNamespaces(description)) {
      this.#loadContext = { ...this.#loadContext, operatorNamespace: `${namespace}-system` };
      description = (await loadForTest(operator, options, this.#loadContext)).describe();
    }
    this.operatorNamespace = description.operator.namespace;
    const target = {
      plane,
      client,
      admin,
      namespace,
      suffix,
      ownCertificates: !!options.ownCertificates,
    };
    const installation = (this.#installation = new Installation(target, await objectsOf(options.install ?? [])));
    await installation.prepare(description);
    if (options.garbageCollection) await installation.collectGarbage();

    const written = await plane.writeKubeconfig({ serviceAccount: description.operator, url: proxy?.url });
    await copyFile(written, this.#loadContext.kubeconfig);
    await rm(written);
    if (options.kubelet) this.#kubelet = runKubelet(client, this.#stopping.signal, this.#watched);
    await options.before?.(this);
    this.#backups = new Backups(admin, this.created, installation);
  }

  /** Has the garbage collector know the CRDs. */
  collectGarbage(): Promise<void> {
    this.#uncollected = false;
    return this.#installation!.collectGarbage();
  }

  async backup(): Promise<KubeObject[]> {
    const { operator, connections } = this.#environment;
    await this.created.recover(connections[1], operator.name);
    return (await this.backups.read())
      .map(({ object }) => object)
      .filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  async restore(backup: readonly KubeObject[], { order = [] }: RestoreOptions = {}): Promise<void> {
    if (!Array.isArray(backup))
      throw new TypeError("restore needs a list of objects, such as `await t.backup()` gives");
    const rank = ({ kind }: BackupItem): number => [...order, kind].findIndex((each) => isSameResource(kind, each));
    const items = (await this.backups.itemsOf(backup))
      .filter(({ object }) => !isFinished(object))
      .map(({ kind, object }) => ({ kind, object: withoutAddresses(object) }))
      .toSorted((a, b) => rank(a) - rank(b));
    const running = await this.suspend();
    await this.backups.empty();
    await Promise.all(running.map((replica) => replica.start(replica.launchedWith)));
    let timeout = this.#environment.proxy ? restorePace.brief : restorePace.patient;
    const pause = (): Promise<void> => this.settled({ timeout }).catch(() => void (timeout = restorePace.brief));
    await this.backups.restore(items, running.length > 0 ? { pause } : {});
  }

  /** Stops the replicas, and turns their webhooks off until one starts. Gives those that were running. */
  async suspend(): Promise<LocalReplica[]> {
    const { operator, connections } = this.#environment;
    const running = this.#replicas.filter(({ state }) => state === "running");
    await this.#installation!.suspend();
    await Promise.all(running.map((replica) => replica.stop()));
    await this.created.recover(connections[1], operator.name);
    return running;
  }

  async install(...items: readonly Installable[]): Promise<void> {
    const fieldManager = `keelson-${this.#environment.suffix}`;
    await install(this.client, await objectsOf(items), { namespace: this.namespace, fieldManager });
  }

  async eventually<T>(check: () => T | Promise<T>, options?: WaitOptions): Promise<Exclude<T, false>> {
    const ms = this.#timeout(options);
    let deadline = performance.now() + ms;
    for (let pause = 5; ; pause = Math.min(pause * 1.5, 200)) {
      const read: KubeObject[] = [];
      let cause: unknown;
      try {
        const result = await this.recording(read, check);
        if (result !== false) return result as Exclude<T, false>;
      } catch (error) {
        cause = error;
      }
      if (performance.now() > deadline || this.#stopping.signal.aborted) {
        const last = cause === undefined ? `${String(check)} gave false` : messageOf(cause);
        throw this.explain(`Still not so after ${formatDuration(ms)}: ${last}${describeObjects(read)}`, cause);
      }
      const now = performance.now();
      if (this.#uncollected && ms - (deadline - now) > Math.min(collectAfter, ms / 2)) {
        await this.collectGarbage();
        deadline += performance.now() - now;
      }
      await sleep(pause);
    }
  }

  async settled(options?: WaitOptions): Promise<void> {
    const ms = this.#timeout(options);
    const signal = AbortSignal.any([AbortSignal.timeout(ms), this.#stopping.signal]);
    try {
      for (let waits = 0; ;) {
        await this.operator.recovery;
        const before = this.writes.length;
        const rolling = this.#kubelet !== undefined && (await this.#rolling());
        const running = this.#replicas.filter(({ state }) => state === "running");
        const still = await Promise.all(running.map((replica) => settle(replica, signal)));
        if (this.operator.recovery) continue;
        await Promise.all(this.#replicas.filter(({ state }) => state === "failed").map(({ exited }) => exited));
        const { untilNext } = this.clock;
        if (untilNext <= imminent.ms && waits++ < imminent.times) await sleep(Math.max(0, untilNext) + 1);
        else if (rolling) await sleep(20, undefined, { signal });
        else if (still.every(Boolean) && (this.writes.length === before || (running.length < 2 && !this.#kubelet)))
          return;
        signal.throwIfAborted();
      }
    } catch (error) {
      if (!signal.aborted) throw this.explain(`The operator failed: ${messageOf(error)}`, error);
      throw this.explain(`The operator has not settled after ${formatDuration(ms)}`);
    }
  }

  async writesDuring(action: () => unknown): Promise<Write[]> {
    await this.settled();
    const from = this.writes.length;
    await action();
    await this.settled();
    return this.writes.slice(from);
  }

  async addReplica(options?: LaunchOptions): Promise<Replica> {
    const replica = this.#newReplica();
    await replica.start(options);
    return replica;
  }

  async upgrade<Config>(operator: Operator<Config>, given: UpgradeOptions = {}): Promise<void> {
    const running = this.#replicas.filter(({ state }) => state === "running");
    const options = { ...this.#environment.options, ...running[0]?.launchedWith };
    const parts = {
      installation: this.#installation!,
      running,
      next: (await loadForTest(operator, options, this.#loadContext)).describe(),
      switchOver: () => void (this.#environment = { ...this.#environment, operator }),
      newReplica: () => this.#newReplica(),
      settled: () => this.settled(given),
    };
    await upgrade(parts, { ...given, timeout: this.#timeout(given) }).catch((error: unknown) => {
      throw this.explain(messageOf(error), error);
    });
  }

  stop(): Promise<void> {
    return (this.#stopped ??= this.#close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }

  /** An error that also tells what the operator has been doing. */
  explain(message: string, cause?: unknown): Error {
    const inspections = this.#replicas.filter(({ everStarted }) => everStarted).map(({ manager }) => manager.inspect());
    return new Error(message + describeOperator(inspections, this.logs), cause === undefined ? {} : { cause });
  }

  /** Loads the operator for one start. */
  protected load(operator: Operator<unknown>, options: HarnessOptions): Promise<Manager> {
    return loadForTest(operator, options, this.#loadContext);
  }

  /**
   * Whether an object is one of the operator's own CRDs. Tests share these, and storage migration writes to them in its
   * own time, so such a write says nothing about a test.
   */
  isOwnCrd(resource: string, name: string | undefined): boolean {
    return resource === resourceName(CustomResourceDefinition) && (this.#installation?.hasCrd(name) ?? false);
  }

  /** Called for each write of the test or the operator. */
  protected wrote(report: WriteReport): void {
    this.created.record(report);
    const { verb, kind } = report.request;
    if (verb.startsWith("delete") && this.#installation?.defines(kind)) this.#uncollected = true;
  }

  get #watched(): { namespace?: string } {
    return this.#environment.options.clusterWide ? {} : { namespace: this.namespace };
  }

  #timeout(options: WaitOptions | undefined): number {
    return parseDuration(options?.timeout ?? this.#environment.options.timeout ?? defaultTimeout);
  }

  /** Other tests' Deployments are not waited for. */
  async #rolling(): Promise<boolean> {
    const namespaces = new Set([this.namespace, ...this.created.namespaces]);
    const { items } = await this.#environment.connections[0].list(Deployment, this.#watched);
    return items.some((each) => namespaces.has(each.metadata.namespace) && !each.spec.paused && !rolledOut(each));
  }

  #newReplica(): LocalReplica {
    const { options } = this.#environment;
    const replica = new LocalReplica({
      load: async (launch) => {
        if (this.#stopped) throw new Error("The harness has stopped");
        const manager = await this.load(this.#environment.operator, { ...options, ...launch });
        await this.#installation!.syncWith(manager.describe());
        manager.onWrite((report) => this.#record(manager, report));
        return manager;
      },
      route: async (port) => {
        const { service } = this.#installation!;
        service?.add(port);
        if (options.ownCertificates) await this.#installation!.caughtUp();
        return () => service?.remove(port);
      },
      settled: () => this.settled(),
      explain: (message, cause) => this.explain(message, cause),
    });
    this.#replicas.push(replica);
    return replica;
  }

  #record(manager: Manager, report: WriteReport): void {
    const { verb, kind, namespace, subresource } = report.request;
    if (this.isOwnCrd(resourceName(kind), report.request.name)) return;
    this.wrote(report);
    const object = report.outcome === "stored" ? report.object : undefined;
    const name = object?.metadata.name ?? report.request.name;
    if (isSameResource(kind, Event) || isSameResource(kind, CoreEvent)) return;
    // The Leases of buckets are named after the operator's own.
    if (isSameResource(kind, Lease) && `${name}.`.startsWith(`${manager.describe().options.lease.name}.`)) return;
    this.writes.push({ verb, kind: kind.kind, namespace, name, subresource, object });
  }

  async #close(): Promise<void> {
    const { operator, connections, directory, proxy } = this.#environment;
    const failures: unknown[] = [];
    const attempt = async (...steps: (Promise<unknown> | undefined)[]): Promise<void> => {
      for (const step of await Promise.allSettled(steps.filter((each) => each !== undefined)))
        if (step.status === "rejected") failures.push(step.reason);
    };
    this.#stopping.abort();
    proxy?.heal();
    // First, so that nothing meets a webhook that has stopped.
    await attempt(this.#installation?.disconnect());
    await attempt(this.#kubelet, ...this.#replicas.map((replica) => replica.stop()));
    await attempt(this.created.recover(connections[1], operator.name));
    await attempt(this.#installation?.removeUpgraded());
    await attempt(this.created.remove(connections[1]), this.#installation?.service?.close(), proxy?.close());
    await attempt(rm(directory, { recursive: true, force: true }), ...connections.map((each) => each.close()));
    if (failures.length > 0) throw failures[0];
  }
}

/** Whether a replica settled; if not, it has stopped. */
async function settle({ manager, exited }: Replica, signal: AbortSignal): Promise<boolean> {
  try {
    await manager.settled(signal);
    return true;
  } catch {
    signal.throwIfAborted();
    await exited.catch(() => {});
    return false;
  }
}

/** An error's message, or whatever else was thrown, as text. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
