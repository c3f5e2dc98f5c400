// The user's calls to the provider, each as a step under the rate limit.
import { developerError, sleep } from "@keelson/api";
import type { TokenBucket } from "@keelson/api";
import type { ManageSettings } from "../spec/manage-options.ts";
import type { Context } from "../types/context.ts";
import type { ExternalResource } from "../types/managed.ts";
import { isOutcome, operatorFault } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import type { StepFunction } from "../types/step.ts";

/** A resource that exists. */
export interface Found {
  readonly id: string;
  readonly observed: unknown;
}

/** What the calls of one reconcile share. */
export interface ProviderDeps {
  readonly ctx: Context;
  readonly settings: ManageSettings;
  readonly resource: ExternalResource<unknown>;
  readonly bucket: TokenBucket | undefined;
}

/** The provider, as one object's reconcile sees it. */
export class Provider {
  readonly #deps: ProviderDeps;
  readonly #tag: string;

  constructor(deps: ProviderDeps, tag: string) {
    this.#deps = deps;
    this.#tag = tag;
  }

  /** Sorted, so that every run prefers the same. */
  async find(): Promise<string[]> {
    const { find } = this.#deps.resource;
    if (!find) return [];
    await this.awaitTurn();
    const ids = [(await this.#step("find", true, (signal) => find({ tag: this.#tag, signal }))) ?? []].flat();
    if (ids.every(isId)) return [...new Set(ids)].sort();
    throw developerError(new TypeError("`find` must give ids, which are strings that are not empty"), operatorFault);
  }

  async observe(id: string): Promise<Found | undefined> {
    const { observe } = this.#deps.resource;
    await this.awaitTurn();
    const observed = await this.#step("observe", true, (signal) => observe({ id, tag: this.#tag, signal }));
    return observed === undefined || observed === null || observed === false ? undefined : { id, observed };
  }

  /** Call `awaitTurn` first. `onSend` tells that the user's function is being called. */
  create(key: string, onSend: () => void): Promise<unknown> {
    const { create } = this.#deps.resource;
    return this.#step("create", false, (signal) => {
      onSend();
      return create({ key, tag: this.#tag, signal });
    });
  }

  async change(verb: "update" | "delete", { id, observed }: Found): Promise<Outcome | undefined> {
    const change = this.#deps.resource[verb]!;
    await this.awaitTurn();
    const result = await this.#step(verb, false, (signal) => change({ id, tag: this.#tag, signal }, observed));
    return isOutcome(result) ? result : undefined;
  }

  /** Waits for the rate limit, which does not count towards a step's deadline. */
  async awaitTurn(): Promise<void> {
    const { ctx, bucket } = this.#deps;
    const ms = bucket?.reserve() ?? 0;
    if (ms === 0) return;
    await sleep(ctx.clock, ms, ctx.signal);
    if (ctx.signal.aborted) bucket!.refund();
    ctx.signal.throwIfAborted();
  }

  #step<T>(verb: string, reads: boolean, work: StepFunction<T>): Promise<T> {
    const { ctx, settings } = this.#deps;
    return ctx.step(`${verb} ${settings.name}`, { reads, timeout: settings.timeout }, work);
  }
}

export function isId(value: unknown): value is string {
  return typeof value === "string" && value !== "";
}
