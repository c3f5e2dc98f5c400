import { expect, test } from "vitest";
import { allows, dynamicKind } from "@keelson/api";
import { ConfigMap, Node, Secret } from "@keelson/api/kinds";
import { childManager, crdsServed, gate, Manager, periodic } from "../../src/index.ts";
import type { ManagerOptions, Runnable } from "../../src/index.ts";

const make = (options: Partial<ManagerOptions> = {}) =>
  new Manager({ name: "op", namespace: "home", env: {}, ...options });
const user = (name: string, more: Partial<Runnable> = {}): Runnable => ({
  name,
  run: async () => {},
  permissions: [{ apiGroups: ["x"], resources: [name], verbs: ["get"] }],
  ...more,
});
const users = (manager: Manager) =>
  manager
    .describe()
    .rules.filter(({ apiGroups }) => apiGroups?.[0] === "x")
    .map(({ resources }) => resources![0]!)
    .toSorted();

test.each<[Partial<ManagerOptions>, RegExp]>([
  [{ name: "My Operator" }, /option name is wrong.*DNS label/],
  [{ watchNamespaces: ["a b"] }, /watchNamespaces/],
  [{ watchLabelSelector: "a in (" }, /watchLabelSelector/],
  [{ lease: { duration: "5s" } }, /duration > renewDeadline.*5s, 10s, 2s/],
  [{ drainTimeout: "-1s" }, /drainTimeout.*negative/],
  [{ healthProbeBindAddress: "8081" }, /healthProbeBindAddress.*:PORT/],
  [{ webhookPort: 70_000 }, /webhookPort/],
  [{ logLevel: "loud" }, /logLevel.*debug/],
])("the wrong option %j is named", (options, message) => {
  expect(() => make(options)).toThrow(message);
});

test("the defaults fit in a 30 s grace period, and need no Lease outside a cluster", () => {
  const { shutdownSeconds, ports, rules } = make().describe();
  expect(shutdownSeconds).toBe(30);
  expect(ports).toEqual([{ name: "health", port: 8081 }]);
  expect(rules.flatMap(({ resources }) => resources)).toEqual(["events"]);
});

test("each shard has a Lease of its own, however its selector is spelt, and may touch no other", () => {
  const shard = (watchLabelSelector?: string) => make({ leaderElect: true, watchLabelSelector }).describe();
  const names = [undefined, "shard=a,x=y", "x=y, shard=a", "shard=b", "!shard"].map(
    (each) => shard(each).options.lease.name,
  );
  expect(names[0]).toBe("op");
  expect(names[1]).toBe(names[2]);
  expect(new Set(names).size).toBe(4);
  const update = { verb: "update", group: "coordination.k8s.io", resource: "leases", namespace: "home" };
  expect(allows(shard("shard=b").rules, { ...update, name: names[3] })).toBe(true);
  expect(allows(shard("shard=b").rules, { ...update, name: "op" })).toBe(false);
});

test("--controllers chooses among leader work, and leaves infrastructure and needed keepers on", () => {
  const on = (...controllers: string[]) => {
    const manager = make({ controllers });
    const keeper = user("keeper");
    manager.add(keeper);
    manager.add(user("server", { leader: false }));
    manager.add(user("a"), { when: [gate("g", { keeper })] });
    manager.add(user("b"), { when: [gate("h", { keeper: user("implicit", { leader: false }) })] });
    manager.add(childManager("child", (child) => void child.add(user("c"))));
    return users(manager);
  };
  expect(on("*")).toEqual(["a", "b", "c", "implicit", "keeper", "server"]);
  expect(on("*", "-b", "-server")).toEqual(["a", "c", "keeper"]);
  expect(on("-b", "-c")).toEqual(["a", "keeper", "server"]);
  expect(on("a")).toEqual(["a", "keeper", "server"]);
  expect(on("child")).toEqual(["c", "server"]);
  expect(() => on("*", "-keeper")).toThrow('switches off "keeper", but "a" waits');
  expect(() => on("*", "-typo")).toThrow(/"typo".*a, b, c, child, implicit, keeper, server/);
});

test("a runnable that is permitted for later counts for RBAC and flags", () => {
  const manager = make();
  manager.permit(
    childManager("later", (child) => void child.add(user("a", { flags: { size: { description: "How big" } } }))),
  );
  expect(users(manager)).toEqual(["a"]);
  expect(manager.flags).toEqual({ size: { description: "How big" } });
});

test("crdsServed needs to read only its own CRDs", () => {
  const manager = make();
  const Widget = dynamicKind({ apiVersion: "a.example/v1", kind: "Widget" });
  manager.add(async () => {}, { when: [crdsServed([Widget, "gadgets.b.example"])] });
  expect(manager.describe().rules[0]).toMatchObject({
    resources: ["customresourcedefinitions"],
    resourceNames: ["widgets.a.example", "gadgets.b.example"],
    verbs: ["get", "list", "watch"],
  });
  expect(() => crdsServed([Secret])).toThrow("not the name of a CRD");
});

test("a confined operator may record Events beside all that it reads", () => {
  const manager = make({ watchNamespaces: ["a"] });
  manager.add(user("a", { declare: () => ({ reads: [{ kind: Node }, { kind: ConfigMap, namespace: "$own" }] }) }));
  const events = manager.describe().rules.filter(({ resources }) => resources?.[0] === "events");
  expect(events.map(({ namespace }) => namespace)).toEqual(["a", "default", "home"]);
});

test("mistakes in set-up are refused at once", () => {
  const manager = make();
  manager.add(user("a"));
  manager.add(async () => {});
  manager.add(async () => {});
  expect(() => manager.add(user("a"))).toThrow('already a runnable named "a"');
  expect(() => manager.add({ name: "half" } as Runnable)).toThrow('"half" is not a runnable');
  expect(() => manager.add(user("b"), { spread: true })).toThrow('"b" is not a controller, so it cannot be spread');
  expect(() => manager.healthz("ping", () => {})).toThrow("already a healthz check");
  expect(() => periodic("p", 0, () => {})).toThrow("above zero");
  // oxlint-disable-next-line typescript/no-misused-promises -- the mistake under test
  expect(() => childManager("c", async () => {})).toThrow("must not be async");
});
