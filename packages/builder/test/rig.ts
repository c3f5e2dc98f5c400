// Runs controllers in a fresh namespace, behind a fault proxy that records their requests.
import { onTestFinished } from "vitest";
import { z } from "zod";
import { defineKind, dynamicKind, findCondition, resourceName } from "@keelson/api";
import type { InputOf, Kind, ObjectOf } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import type { Client } from "@keelson/client";
import { sharedControlPlane, startFaultProxy, type SharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { Manager } from "@keelson/manager";
import type { ManagerOptions, Runnable } from "@keelson/manager";
import type { ControllerReport, ObjectReport } from "../src/index.ts";

export const Widget = defineKind({
  group: "builder.keelson.dev",
  version: "v1",
  kind: "Widget",
  spec: z.object({ value: z.string().optional(), names: z.array(z.string()).optional() }),
  status: z.object({
    value: z.string().optional(),
    other: z.string().optional(),
    list: z.array(z.string()).optional(),
  }),
});
export type Widget = ObjectOf<typeof Widget>;

/** A kind in a group of its own, which is not installed yet. */
export function newKind() {
  return dynamicKind({ apiVersion: `${uniqueName("g")}.keelson.dev/v1`, kind: "Gadget" });
}

/** Installs a CRD that accepts anything, so that objects can also break the kind's own schema. */
export async function installCrd(admin: Client, kind: Kind) {
  const openAPIV3Schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const version = {
    name: "v1",
    served: true,
    storage: true,
    subresources: { status: {} },
    schema: { openAPIV3Schema },
  };
  const crd = await admin.apply(
    CustomResourceDefinition,
    {
      metadata: { name: resourceName(kind) },
      spec: {
        group: kind.group,
        scope: kind.scope,
        names: { kind: kind.kind, plural: kind.plural },
        versions: [version],
      },
    },
    { fieldManager: "test" },
  );
  await until(() => admin.list(kind, { namespace: "default" }));
  return crd;
}

export async function rig(given?: SharedControlPlane) {
  const plane = given ?? (await sharedControlPlane());
  const namespace = await freshNamespace(plane, "builder");
  const admin = await connect({ kubeconfig: plane.kubeconfig, fieldManager: "someone-else" });
  const proxy = await startFaultProxy(plane);
  await installCrd(admin, Widget);
  const logs: string[] = [];
  const running = new Map<Manager, Promise<void>>();

  const stop = async () => {
    for (const manager of running.keys()) manager.stop("the test says so");
    await Promise.all(running.values());
    running.clear();
  };
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") console.error(logs.slice(-15).join(""));
    proxy.heal();
    await stop();
    await proxy.close();
    await admin.close();
  });

  const settled = async () => {
    for (const _pass of running) for (const manager of running.keys()) await manager.settled();
  };
  const get = <K extends Kind>(kind: K, name: string) =>
    admin.get(kind, kind.scope === "Cluster" ? { name } : { namespace, name });
  const inspect = (name?: string) =>
    [...running.keys()].flatMap((manager) =>
      manager
        .inspect(name ? { kind: "widget", namespace, name } : undefined)
        .runnables.flatMap(({ report }) => report ?? []),
    );

  return {
    plane,
    namespace,
    admin,
    proxy,
    logs,
    stop,
    settled,
    get,
    async start(
      this: void,
      runnables: Runnable | Runnable[],
      options: Partial<ManagerOptions> = {},
      later: Runnable[] = [],
    ) {
      const manager = new Manager({
        name: "op",
        namespace,
        watchNamespaces: [namespace],
        kubeconfig: proxy.kubeconfig,
        healthProbeBindAddress: "0",
        explainPort: 0,
        logDestination: { write: (line: string) => void logs.push(line) },
        ...options,
      });
      for (const runnable of [runnables].flat()) manager.add(runnable);
      manager.permit(...later);
      running.set(manager, manager.run());
      await manager.settled();
      return manager;
    },
    create: <K extends Kind>(kind: K, name: string, fields: InputOf<K> = {}) =>
      admin.create(kind, {
        ...fields,
        metadata: { namespace: kind.scope === "Cluster" ? undefined : namespace, ...fields.metadata, name },
      }),
    widget: (name: string, spec: Widget["spec"] = {}, labels?: Record<string, string>) =>
      admin.create(Widget, { metadata: { namespace, name, labels }, spec }),
    edit: (kind: Kind, name: string, merge: object, subresource?: "status") =>
      admin.patch(kind, { namespace, name }, { merge }, { subresource }),
    remove: (kind: Kind, name: string) => admin.delete(kind, { namespace, name }),
    condition: async (name: string, type = "Ready") =>
      findCondition((await get(Widget, name))?.status?.conditions, type),
    /** The operator's writes since the last call, Events aside, once it has come to rest. */
    async writes(this: void) {
      await settled();
      return proxy.requests
        .splice(0)
        .filter(({ method, resource }) => method !== "GET" && resource !== "events")
        .map(
          ({ method, resource, name, subresource }) =>
            `${method} ${[resource, name, subresource].filter(Boolean).join("/")}`,
        );
    },
    report: (name: string) => inspect(name)[0] as ObjectReport,
    summary: () => inspect()[0] as ControllerReport,
  };
}

/** Holds a run at a point until the test lets it go on. */
export function pause() {
  const reached = Promise.withResolvers<void>();
  const released = Promise.withResolvers<void>();
  const here = () => {
    reached.resolve();
    return released.promise;
  };
  return { here, reached: reached.promise, release: released.resolve };
}
