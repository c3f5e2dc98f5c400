// One reconcile with no manager, cache, client or queue. It is put together as controller/start.ts does for a cluster.
import { randomUUID } from "node:crypto";
import type { KubeObject, ObjectKey } from "@keelson/api";
import type { RunContext, Runnable } from "@keelson/manager";
import type { ReconcileObserver } from "../observe/observer.ts";
import { Ownership } from "../ownership/ownership.ts";
import { reconcileKey } from "../reconcile/reconcile.ts";
import { DynamicRunnables } from "../runnables/registry.ts";
import { Schemas } from "../schema/schemas.ts";
import { assignBySelector } from "../sharding/by-selector.ts";
import { settingsOf } from "../spec/options.ts";
import { partsKey } from "../spec/parts.ts";
import type { ControllerParts } from "../spec/parts.ts";
import { reconcileLogger, ReconcileState } from "../state/state.ts";
import { Dependencies } from "../triggers/dependencies.ts";
import { OwnWrites } from "../triggers/own-writes.ts";
import type { ReconcileEnv } from "../types/env.ts";
import { encodeKey } from "../types/keys.ts";
import type { ReconcileResult } from "../types/report.ts";
import { HarnessOnlyError, memoryAccess } from "./access.ts";
import type { ObjectStore } from "./access.ts";

/** What a reconcile in memory did, beside its writes. */
export interface MemoryReconcile {
  /** Absent if there was nothing to reconcile. */
  readonly ended: ReconcileResult | undefined;
  readonly requeueAfter: number | undefined;
  readonly steps: readonly { readonly name: string; readonly reads: boolean; readonly result: "done" | "failed" }[];
  /** The runnables of `ctx.keep`, which are not started. */
  readonly kept: readonly Runnable[];
  /** Whether the key's owner controls an object. */
  controls(this: void, child: KubeObject): boolean;
}

/** What the chain of a controller said. */
export function partsOf(controller: Runnable): ControllerParts {
  const parts = (controller as { readonly [partsKey]?: ControllerParts } | undefined)?.[partsKey];
  if (parts) return parts;
  throw new TypeError("Expected a controller: what controller(…).for(…).reconcile(…) gives");
}

/** Reconciles one key over a store. Rejects with a `HarnessOnlyError` if that needed an API server. */
export async function reconcileInMemory(
  { spec, handler }: ControllerParts,
  key: ObjectKey,
  store: ObjectStore,
  env: ReconcileEnv,
): Promise<MemoryReconcile> {
  const settings = settingsOf(spec.name, spec.options);
  // No other controller is known to have been retired, so what they applied is respected.
  const ownership = new Ownership(spec, settings.ownership, env.operator, () => true);
  let refusal: HarnessOnlyError | undefined;
  const refuse = (what: string): never => {
    throw (refusal ??= new HarnessOnlyError(what));
  };
  const access = await memoryAccess({ spec, env, ownership, store, refuse });
  const owner = ownership.owner(key, spec.primary && store.find(spec.primary, key));

  const kept: Runnable[] = [];
  const manager: RunContext["manager"] = {
    add: (runnable) => kept[kept.push(runnable as Runnable) - 1]!,
    remove: async () => {},
    stop: ignore,
    has: () => true,
  };
  const runnables = new DynamicRunnables({ ...env, manager, enqueue: ignore }, spec.name);
  const deps = {
    spec,
    settings,
    handler,
    access,
    ownership,
    runnables,
    assignment: assignBySelector(undefined),
    dependencies: new Dependencies(),
    ownWrites: new OwnWrites(),
    schemas: new Schemas(spec, env, access),
  };

  const steps: { name: string; reads: boolean; result: "done" | "failed" }[] = [];
  const observer: ReconcileObserver = {
    read: ignore,
    wrote: ignore,
    deleted: ignore,
    foundOrphans: ignore,
    reclaimed: ignore,
    count: ignore,
    finished: ignore,
    async step(name, reads, work) {
      const step = steps[steps.push({ name, reads, result: "failed" }) - 1]!;
      const value = await work();
      step.result = "done";
      return value;
    },
  };
  const id = randomUUID();
  const request = { key: encodeKey(key), cause: "callReconcile", priority: "normal", since: 0 } as const;
  const log = reconcileLogger(env, spec.primary, request.key, id);
  const state = new ReconcileState(request, { id, failures: 0, env, log, observer, enqueue: ignore });
  const ended = await reconcileKey(deps, state);
  for (const unsubscribe of state.subscriptions) unsubscribe();
  await runnables.close();
  if (refusal) throw refusal;
  // A failure comes again after its backoff, whatever it asked for.
  const backsOff = !ended || ended.result === "failed" || ended.result === "retry";
  const requeueAfter = backsOff ? undefined : state.requeueAfter;
  return { ended, requeueAfter, steps, kept, controls: (child) => ownership.controls(owner, child) };
}

function ignore(): void {}
