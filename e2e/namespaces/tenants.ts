// An operator that follows a label which no other test uses, under its generated RBAC on the shared control plane.
import { controller, defineKind, defineOperator, z } from "keelson";
import type { Kind, Manager } from "keelson";
import { connect } from "keelson/client";
import { sharedControlPlane } from "keelson/controlplane";
import type { SharedControlPlane } from "keelson/controlplane";
import { ClusterRole, ConfigMap, Namespace, RoleBinding, Secret, SubjectAccessReview } from "keelson/kinds";
import { loadOperator } from "keelson/manager";
import type { ManagerOptions } from "keelson/manager";
import { install, operatorManifests } from "keelson/manifests";
import { onTestFailed, onTestFinished } from "vitest";
import { freshNamespace, uniqueName, until } from "../../packages/controlplane/test/support.ts";

export const Locker = defineKind({
  group: "namespaces.test",
  version: "v1",
  kind: "Locker",
  spec: z.object({ text: z.string().default("") }),
});

export interface TenantOptions {
  readonly plane?: SharedControlPlane;
  readonly args?: readonly string[];
  readonly rightsPerNamespace?: boolean;
  readonly installs?: readonly Kind[];
  /** Replaces the usual controller. */
  setup?(this: void, manager: Manager): unknown;
}

export async function tenants(given: TenantOptions = {}) {
  const { rightsPerNamespace, installs = [Locker], setup, args = [] } = given;
  const plane = given.plane ?? (await sharedControlPlane());
  const client = await connect({ kubeconfig: plane.kubeconfig });
  const name = uniqueName("lockers");
  const home = await freshNamespace(plane);
  const logs: Record<string, any>[] = [];
  const reconciled: string[] = [];
  /** Each as `namespace/name: KEY`, with the key that the finalizer read from a Secret. */
  const finalized: string[] = [];
  const stops = new Set<() => Promise<void>>();
  onTestFailed(() =>
    console.error(
      logs
        .slice(-25)
        .map((each) => JSON.stringify(each))
        .join("\n"),
    ),
  );
  onTestFinished(async () => {
    await Promise.all([...stops].map((stop) => stop()));
    await client.close();
  });

  const lockers = (install: string) =>
    controller("locker")
      .for(Locker)
      .reads(Secret)
      .owns(ConfigMap)
      .reports("Ready")
      .finalize(async ({ metadata }, ctx) => {
        const key = atob((await ctx.get(Secret, "key"))?.data?.key ?? "");
        finalized.push(`${install}${metadata.namespace}/${metadata.name}: ${key}`);
      })
      .reconcile(async ({ metadata, spec }, ctx) => {
        reconciled.push(`${metadata.namespace}/${metadata.name}`);
        await ctx.apply(ConfigMap, { metadata: { name: metadata.name }, data: { text: spec.text } });
        await ctx.prune(ConfigMap);
      });

  /** Installs one more copy, for the namespaces whose label has this value. */
  async function installFor(value: string, prefix = "") {
    const operator = defineOperator({ name, installs, setup: setup ?? ((manager) => manager.add(lockers(prefix))) });
    const installName = prefix ? `${name}-${value}` : name;
    const flag = `--watch-namespace-selector=${name}=${value}`;
    const options = { name: installName, namespace: home, workload: false, rightsPerNamespace };
    await install(client, await operatorManifests(operator, { ...options, args: [flag, "--leader-elect", ...args] }));
    const kubeconfig = await plane.writeKubeconfig({ serviceAccount: { namespace: home, name: installName } });
    return async (more: Partial<ManagerOptions> = {}) => {
      const logDestination = { write: (line: string) => void logs.push(JSON.parse(line)) };
      const ports = { healthProbeBindAddress: "127.0.0.1:0", explainPort: 0, shutdownDelay: 0 };
      const manager = await loadOperator(operator, {
        args: [flag, ...(args.includes("--active-active") ? ["--leader-elect"] : []), ...args],
        env: {},
        options: { installName, kubeconfig, namespace: home, logDestination, ...ports, ...more },
      });
      const done = manager.run();
      const stop = () => (stops.delete(stop), manager.stop("the test says so"), done);
      stops.add(stop);
      const { probePort } = await manager.started;
      return {
        manager,
        stop,
        settled: () => manager.settled(AbortSignal.timeout(120_000)),
        isReady: async () => (await fetch(`http://127.0.0.1:${probePort}/readyz`)).ok,
        metrics: () => manager.metrics.registry.metrics(),
        /** How many objects of a resource are in memory. */
        cached: (resource: string) =>
          manager
            .inspect()
            .watches.reduce((sum, each) => sum + (each.resource.startsWith(resource) ? each.objects : 0), 0),
      };
    };
  }

  const label = (namespace: string, value: string | null = "on") =>
    client.patch(Namespace, { name: namespace }, { merge: { metadata: { labels: { [name]: value } } } });

  return {
    client,
    name,
    home,
    logs,
    reconciled,
    finalized,
    installFor,
    start: await installFor("on"),
    label,
    unlabel: (namespace: string) => label(namespace, null),
    /** A namespace that has the Locker "a" and the Secret "key". */
    async tenant(value?: string) {
      const namespace = uniqueName("tenant");
      await client.create(Namespace, { metadata: { name: namespace, labels: value ? { [name]: value } : {} } });
      await client.create(Secret, { metadata: { namespace, name: "key" }, stringData: { key: "brass" } });
      await client.create(Locker, { metadata: { namespace, name: "a" }, spec: { text: "first" } });
      return namespace;
    },
    /** Resolves once the API server's authorizer knows of the binding. */
    grant: async (namespace: string) => {
      const binding = await client.create(RoleBinding, {
        metadata: { namespace, name: "any-name" },
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: `${name}-namespace` },
        subjects: [{ kind: "ServiceAccount", namespace: home, name }],
      });
      if (!rightsPerNamespace) return binding;
      const { apiGroups, resources, verbs } = (await client.get(ClusterRole, { name: `${name}-namespace` }))!
        .rules![0]!;
      const resourceAttributes = { namespace, group: apiGroups![0], resource: resources![0], verb: verbs[0] };
      const spec = { user: `system:serviceaccount:${home}:${name}`, resourceAttributes };
      await until(async () => (await client.create(SubjectAccessReview, { metadata: {}, spec })).status?.allowed);
      return binding;
    },
    edit: (namespace: string, text: string) =>
      client.patch(Locker, { namespace, name: "a" }, { merge: { spec: { text } } }),
    textIn: async (namespace: string) => (await client.get(ConfigMap, { namespace, name: "a" }))?.data?.text,
    deleteLocker: async (namespace: string) => {
      await client.delete(Locker, { namespace, name: "a" });
      await until(async () => !(await client.get(Locker, { namespace, name: "a" })));
    },
    /** The warnings and errors, less those of a blocked event loop, which the operator shares with the test runner. */
    complaints: () =>
      logs
        .filter(({ level, blockedMs }) => (level === "warn" && !blockedMs) || level === "error")
        .map(({ msg }) => msg),
  };
}
