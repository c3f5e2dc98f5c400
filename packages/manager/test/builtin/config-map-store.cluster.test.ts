import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { systemClock } from "@keelson/api";
import { ConfigMap, Event } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { sharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, until } from "@keelson/controlplane/test/support";
import { configMapStore, Manager } from "../../src/index.ts";

const schema = z
  .object({ "min-scale": z.int().default(0), "max-scale": z.int().default(10), "to-zero": z.boolean().default(true) })
  .refine((config) => config["min-scale"] <= config["max-scale"], { path: ["min-scale"], error: "exceeds max-scale" });
const defaults = { "min-scale": 0, "max-scale": 10, "to-zero": true };

async function setUp(clock = systemClock) {
  const plane = await sharedControlPlane();
  const { kubeconfig } = plane;
  const [namespace, admin, lines] = [await freshNamespace(plane), await connect({ kubeconfig }), [] as string[]];
  const logDestination = { write: (line: string) => lines.push(line) };
  const manager = new Manager({
    name: "demo",
    kubeconfig,
    namespace,
    healthProbeBindAddress: "0",
    explainPort: 0,
    logDestination,
    clock,
  });
  const [stop, key] = [new AbortController(), { namespace, name: "settings" }];
  let running: Promise<void> | undefined;
  onTestFinished(async () => {
    stop.abort();
    await running?.catch(() => {});
    await admin.close();
  });
  return {
    admin,
    manager,
    namespace,
    lines,
    key,
    stop,
    start: () => (running = manager.run(stop.signal)),
    write: (data: Record<string, string>) => admin.apply(ConfigMap, { metadata: key, data }),
    logged: (text: string) => until(() => lines.some((line) => line.includes(text))),
  };
}

test("holds work back until it has loaded, follows edits, and keeps the last good value", async () => {
  const { admin, manager, namespace, key, start, write, logged } = await setUp();
  const changes: unknown[] = [];
  const store = configMapStore({
    name: "settings",
    schema,
    onChange: (now, before) => void changes.push([before?.["min-scale"], now["min-scale"]]),
  });
  let seen: unknown;
  manager.add({ name: "user", run: async () => void (seen = store.current) }, { when: [store.ready] });
  void start();
  await until(() => store.ready.reason === `ConfigMap ${namespace}/settings does not exist`);
  expect(() => store.current).toThrow("store.ready");

  await write({ "min-scale": "1\n", "to-zero": "false", _example: "ignored" });
  expect(await until(() => seen)).toEqual({ "min-scale": 1, "max-scale": 10, "to-zero": false });
  expect(Object.isFrozen(seen)).toBe(true);

  await write({ "min-scale": "11" });
  await logged("settings: min-scale: exceeds max-scale");
  await until(async () =>
    (await admin.list(Event, { namespace })).items.some((event) => event.reason === "InvalidConfiguration"),
  );
  expect(await manager.metrics.registry.metrics()).toMatch(/^keelson_config_valid\{.*\} 0$/m);
  await write({ "min-scael": "2" });
  await logged("Did you mean min-scale?");
  expect([store.current === seen, store.ready.isOpen]).toEqual([true, true]);

  await write({ "min-scale": "2" });
  await until(() => store.current["min-scale"] === 2);
  await write({ "min-scale": "2", "max-scale": "10" });
  await admin.delete(ConfigMap, key);
  await logged('does not exist","msg":"Keeping');
  expect([store.current, store.ready.isOpen]).toEqual([{ ...defaults, "min-scale": 2 }, true]);
  expect(changes).toEqual([
    [undefined, 1],
    [1, 2],
  ]);
});

test("reads a document under one key, and names the line of a mistake", async () => {
  const { manager, start, write, logged } = await setUp();
  const onChange = () => Promise.reject(new Error("a faulty hook"));
  const store = configMapStore({
    name: "settings",
    key: "a.yaml",
    schema: z.object({ db: z.object({ port: z.int() }) }),
    onChange,
  });
  manager.add(store);
  await write({ "a.yaml": "db:\n  port: 1\n", other: "ignored" });
  void start();
  await until(() => store.ready.isOpen);
  await logged("a faulty hook");
  await write({ "a.yaml": "db:\n  port: x\n" });
  await logged("settings, a.yaml:2: db.port: expected a number");
  await write({});
  await logged("has no key a.yaml");
  expect(store.current).toEqual({ db: { port: 1 } });
});

test("reads a key that kubectl put in binaryData, as it does with UTF-16", async () => {
  const { admin, manager, key, start } = await setUp();
  const utf16 = (text: string) => Buffer.from(`\uFEFF${text}\r\n`, "utf16le").toString("base64");
  const binaryData = { "a.yaml": utf16("min-scale: 1"), "max-scale": utf16("3"), "logo.png": "/wA=" };
  await admin.apply(ConfigMap, { metadata: key, binaryData });
  const stores = [undefined, "a.yaml"].map((each) => configMapStore({ name: "settings", schema, key: each }));
  for (const store of stores) manager.add(store);
  void start();
  await until(() => stores.every((store) => store.ready.isOpen));
  expect(stores.map((store) => store.current)).toMatchObject([{ "max-scale": 3 }, { "min-scale": 1 }]);
});

test("an onChange that hangs is reported, and edits follow once it returns", async () => {
  const { admin, manager, namespace, start, write, logged } = await setUp({
    ...systemClock,
    after: (ms, callback) => systemClock.after(ms === 30_000 ? 50 : ms, callback),
  });
  const hung = Promise.withResolvers<void>();
  onTestFinished(() => hung.resolve());
  const store = configMapStore({ name: "settings", schema, onChange: () => hung.promise });
  manager.add(store);
  await write({ "max-scale": "1" });
  void start();
  await logged("onChange has not returned after 30 s");
  expect(store.ready.reason).toContain("onChange has not returned");
  expect(await manager.metrics.registry.metrics()).toMatch(/^keelson_config_valid\{.*\} 0$/m);
  await until(async () =>
    (await admin.list(Event, { namespace })).items.some((event) => event.reason === "ConfigurationStalled"),
  );
  await write({ "max-scale": "2" });
  hung.resolve();
  await until(() => store.current["max-scale"] === 2);
  expect(await manager.metrics.registry.metrics()).toMatch(/^keelson_config_valid\{.*\} 1$/m);
});

test.each([
  [undefined, "settings does not exist"],
  [{ "max-scale": "many" }, "settings: max-scale: expected a number"],
])("can fail start-up: %j", async (data, message) => {
  const { manager, start, write } = await setUp();
  if (data) await write(data);
  manager.add(configMapStore({ name: "settings", schema, startup: "fail" }));
  await expect(start()).rejects.toThrow(message);
});

test("can start from the defaults, and stops cleanly while another store still waits", async () => {
  const { manager, start, write, stop, logged } = await setUp();
  const store = configMapStore({ name: "settings", schema, startup: "defaults" });
  manager.add(store);
  manager.add(configMapStore({ name: "absent", schema }));
  const running = start();
  await until(() => store.ready.isOpen);
  expect(store.current).toEqual(defaults);
  await write({ "max-scale": "3" });
  await until(() => store.current["max-scale"] === 3);
  await logged("absent does not exist");
  stop.abort();
  await running;
});

test("runs on every replica, and may read only its own ConfigMap", () => {
  const manager = new Manager({ name: "demo", namespace: "own", env: {} });
  const store = configMapStore({ name: "settings", schema });
  manager.add(store);
  expect(store.leader).toBe(false);
  expect(manager.describe().rules.filter((rule) => rule.resources?.includes("configmaps"))).toEqual([
    {
      apiGroups: [""],
      resources: ["configmaps"],
      resourceNames: ["settings"],
      verbs: ["get", "list", "watch"],
      namespace: "own",
    },
  ]);
});
