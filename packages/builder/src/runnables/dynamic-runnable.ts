import { isDeepStrictEqual } from "node:util";
import { backoffDelay, formatDuration } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { messageOf } from "@keelson/manager";
import type { KeyShare, RunContext, Runnable } from "@keelson/manager";
import { decodeKey } from "../types/keys.ts";
import type { Enqueue } from "../types/triggers.ts";

/** What a reconcile had seen when it made a runnable, and so what the runnable may have closed over. */
export interface Inputs {
  readonly object: unknown;
  /** By a description of each, such as `Secret web/db`. */
  readonly reads: ReadonlyMap<string, unknown>;
}

/**
 * The part of an object whose change replaces a runnable. Its metadata and status change without meaning anything new.
 */
export function inputOf(object: KubeObject | undefined): unknown {
  return object && { ...object, metadata: object.metadata.uid, status: undefined };
}

/** What it takes to run runnables. */
export type RunnableHost = Pick<RunContext, "manager" | "clock" | "log" | "signal"> & {
  readonly enqueue: Enqueue;
  /** Present where other replicas have some of the controller's keys. */
  readonly exclusive?: KeyShare["exclusive"];
};

interface Request {
  readonly key: string;
  readonly runnable: Runnable;
  readonly inputs: Inputs;
}

const backoff = { initial: 500, max: 60_000 };

/** After a failure, a runnable has recovered once it has run for this long, and for twice as long as it then did. */
const shortestTrial = 2000;

/** So many changes in quick succession to what was read replace a runnable at once. It may itself be making them. */
const promptReplacements = 3;

/**
 * One runnable of `ctx.keep`. It runs what the earliest of its keys last asked for, and restarts that when it throws.
 */
export class DynamicRunnable {
  readonly name: string;
  /** By key, earliest first. Call `sync` after a change. */
  readonly requests = new Map<string, Request>();
  /** Set from a throw until it has recovered or been replaced. */
  failure: { readonly cause: unknown } | undefined;
  readonly #host: RunnableHost;
  readonly #qualifier: string;
  /** What runs, or last ran. */
  #started: Request | undefined;
  #startedAt = 0;
  #running: Runnable | undefined;
  /** Keeps other replicas from running it too, for keys of theirs. */
  #exclusive: ReturnType<KeyShare["exclusive"]> | undefined;
  #stopping: Promise<void> | undefined;
  #failures = 0;
  #retryAt = -Infinity;
  #trial = 0;
  #replacements = 0;
  #cancelTimer: (() => void) | undefined;

  constructor(host: RunnableHost, name: string, qualifier: string) {
    this.#host = host;
    this.name = name;
    this.#qualifier = qualifier;
  }

  /** Starts, replaces or stops the runnable to match the requests. An old one has stopped before a new one starts. */
  async sync(): Promise<void> {
    do {
      if (this.#stopping) await this.#stopping;
      if (!this.#stopping) this.#step();
    } while (this.#stopping);
  }

  #step(): void {
    const { clock, log, signal } = this.#host;
    const now = clock.monotonic();
    const [wanted] = this.requests.values();
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    if (!wanted) return this.#reset();
    if (signal.aborted) return;

    let next = Infinity;
    const change = this.#started && changeFrom(this.#started, wanted);
    if (change) {
      if (!change.read || now - this.#startedAt > 2 * backoff.max) this.#replacements = 0;
      const excess = this.#replacements - promptReplacements;
      next = excess < 0 ? now : this.#startedAt + backoffDelay(backoff, excess);
      if (next <= now) {
        if (change.read) this.#replacements++;
        log.info(`Replacing the kept runnable "${this.name}", since ${change.why}`);
        this.#reset();
        next = Infinity;
        if (this.#stopping) return;
      }
    }
    if (!this.#running && now >= this.#retryAt) this.#start(wanted);
    if (!this.#running) next = Math.min(next, this.#retryAt);
    else if (this.failure && now >= this.#startedAt + this.#trial) this.#report(undefined);
    else if (this.failure) next = Math.min(next, this.#startedAt + this.#trial);
    if (next < Infinity) this.#cancelTimer = clock.after(next - now, () => void this.sync());
  }

  #start(request: Request): void {
    this.#started = request;
    this.#startedAt = this.#host.clock.monotonic();
    const onFailure = (error: unknown): void => {
      if (!this.#running) return;
      this.#failed(error);
      void this.sync();
    };
    try {
      // Any key on any replica may keep this name too. Only its owner's namesakes have runnables of their own.
      const owner = isNamedAfter(request.key, this.name) ? decodeKey(request.key) : undefined;
      this.#exclusive = this.#host.exclusive?.(this.name, owner);
      const options = {
        restart: false,
        qualifier: this.#qualifier,
        onFailure,
        when: this.#exclusive && [this.#exclusive],
      };
      this.#running = this.#host.manager.add(request.runnable, options);
    } catch (error) {
      this.#failed(error);
    }
  }

  #failed(error: unknown): void {
    const { clock, log } = this.#host;
    const lasted = clock.monotonic() - this.#startedAt;
    if (lasted > backoff.max) this.#failures = 0;
    const delay = backoffDelay(backoff, this.#failures++);
    this.#retryAt = clock.monotonic() + delay;
    this.#trial = lasted > backoff.max ? shortestTrial : Math.max(shortestTrial, 2 * lasted);
    log.warn(`The kept runnable "${this.name}" failed, and starts again in ${formatDuration(delay)}`);
    this.#stop();
    this.#report({ cause: error });
  }

  /** Enqueues the keys, if they have something new to report. */
  #report(failure: DynamicRunnable["failure"]): void {
    const before = this.failure;
    this.failure = failure;
    if ((before && messageOf(before.cause)) === (failure && messageOf(failure.cause))) return;
    const cause = `the kept runnable "${this.name}" ${failure ? "failed" : "recovered"}`;
    for (const key of this.requests.keys()) this.#host.enqueue(key, { cause, priority: "normal" });
  }

  #reset(): void {
    this.#stop();
    this.#started = undefined;
    this.#failures = 0;
    this.#retryAt = -Infinity;
    this.#report(undefined);
  }

  #stop(): void {
    const exclusive = this.#exclusive;
    this.#exclusive = undefined;
    if (!this.#running) return exclusive?.release();
    this.#stopping = this.#host.manager.remove(this.#running).finally(() => {
      this.#stopping = undefined;
      exclusive?.release();
    });
    this.#running = undefined;
  }
}

/** Whether a runnable's name holds that of a key's object, which sets it apart from that of a namesake elsewhere. */
export function isNamedAfter(key: string, runnable: string): boolean {
  return words(runnable).includes(words(decodeKey(key).name));
}

function words(text: string): string {
  return `-${text.replaceAll(/[^a-z\d]/gi, "-")}-`;
}

/** Why the runnable that was started is out of date, if it is. */
function changeFrom(started: Request, wanted: Request): { why: string; read?: true } | undefined {
  if (started.runnable === wanted.runnable) return undefined;
  if (started.key !== wanted.key) return { why: "the key that made it no longer keeps it" };
  if (!isDeepStrictEqual(started.inputs.object, wanted.inputs.object)) return { why: "its object changed" };
  const [before, after] = [started.inputs.reads, wanted.inputs.reads];
  const changed = [...after.keys(), ...before.keys()].find(
    (read) => !isDeepStrictEqual(before.get(read), after.get(read)),
  );
  return changed === undefined ? undefined : { why: `${changed} changed`, read: true };
}
