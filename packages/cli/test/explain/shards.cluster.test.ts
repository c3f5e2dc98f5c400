import { expect, onTestFinished, test } from "vitest";
import { controller, waiting } from "@keelson/builder";
import { sharedControlPlane } from "@keelson/controlplane";
import { ConfigMap } from "@keelson/api/kinds";
import { Manager } from "@keelson/manager";
import { ask } from "../../src/explain/ask.ts";
import type { Replica } from "../../src/explain/ask.ts";
import { serveLivePage } from "../../src/explain/web/server.ts";
import { freePort, freshNamespace } from "@keelson/controlplane/test/support";

test("the live page merges two shards, also where both serve a key", async () => {
  const plane = await sharedControlPlane();
  const namespace = await freshNamespace(plane);
  const keys = Array.from({ length: 120 }, (_, at) => ({ name: `zone-${at}` }));
  const maps = `/api/v1/namespaces/${namespace}/configmaps`;
  const replicas: Replica[] = [];
  for (const shard of ["a", "b"]) {
    await plane.request("POST", maps, { metadata: { name: `of-${shard}`, labels: { "keelson.dev/shard": shard } } });
    const explainPort = await freePort();
    const manager = new Manager({
      name: "sharded",
      namespace,
      watchNamespaces: [namespace],
      watchLabelSelector: `keelson.dev/shard=${shard}`,
      kubeconfig: plane.kubeconfig,
      healthProbeBindAddress: "0",
      explainPort,
      logDestination: { write() {} },
    });
    manager.add(
      controller("map")
        .for(ConfigMap)
        .reconcile(async () => {}),
    );
    manager.add(
      controller("zone")
        .forKeys(keys)
        .reconcile(async ({ name }) =>
          shard === "b" && name === "zone-0" ? waiting("Full", "It is full") : undefined,
        ),
    );
    const running = manager.run();
    onTestFinished(() => (manager.stop("the test has ended"), running));
    await manager.settled();
    replicas.push({ pod: shard, ask: (question) => ask(new URL(`http://127.0.0.1:${explainPort}`), question) });
  }
  const page = await serveLivePage({ namespace, replicas: async () => replicas, async close() {} });
  onTestFinished(() => page.close());
  const api = async (path: string, query: Record<string, string>): Promise<any> =>
    (await fetch(new URL(`/api/${path}?${new URLSearchParams(query).toString()}`, page.url))).json();

  // The second list has a page that ends between the two rows of one key.
  for (const [filter, counts, others] of [
    [{}, { ready: 241, waiting: 1 }, ["zone-0", `${namespace}/of-a`, `${namespace}/of-b`]],
    [{ state: "ready", controller: "zone" }, { ready: 239, waiting: 1 }, []],
  ] as const) {
    const listed: string[] = [];
    for (let after = ""; ;) {
      const { rows, remaining, ...rest } = await api("objects", { ...filter, after });
      expect(rest.counts).toEqual(counts);
      listed.push(...rows.map(({ key }: any) => key));
      if (remaining === rows.length) break;
      after = rows.at(-1).order;
    }
    expect(listed).toEqual([...others, ...[...keys, ...keys.slice(1)].map(({ name }) => name).sort()]);
  }

  const shown = (controller: string, key: string) => api("object", { controller, key });
  expect(await shown("zone", "zone-0")).toMatchObject({ pod: "b", detail: { summary: { reason: "Full" } } });
  await plane.request("PATCH", `${maps}/of-a`, { metadata: { labels: { "keelson.dev/shard": "b" } } });
  await expect.poll(() => shown("map", `${namespace}/of-a`), { timeout: 20_000 }).toMatchObject({ pod: "b" });
});
