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

interface Life {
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
const longestBacklog = 10_000;

/** A replica that runs in this process. */
export class LocalReplica implements Replica {
  /** Set from a crash until it runs again. */
  recovery: Promise<void> | undefined;
  /** How many more failures count as crashes, as a kubelet would start it again. */
  lives = 0;
  readonly #launcher: Launcher;
  #life: Life | undefined;
  #launching: Promise<unknown> | undefined;

  constructor(launcher: Launcher) {
    this.#launcher = launcher;
  }

  /** Whether it has ever been started. */
  get begun(): boolean {
    return this.#life !== undefined;
  }

  /** What its latest start was given. */
  get launchedWith(): LaunchOptions {
    return this.#current.options;
  }

  get state(): Replica["state"] {
    return this.#life?.state ?? "stopped";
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
    const life = await this.launch(options);
    const patience = new AbortController();
    const late = sleep(longestBacklog, undefined, { signal: patience.signal }).catch(() => {});
    await Promise.race([this.#launcher.settled().catch(() => {}), late]);
    patience.abort();
    if (life.manager.inspect().state !== "running") await life.exited;
  }

  /** Starts it, and waits only for its webhooks. */
  async launch(options: LaunchOptions = {}): Promise<Life> {
    if (this.state === "running" || this.#launching) throw new Error("The operator is running already. Stop it first.");
    const launching = (this.#launching = this.#run(options));
    const life = await launching.finally(() => (this.#launching = undefined));
    const { manager } = life;
    life.ports = await manager.started.catch(() => life.exited.then(() => undefined));
    const { webhooks, conversions, operator } = manager.describe();
    if (webhooks.length + conversions.length === 0) return life;
    const serves = ({ report }: { report?: unknown }): boolean =>
      (report as { port?: number } | undefined)?.port === operator.webhookPort;
    try {
      await poll("the operator serves its webhooks", () => {
        return life.state !== "running" || manager.inspect().runnables.some(serves);
      });
    } catch (error) {
      throw this.#launcher.explain((error as Error).message);
    }
    life.unroute = await this.#launcher.route(operator.webhookPort);
    if (life.state !== "running") life.unroute();
    return life;
  }

  async stop(): Promise<void> {
    await Promise.allSettled([this.#launching, this.recovery]);
    const life = this.#life;
    if (life?.state !== "running") return;
    life.endedBy = "test";
    await end(life);
  }

  /** Ends it once `dying` has resolved, whatever it makes of that, then calls `dead` and starts it again. */
  crash(dying: Promise<void>, dead: () => void): void {
    const life = this.#current;
    const again = life.endedBy === undefined;
    life.endedBy = "crash";
    const recover = async (): Promise<void> => {
      await dying;
      await end(life);
      dead();
      if (again) await this.launch(life.options);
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

  get #current(): Life {
    if (!this.#life) throw new Error("The operator has not been started yet");
    return this.#life;
  }

  async #run(options: LaunchOptions): Promise<Life> {
    const manager = await this.#launcher.load(options);
    const ended = (state: Replica["state"]): void => {
      life.state = state;
      life.unroute?.();
    };
    const exited = manager.run().then(
      () => ended("stopped"),
      (error: unknown) => {
        if (!life.endedBy && this.lives-- > 0) this.crash(Promise.resolve(), () => {});
        ended(life.endedBy === "crash" ? "stopped" : "failed");
        if (life.state === "failed") throw error;
      },
    );
    // `settled` and `eventually` report it to a test that does not ask.
    exited.catch(() => {});
    const life: Life = { manager, options, exited, state: "running" };
    return (this.#life = life);
  }
}

function end(life: Life): Promise<void> {
  life.unroute?.();
  life.manager.stop("the test stops it");
  return life.exited;
}
