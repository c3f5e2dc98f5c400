import { expect, onTestFinished } from "vitest";
import { dynamicKind, formatKey, type KubeObject, type Logger } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { connect, type ConnectOptions } from "@keelson/client";
import { sharedControlPlane, startFaultProxy, type SharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { createCache, type CacheOptions, type Change, type Informer } from "../src/index.ts";

interface Setting extends Partial<CacheOptions> {
  plane?: SharedControlPlane;
  user?: string;
  connection?: ConnectOptions;
}

/** A cache behind a fault proxy, watching a fresh namespace. `other` writes as another process would. */
export async function setUp({ plane: given, user, connection, ...options }: Setting = {}) {
  const plane = given ?? (await sharedControlPlane());
  const [namespace, proxy] = await Promise.all([freshNamespace(plane), startFaultProxy(plane)]);
  const kubeconfig = user ? await plane.writeKubeconfig({ user, url: proxy.url }) : proxy.kubeconfig;
  const client = await connect({ kubeconfig, ...connection });
  const other = await connect({ kubeconfig: plane.kubeconfig });
  const logged: string[] = [];
  const write = (...parts: unknown[]) => void logged.push(String(parts.at(-1)));
  const log: Logger = { debug() {}, info: write, warn: write, error: write, child: () => log };
  const cache = createCache({ client, namespace, watchNamespaces: [namespace], log, ...options });
  onTestFinished(async () => {
    cache.close();
    await Promise.all([client.close(), other.close(), proxy.close()]);
  });
  const key = (name: string) => ({ namespace, name });
  const map = (name: string, data: Record<string, string> = {}, labels?: Record<string, string>) => ({
    metadata: { ...key(name), labels },
    data,
  });
  const set = (name: string, data?: Record<string, string>, labels?: Record<string, string>) =>
    other.apply(ConfigMap, map(name, data, labels));
  const reads = () =>
    proxy.requests.filter(({ method, watch, path }) => method === "GET" && !watch && path !== "/version");
  const watching = (count = 1) => until(() => proxy.watches.filter(({ status }) => status === 200).length === count);
  const { signal } = new AbortController();
  return { plane, namespace, proxy, client, other, cache, logged, key, map, set, reads, watching, signal };
}

/** Records an informer's history, and notes each step that does not follow from the one before. */
export function record<T extends KubeObject>(informer: Informer<T>) {
  const changes: Change<T>[] = [];
  const state = new Map<string, T>();
  const breaks: string[] = [];
  informer.subscribe((change) => {
    const { old, object } = change;
    const key = formatKey((object ?? old)!.metadata);
    if (state.get(key) !== old) breaks.push(`${key}: old is not what was last heard`);
    if (old && object && old.metadata.uid !== object.metadata.uid) breaks.push(`${key}: the uid changed`);
    if (old && Number(change.resourceVersion) < Number(old.metadata.resourceVersion)) breaks.push(`${key}: went back`);
    if (object) state.set(key, object);
    else state.delete(key);
    changes.push(change);
  });
  onTestFinished(() => expect(breaks).toEqual([]));
  const story = () =>
    changes.map(
      ({ old, object, via }) => `${via} ${old ? (object ? "~" : "-") : "+"}${(object ?? old)!.metadata.name}`,
    );
  return { changes, state, story };
}

export const names = (objects: readonly KubeObject[]) => objects.map(({ metadata }) => metadata.name);

/** A kind in two versions, which is served only after `install`. */
export function widgets(plane: SharedControlPlane) {
  const group = `${uniqueName()}.example.com`;
  const kindOf = (version: string) =>
    dynamicKind({ apiVersion: `${group}/${version}`, kind: "Widget", plural: "widgets", scope: "Namespaced" });
  const path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = ["v1", "v2"].map((name) => ({ name, served: true, storage: name === "v1", schema }));
  const spec = { group, scope: "Namespaced", names: { plural: "widgets", kind: "Widget" }, versions };
  return {
    Widget: kindOf("v1"),
    WidgetV2: kindOf("v2"),
    install: async () => {
      await until(() => plane.request("POST", path, { metadata: { name: `widgets.${group}` }, spec }));
      await until(() => plane.request("GET", `/apis/${group}/v1/widgets`));
    },
    uninstall: () => plane.request("DELETE", `${path}/widgets.${group}`),
  };
}
