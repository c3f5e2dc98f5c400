import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import { freshNamespace } from "@keelson/controlplane/test/support";
import { json } from "../../src/codec/json/codec.ts";
import { connect } from "../../src/index.ts";
import { pagesOf } from "../../src/rest/pager.ts";

test.for([false, true])("a lean list gives every object, and fails if it is cut (gzip: %s)", async (compression) => {
  const plane = await sharedControlPlane();
  const [namespace, proxy] = await Promise.all([freshNamespace(plane), startFaultProxy(plane)]);
  const client = await connect({ kubeconfig: proxy.kubeconfig, compression });
  const options = { namespace, labelSelector: "large", pageSize: 4, lean: true };
  onTestFinished(async () => {
    await client.deleteAll(ConfigMap, { namespace, labelSelector: "large" });
    await Promise.all([client.close(), proxy.close()]);
  });
  const values = Array.from({ length: 10 }, () => `é😀${randomBytes(40_000).toString("hex")}`);
  for (const [at, value] of values.entries()) {
    await client.create(ConfigMap, { metadata: { namespace, name: `m${at}`, labels: { large: "" } }, data: { value } });
  }
  const pages = await Array.fromAsync(client.pages(ConfigMap, options));
  expect(pages.flatMap(({ items }) => items.map(({ data }) => data?.value)).join() === values.join()).toBe(true);
  expect(new Set(pages.map(({ resourceVersion }) => Number(resourceVersion) > 0))).toEqual(new Set([true]));

  proxy.inject(({ method }) => method === "GET", { type: "tear" });
  await expect(Array.fromAsync(client.pages(ConfigMap, options))).rejects.toThrow(/Cannot list/);
});

const items = Array.from({ length: 2000 }, (_, at) => ({ apiVersion: "v1", metadata: { name: `${at}`.repeat(200) } }));
const [kind, apiVersion, metadata] = ["ConfigMapList", "v1", { resourceVersion: "7" }];

test.for([
  ["a built-in kind", { kind, apiVersion, metadata, items }],
  ["a custom kind", { apiVersion, items, kind, metadata }],
] as const)("a lean page of %s is read no further ahead than its reader", async ([, list]) => {
  const bytes = Buffer.from(JSON.stringify(list));
  let [sent, read, version] = [0, 0, ""];
  const open = async () => ({
    codec: json,
    chunks: (async function* () {
      while (sent < bytes.length) yield bytes.subarray(sent, (sent += 16_384));
    })(),
  });
  for await (const page of pagesOf({ request: { verb: "list", kind: ConfigMap, dryRun: false }, lean: true }, open)) {
    expect(sent - (read / items.length) * bytes.length).toBeLessThan(300_000);
    read += page.items.length;
    version = page.resourceVersion;
  }
  expect([read, version]).toEqual([items.length, "7"]);
});
