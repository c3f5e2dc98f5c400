import { expect, test } from "vitest";
import { systemClock } from "@keelson/api";
import type { Kind, KubeObject, Logger, ObjectKey } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import type { ObjectAccess } from "../../src/objects/access.ts";
import type { ReconcileObserver } from "../../src/observe/observer.ts";
import { Ownership } from "../../src/ownership/ownership.ts";
import { reconcileKey } from "../../src/reconcile/reconcile.ts";
import { DynamicRunnables } from "../../src/runnables/registry.ts";
import { Schemas } from "../../src/schema/schemas.ts";
import { assignBySelector } from "../../src/sharding/by-selector.ts";
import { settingsOf } from "../../src/spec/options.ts";
import type { ControllerSpec, Handler } from "../../src/spec/spec.ts";
import { ReconcileState } from "../../src/state/state.ts";
import { Dependencies } from "../../src/triggers/dependencies.ts";
import { OwnWrites } from "../../src/triggers/own-writes.ts";
import type { Context, Owns } from "../../src/types/context.ts";
import type { ReconcileEnv } from "../../src/types/env.ts";
import { objectId } from "../../src/types/keys.ts";

const ignore = () => {};

/** As much of a cluster as applying and pruning need. */
function mapAccess(objects: Map<string, KubeObject>) {
  let version = 1;
  const get = async (kind: Kind, key: ObjectKey) => objects.get(objectId(kind, key));
  const list = async (kind: Kind) => [...objects.values()].filter((each) => each.kind === kind.kind);
  const access = {
    reader: { get, list, live: { get, list } },
    owned: [],
    getLive: get,
    getPrimary: (key: ObjectKey) => get(ConfigMap, key),
    async apply({ apiVersion, kind }: Kind, body: KubeObject) {
      const metadata = { ...body.metadata, uid: `uid-${body.metadata.name}`, resourceVersion: `${++version}` };
      const stored = { ...body, apiVersion, kind, metadata };
      objects.set(objectId(Secret, metadata), stored);
      return stored;
    },
    delete: async (kind: Kind, key: ObjectKey) => void objects.delete(objectId(kind, key)),
  };
  return access as unknown as ObjectAccess;
}

test("a reconcile runs over a Map, with no manager, cache, client or queue", async () => {
  const metadata = { namespace: "a", name: "owner", uid: "uid-owner", resourceVersion: "1", creationTimestamp: "" };
  const objects = new Map([[objectId(ConfigMap, metadata), { apiVersion: "v1", kind: "ConfigMap", metadata }]]);
  const access = mapAccess(objects);
  const watches = [
    { role: "for", read: { kind: ConfigMap } },
    { role: "owns", read: { kind: Secret } },
  ] as const;
  const spec: ControllerSpec = {
    name: "c",
    options: {},
    primary: ConfigMap,
    watches,
    keys: [],
    sources: [],
    writes: [],
    permits: [],
  };
  const log = { debug: ignore, info: ignore, warn: ignore, error: ignore } as unknown as Logger;
  const { signal } = new AbortController();
  const env: ReconcileEnv = {
    name: "c",
    operator: { name: "op", namespace: "a", watchNamespaces: [], dryRun: false, webhookPort: 0 },
    log,
    clock: systemClock,
    events: { normal: ignore, warning: ignore },
    signal,
    forceSignal: signal,
    metrics: undefined as never,
    checkFence: ignore,
    attribute: (_log, work) => work(),
  };
  const writes: string[] = [];
  const observer: ReconcileObserver = {
    wrote: (verb, _kind, _before, after) => writes.push(`${verb} ${after.metadata.name}`),
    deleted: (_kind, object) => writes.push(`delete ${object.metadata.name}`),
    read: ignore,
    step: (_name, _reads, work) => work(),
    foundOrphans: ignore,
    reclaimed: ignore,
    count: ignore,
    finished: ignore,
  };
  const settings = settingsOf(spec.name, spec.options);
  const parts = {
    spec,
    settings,
    access,
    assignment: assignBySelector(undefined),
    ownership: new Ownership(spec, settings.ownership, env.operator, () => true),
    dependencies: new Dependencies(),
    ownWrites: new OwnWrites(),
    schemas: new Schemas(spec, env, access),
    runnables: new DynamicRunnables({ ...env, manager: undefined as never, enqueue: ignore }, spec.name),
  };
  const reconcile = (name: string) => {
    const handler = async (_owner: unknown, ctx: Context<Owns<typeof Secret>>) => {
      await ctx.apply(Secret, { metadata: { name } });
      await ctx.prune(Secret);
    };
    const request = { key: "a/owner", cause: "a test", priority: "normal", since: 0 } as const;
    const state = new ReconcileState(request, { id: "run", failures: 0, env, log, observer, enqueue: ignore });
    return reconcileKey({ ...parts, handler: handler as Handler }, state);
  };

  for (const name of ["blue", "blue", "green"]) expect(await reconcile(name)).toEqual({ result: "done" });
  expect(writes).toEqual(["apply blue", "apply green", "delete blue"]);
});
