// The reconcile and the finalizer of a chain that ends in `manage`. It is loaded when one first runs.
import { TokenBucket } from "@keelson/api";
import type { Clock, KubeObject } from "@keelson/api";
import type { ManageSettings } from "../spec/manage-options.ts";
import type { Handler } from "../spec/spec.ts";
import type { Context } from "../types/context.ts";
import type { ExternalResource } from "../types/managed.ts";
import { isOutcome } from "../types/outcome.ts";
import type { Outcome } from "../types/outcome.ts";
import { Lifecycle, recordName } from "./lifecycle.ts";
import { recordOf } from "./record.ts";

/** What `manage` was given. */
export interface Managed {
  readonly settings: ManageSettings;
  readonly describe: Handler;
  /** The chain's own finalizer, which runs first. */
  readonly finalize: Handler | undefined;
  /** The rate limit's state. Managers with different clocks may run one controller. */
  readonly buckets: WeakMap<Clock, TokenBucket>;
}

export async function reconcileManaged(managed: Managed, object: KubeObject, ctx: Context): Promise<Outcome | void> {
  const lifecycle = await lifecycleOf(managed, object, ctx);
  return isOutcome(lifecycle) ? lifecycle : lifecycle.reconcile();
}

export async function finalizeManaged(managed: Managed, object: KubeObject, ctx: Context): Promise<Outcome | void> {
  const { name, retain, observeOnly } = managed.settings;
  const own = await managed.finalize?.(object, ctx);
  if (isOutcome(own)) return own;
  if (retain?.(object) || observeOnly?.(object)) return ctx.log.info(`The ${name}, if there is one, stays`);
  const lifecycle = await lifecycleOf(managed, object, ctx);
  if (!isOutcome(lifecycle)) return lifecycle.finalize();
  // An object that never got as far as the provider, as for want of credentials, must not wait for them to go.
  return recordOf(await ctx.recall(recordName(name))) && lifecycle;
}

async function lifecycleOf(managed: Managed, object: KubeObject, ctx: Context): Promise<Lifecycle | Outcome> {
  const { settings, describe, buckets } = managed;
  const resource = (await describe(object, ctx)) as ExternalResource<unknown> | Outcome;
  if (isOutcome(resource)) return resource;
  if (settings.rateLimit && !buckets.has(ctx.clock))
    buckets.set(ctx.clock, new TokenBucket(settings.rateLimit, ctx.clock));
  const record = recordOf(await ctx.recall(recordName(settings.name)));
  return new Lifecycle({ ctx, settings, resource, bucket: buckets.get(ctx.clock) }, object, record);
}
