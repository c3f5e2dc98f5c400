import { setTimeout as sleep } from "node:timers/promises";
import type { Manager, Ports } from "@keelson/manager";
import { poll } from "../cluster/poll.ts";
import type { LaunchOptions, Replica } from "./types.ts";

/** What a replica needs of its harness. */
export interface Launcher {
  /** Loads the operator, and installs what it needs. */
  load(options: LaunchOptions): Promise<Manager>;
  /** Sends webhook calls to this port, until the function that it gives is called. */
  route(port: number): Promise<() => void>;
  /** Resolves once the operator has nothing to do. */
  settled(): Promise<void>;
  /** An error that also tells what the operator has been doing. */
  explain(message: string, cause?: unknown): Error;
}

interface Instance {
  readonly manager: Manager;
  readonly options: LaunchOptions;
  readonly exited: Promise<void>;
  state: Replica["state"];
  ports?: Ports;
  unroute?: () => void;
  /** Who is ending it, unless it ends by itself. */
  endedBy?: "test" | "crash";
}

/** A start resolves after this long even if the operator is still busy, as it may be for good. */
const maxStartWait = 10_000;

/** A replica that runs in this process. */
export class LocalReplica implements Replica {
  /** Set from a crash until it runs again. */
  recovery: Promise<void> | undefined;
  /** How many more failures count as crashes, as a kubelet would start it again. */
  restartsLeft = 0;
  readonly #launcher: Launcher;
  #instance: Instance | undefined;
  #launching: Promise<unknown> | undefined;

  constructor(launcher: Launcher) {
    this.#launcher = launcher;
  }

  /** Whether it has ever been started. */
  get everStarted(): boolean {
    return this.#instance !== undefined;
  }

  /** What its latest start was given. */
  get launchedWith(): LaunchOptions {
    return this.#current.options;
  }

  get state(): Replica["state"] {
    return this.#instance?.state ?? "stopped";
  }

  get manager(): Manager {
    return this.#current.manager;
  }

  get exited(): Promise<void> {
    return this.#current.exited;
  }

  get probeUrl(): string {
    const port = this.#current.ports?.probePort;
    if (port === undefined) throw new Error("The operator serves no probes");
    return `http://127.0.0.1:${port}`;
  }

  metrics(): Promise<string> {
    return this.manager.metrics.registry.metrics();
  }

  async start(options: LaunchOptions = {}): Promise<void> {
    const instance = await this.launch(options);
    const timeout = new AbortController();
    const late = sleep(maxStartWait, undefined, { signal: timeout.signal }).catch(() => {});
    await Promise.race([this.#launcher.settled().catch(() => {}), late]);
    timeout.abort();
    if (instance.manager.inspect().state !== "running") await instance.exited;
  }

  /** Starts it, and waits only for its webhooks. */
  async launch(options: LaunchOptions = {}): Promise<Instance> {
    if (this.state === "running" || this.#launching) throw new Error("The operator is running already. Stop it first.");
    const launching = (this.#launching = this.#run(options));
    const instance = await launching.finally(() => (this.#launching = undefined));
    const { manager } = instance;
    instance.ports = await manager.started.catch(() => instance.exited.then(() => undefined));
    const { webhooks, conversions, operator } = manager.describe();
    if (webhooks.length + conversions.length === 0) return instance;
    const serves = ({ report }: { report?: unknown }): boolean =>
      (report as { port?: number } | undefined)?.port === operator.webhookPort;
    try {
      await poll("the operator serves its webhooks", () => {
        return instance.state !== "running" || manager.inspect().runnables.some(serves);
      });
    } catch (error) {
      throw this.#launcher.explain((error as Error).message);
    }
    instance.unroute = await this.#launcher.route(operator.webhookPort);
    if (instance.state !== "running") instance.unroute();
    return instance;
  }

  async stop(): Promise<void> {
    await Promise.allSettled([this.#launching, this.recovery]);
    const instance = this.#instance;
    if (instance?.state !== "running") return;
    instance.endedBy = "test";
    await end(instance);
  }

  /** Ends it once `writesLanded` has resolved, however it then exits, calls `onStopped` and starts it again. */
  crash(writesLanded: Promise<void>, onStopped: () => void): void {
    const instance = this.#current;
    const again = instance.endedBy === undefined;
    instance.endedBy = "crash";
    const recover = async (): Promise<void> => {
      await writesLanded;
      await end(instance);
      onStopped();
      if (again) await this.launch(instance.options);
    };
    const recovery = recover().finally(() => {
      if (this.recovery === recovery) this.recovery = undefined;
    });
    recovery.catch(() => {});
    this.recovery = recovery;
  }

  async restart(options?: LaunchOptions): Promise<void> {
    await this.stop();
    await this.start(options);
  }

  get #current(): Instance {
    if (!this.#instance) throw new Error("The operator has not been started yet");
    return this.#instance;
  }

  async #run(options: LaunchOptions): Promise<Instance> {
    const manager = await this.#launcher.load(options);
    const ended = (state: Replica["state"]): void => {
      instance.state = state;
      instance.unroute?.();
    };
    const exited = manager.run().then(
      () => ended("stopped"),
      (error: unknown) => {
        if (!instance.endedBy && this.restartsLeft-- > 0) this.crash(Promise.resolve(), () => {});
        ended(instance.endedBy === "crash" ? "stopped" : "failed");
        if (instance.state === "failed") throw error;
      },
    );
    // `settled` and `eventually` report it to a test that does not ask.
    exited.catch(() => {});
    const instance: Instance = { manager, options, exited, state: "running" };
    return (this.#instance = instance);
  }
}

function end(instance: Instance): Promise<void> {
  instance.unroute?.();
  instance.manager.stop("the test stops it");
  return instance.exited;
}
