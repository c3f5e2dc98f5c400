import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { systemClock, type Clock } from "@keelson/api";
import { ConfigMap } from "@keelson/api/kinds";
import { until } from "@keelson/controlplane/test/support";
import { record, setUp } from "../support.ts";

test.for([
  ["the server cannot watch the kind", { type: "status", code: 405 }],
  ["watching is forbidden", { type: "status", code: 403 }],
  ["every watch breaks", { type: "cut" }],
] as const)("where %s, reads are live, changes are found by polling, and the log says so", async ([, fault]) => {
  const { cache, proxy, set, key, logged } = await setUp();
  await set("a", { v: "1" });
  proxy.inject(({ watch }) => watch, fault);
  const { state } = record(cache.watch({ kind: ConfigMap }));
  const reader = cache.reader([{ kind: ConfigMap }]);
  await until(() => cache.status()[0]!.error);
  for (const v of ["2", "3"]) {
    await set("a", { v });
    expect((await reader.get(ConfigMap, key("a")))?.data).toEqual({ v });
    expect(await reader.list(ConfigMap)).toMatchObject([{ data: { v } }]);
    await until(() => [...state.values()][0]?.data?.v === v);
    expect(cache.status()[0]!.error).toBeDefined();
  }
  expect(logged).toEqual([expect.stringMatching(/^Cannot watch configmaps in /)]);

  proxy.heal();
  await until(() => cache.status()[0]!.state === "watching");
});

test("a cache that has lost the server fails reads, and does not answer from memory", async () => {
  const { cache, proxy, set, key, watching } = await setUp();
  await set("a");
  const reader = cache.reader([{ kind: ConfigMap }]);
  await watching();
  proxy.inject(() => true, { type: "status", code: 503 });
  proxy.cut();
  await until(() => cache.status()[0]!.state === "failing");
  await expect(reader.get(ConfigMap, key("a"))).rejects.toMatchObject({ code: 503 });
  await expect(reader.list(ConfigMap)).rejects.toMatchObject({ code: 503 });
});

test.for([
  ["list", /^Still listing configmaps in .* after 30 s/],
  ["watch", /^Cannot watch configmaps in .* has not answered for 30 s/],
] as const)("a %s that gets no answer is reported after 30 s", async ([verb, line]) => {
  const clock: Clock = { ...systemClock, after: (ms, then) => systemClock.after(ms / 100, then) };
  const { cache, proxy, logged } = await setUp({ clock });
  proxy.inject(({ watch }) => watch === (verb === "watch"), { type: "hang" });
  cache.watch({ kind: ConfigMap });
  await until(() => logged.some((each) => line.test(each)));
  expect(cache.status()[0]!.state).toBe(verb === "list" ? "listing" : "failing");
});

test("before the heap runs out, the log names the watch that fills it and the remedy", async () => {
  const { plane, other, namespace, key } = await setUp();
  onTestFinished(() => other.deleteAll(ConfigMap, { namespace }));
  for (let at = 0; at < 40; at++) await other.create(ConfigMap, { metadata: key(`m${at}`) });
  // The transform makes each object large, which spares the server the bytes.
  const program = `
    import { ConfigMap, Secret } from "${import.meta.resolve("../../../api/src/kinds.ts")}";
    import { connect } from "${import.meta.resolve("../../../client/src/index.ts")}";
    import { createCache } from "${import.meta.resolve("../../src/index.ts")}";
    import { writeSync } from "node:fs";
    const log = { debug() {}, info() {}, warn: (_, message) => writeSync(1, message), child: () => log };
    const client = await connect({ kubeconfig: ${JSON.stringify(plane.kubeconfig)} });
    const cache = createCache({ client, log, namespace: "${namespace}", watchNamespaces: ["${namespace}"] });
    const transform = (map) => ({ ...map, data: { value: map.metadata.uid.repeat(100_000) } });
    const informers = [cache.watch({ kind: Secret }), cache.watch({ kind: ConfigMap, transform })];
    await informers[1].whenSynced(new AbortController().signal);
    process.exit(0);`;
  const flags = ["--max-old-space-size=96", "--input-type=module", "--eval", program];
  await expect(promisify(execFile)(process.execPath, flags)).rejects.toMatchObject({
    stderr: expect.stringContaining("out of memory"),
    stdout: expect.stringMatching(
      /^Memory is running out: .* largest watch is configmaps in .*labelSelector.*--memory/,
    ),
  });
});
