// Clusters and add-ons have no namespace to keep tests apart, so every test that needs a server is in this file.
import { controllerOf, digest, ownerReference } from "keelson";
import { systemClock } from "keelson/api";
import type { Clock } from "keelson/api";
import { ConfigMap } from "keelson/kinds";
import { explore, startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { expect, test, vi } from "vitest";
import { affordable, halves } from "../../../e2e/support/faults.ts";
import { configKey, findType, typeOf } from "../src/configs.ts";
import {
  AddOnDeploymentConfig,
  AddOnTemplate,
  ClusterManagementAddOn,
  ManagedClusterAddOn,
} from "../src/kinds/addon.ts";
import { ManagedCluster, Placement } from "../src/kinds/cluster.ts";
import { addOnLabel, hashesAnnotation, ManifestWork } from "../src/kinds/work.ts";
import operator from "../src/operator.ts";
import { addClusters, addOn, clusters, decide, hubOptions, logLevelConfig, rollingUpdate } from "./hub.ts";

// The real functions, with their calls counted.
vi.mock("../src/configs.ts", { spy: true });

const startHub = (options?: HarnessOptions) =>
  startOperator(operator, { ...hubOptions, before: addClusters, ...options });

const setLogLevel = (t: Harness, config: string, value: string) =>
  t.patch(AddOnDeploymentConfig, config, { spec: { customizedVariables: [{ name: "LOG_LEVEL", value }] } });

/** An add-on that is installed on all four clusters, and changes on two at a time. */
async function installedEverywhere(t: Harness) {
  await decide(t, "all", clusters);
  const hello = await addOn(t, "hello", [{ name: "all", rolloutStrategy: rollingUpdate("50%") }]);
  for (const cluster of clusters) {
    await t.settled();
    await hello.report(cluster);
  }
  await t.settled();
  expect(await hello.progress()).toBe("False InstallSucceed 4/4");
  return hello;
}

test("placement: a managed add-on follows its decisions", async () => {
  await using t = await startHub();
  await decide(t, "some", ["c1", "c2"]);
  const hello = await addOn(t, "hello", [{ name: "some" }]);
  const unmanaged = await addOn(t, "unmanaged", [{ name: "some" }], { managed: false });
  await t.settled();
  expect(await hello.installedOn()).toEqual(["c1", "c2"]);
  for (const cluster of ["c1", "c2"]) expect(controllerOf(await hello.mca(cluster))?.uid).toBe(hello.cma.metadata.uid);
  expect(await t.exists(ManifestWork, hello.workKey("c1"))).toBe(true);

  await decide(t, "some", ["c2", "c3"]);
  await t.settled();
  expect(await hello.installedOn()).toEqual(["c2", "c3"]);
  expect(await t.exists(ManifestWork, hello.workKey("c3"))).toBe(true);
  await t.eventually(async () => !(await t.exists(ManifestWork, hello.workKey("c1"))));
  expect(await unmanaged.installedOn()).toEqual([]);

  await t.delete(Placement, "some");
  await t.settled();
  expect(await hello.installedOn()).toEqual([]);
});

test("placement: clusters that fail do not stop the others, and are reported together", async () => {
  await using t = await startHub();
  await decide(t, "some", ["absent-1", "c1", "absent-2", "c2"]);
  const hello = await addOn(t, "hello", [{ name: "some" }]);
  await t.eventually(async () => expect(await hello.installedOn()).toEqual(["c1", "c2"]));
  await t.eventually(async () => (await t.events(hello.cma)).some(({ note = "" }) => /absent-1.*absent-2/.test(note)));
});

test("install: works are rendered, and the clusters' reports reach the add-on", async () => {
  await using t = await startHub();
  await decide(t, "some", ["c1", "c2"]);
  const hello = await addOn(t, "hello", [{ name: "some" }]);
  await t.settled();
  const template = await t.get(AddOnTemplate, "hello");
  const config = await t.get(AddOnDeploymentConfig, "hello");
  expect(await hello.logLevels(["c1", "c2"])).toEqual(["4", "4"]);
  expect(await hello.progress()).toBe("True Installing 2/2");

  for (const cluster of ["c1", "c2"]) {
    const work = await hello.work(cluster);
    expect(work.spec?.workload?.manifests).toHaveLength(3);
    expect(JSON.stringify(work.spec)).toContain(`--cluster-name=${cluster}`);
    expect(JSON.stringify(work.spec)).not.toContain("{{");
    expect(controllerOf(work)?.uid).toBe((await hello.mca(cluster)).metadata.uid);
    expect(JSON.parse(work.metadata.annotations![hashesAnnotation]!)).toEqual({
      "addontemplates.addon.open-cluster-management.io//hello": digest(template.spec),
      [`addondeploymentconfigs.addon.open-cluster-management.io/${t.namespace}/hello`]: digest(config.spec),
    });
    expect(await hello.condition(cluster)).toMatchObject({ status: "False", reason: "WaitingForManifestApplied" });

    await hello.report(cluster, { Applied: "False" });
    await t.settled();
    expect(await hello.condition(cluster, "ManifestApplied")).toMatchObject({
      status: "False",
      reason: "AddonManifestAppliedFailed",
    });

    await hello.report(cluster, { Applied: "True" });
    await t.settled();
    expect(await hello.condition(cluster, "ManifestApplied")).toMatchObject({ reason: "AddonManifestApplied" });
    expect(await hello.condition(cluster)).toMatchObject({ status: "True", reason: "Installing" });
    expect(await hello.progress()).toBe("True Installing 2/2");

    await hello.report(cluster, { Available: "True" });
    await t.settled();
    expect(await hello.condition(cluster)).toMatchObject({ status: "False", reason: "InstallSucceed" });
  }
  expect(await hello.progress()).toBe("False InstallSucceed 2/2");
  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
});

test("rolling update: the second batch waits until all of the first is ready", async () => {
  await using t = await startHub();
  const hello = await installedEverywhere(t);
  const verbose = await logLevelConfig(t, "verbose", "9");
  const rest = () => Promise.all(["c3", "c4"].flatMap((each) => [hello.mca(each), hello.work(each)]));
  const before = await rest();

  await hello.place([{ name: "all", configs: [verbose], rolloutStrategy: rollingUpdate("50%") }]);
  await t.settled();
  expect(await hello.logLevels(clusters)).toEqual(["9", "9", "4", "4"]);
  expect(await hello.progress()).toBe("True Upgrading 2/4");
  // Its work still says Applied and Available, but of the old generation.
  expect(await hello.condition("c2")).toMatchObject({ status: "True", reason: "Upgrading" });
  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);

  await hello.report("c1");
  await hello.report("c2", { Applied: "True" });
  await t.settled();
  expect(await hello.condition("c1")).toMatchObject({ status: "False", reason: "UpgradeSucceed" });
  expect(await rest()).toEqual(before);

  await hello.report("c2");
  await t.settled();
  expect(await hello.logLevels(clusters)).toEqual(["9", "9", "9", "9"]);
  expect(await hello.progress()).toBe("True Upgrading 4/4");

  for (const cluster of ["c3", "c4"]) await hello.report(cluster);
  await t.settled();
  expect(await hello.progress()).toBe("False UpgradeSucceed 4/4");
  const applied = { ...t.key("verbose"), specHash: digest((await t.get(AddOnDeploymentConfig, "verbose")).spec) };
  expect(findType((await hello.progression())?.configReferences, verbose)).toMatchObject({
    desiredConfig: applied,
    lastAppliedConfig: applied,
    lastKnownGoodConfig: applied,
  });
});

test("rolling update: an edit in place goes in batches too, and can be halted and taken back", async () => {
  await using t = await startHub();
  const hello = await installedEverywhere(t);
  await hello.place([{ name: "all", rolloutStrategy: rollingUpdate(0) }]);
  await t.settled();
  await setLogLevel(t, "hello", "7");
  await t.settled();
  expect(await hello.logLevels(clusters)).toEqual(["4", "4", "4", "4"]);
  expect(await hello.progress()).toBe("True Upgrading 0/4");

  await hello.place([{ name: "all", rolloutStrategy: rollingUpdate(3) }]);
  await t.settled();
  expect(await hello.logLevels(clusters)).toEqual(["7", "7", "7", "4"]);

  await setLogLevel(t, "hello", "4");
  await t.settled();
  expect(await hello.logLevels(clusters)).toEqual(["4", "4", "4", "4"]);
  expect(await hello.progress()).toBe("False UpgradeSucceed 4/4");

  await t.delete(AddOnDeploymentConfig, "hello");
  await t.settled();
  expect(await hello.logLevels(clusters)).toEqual(["4", "4", "4", "4"]);
});

test("precedence: the later placement beats the earlier, and the MCA's own configs beat both", async () => {
  await using t = await startHub();
  await decide(t, "first", ["c1", "c2"]);
  await decide(t, "second", ["c2", "c3"]);
  const hello = await addOn(t, "hello", [
    { name: "first", configs: [await logLevelConfig(t, "first", "1")] },
    { name: "second", configs: [await logLevelConfig(t, "second", "2")] },
  ]);
  await t.settled();
  expect(await hello.logLevels(["c1", "c2", "c3"])).toEqual(["1", "2", "2"]);

  const own = await logLevelConfig(t, "own", "3");
  await t.patch(ManagedClusterAddOn, hello.mcaKey("c2"), { spec: { configs: [own] } });
  await t.settled();
  expect(await hello.logLevels(["c1", "c2", "c3"])).toEqual(["1", "3", "2"]);

  const reference = async () => findType((await hello.mca("c2")).status?.configReferences, own);
  const before = await reference();
  const specHash = digest((await setLogLevel(t, "own", "5")).spec);
  await t.settled();
  expect(before).toMatchObject({ name: "own", lastObservedGeneration: 1 });
  expect(before?.desiredConfig?.specHash).not.toBe(specHash);
  expect(await reference()).toMatchObject({ desiredConfig: { specHash }, lastObservedGeneration: 2 });
  expect((await hello.work("c2")).metadata.annotations?.[hashesAnnotation]).toContain(specHash);
  expect(await hello.logLevels(["c1", "c2", "c3"])).toEqual(["1", "5", "2"]);

  await hello.report("c2");
  await t.settled();
  const unknown = { ...typeOf(ConfigMap), ...t.key("settings") };
  await t.patch(ManagedClusterAddOn, hello.mcaKey("c2"), { spec: { configs: [own, unknown] } });
  await t.settled();
  expect(await hello.condition("c2")).toMatchObject({ status: "False", reason: "ConfigurationUnsupported" });

  await t.patch(ManagedClusterAddOn, hello.mcaKey("c2"), { spec: { configs: [own] } });
  await t.settled();
  expect(await hello.condition("c2")).toMatchObject({ status: "False", reason: "UpgradeSucceed" });
});

test("manual: a hand-made MCA is adopted and deployed, and goes with its add-on", async () => {
  await using t = await startHub({ proxy: true });
  const stranger = await t.create(ManifestWork, { metadata: { namespace: "c1", name: "stranger" }, spec: {} });
  const otherOwner = ownerReference(await t.get(ManagedCluster, "c2"));
  await t.create(ManagedClusterAddOn, { metadata: { namespace: "c1", name: "hello" }, spec: {} });
  await t.create(ManagedClusterAddOn, {
    metadata: { namespace: "c2", name: "hello", ownerReferences: [otherOwner] },
    spec: {},
  });
  await t.settled();
  const hello = await addOn(t, "hello");
  await t.settled();

  const adoption = ownerReference(hello.cma, { controller: true });
  const { metadata, status } = await hello.mca("c1");
  expect(metadata.ownerReferences).toEqual([adoption]);
  expect((await hello.mca("c2")).metadata.ownerReferences).toEqual([otherOwner, adoption]);
  expect(status?.supportedConfigs).toEqual([typeOf(AddOnDeploymentConfig), typeOf(AddOnTemplate)]);
  expect(status?.configReferences).toMatchObject([
    { ...typeOf(AddOnDeploymentConfig), desiredConfig: t.key("hello") },
    { ...typeOf(AddOnTemplate), desiredConfig: { name: "hello" } },
  ]);
  expect(await hello.logLevels(["c1"])).toEqual(["4"]);
  expect(await hello.progression()).toBeUndefined();

  // Three works exist, and the server has sent two.
  const caches = t.operator.manager.inspect().watches.filter(({ resource }) => resource.startsWith("manifestworks"));
  expect(caches).toMatchObject([{ objects: 2 }]);
  const watches = t.proxy.watches.filter(({ resource }) => resource === "manifestworks");
  expect(watches.map(({ query }) => query.get("labelSelector"))).toEqual([addOnLabel]);

  await t.delete(ClusterManagementAddOn, "hello");
  await t.eventually(async () => !(await t.exists(ManagedClusterAddOn, hello.mcaKey("c1"))));
  await t.eventually(async () => !(await t.exists(ManifestWork, hello.workKey("c1"))));
  expect(await t.get(ManifestWork, stranger.metadata)).toEqual(stranger);
  await t.settled();
  expect(t.operator.manager.inspect().runnables.filter(({ name }) => name.includes("hello"))).toEqual([]);
});

test("child lifecycle: a child manager runs while its add-on takes templates, and leaves nothing behind", async () => {
  const timers = new Set<object>();
  const clock: Clock = {
    ...systemClock,
    after(ms, callback) {
      const timer = {};
      timers.add(timer);
      const cancel = systemClock.after(ms, () => timers.delete(timer) && callback());
      return () => timers.delete(timer) && cancel();
    },
  };
  await using t = await startHub({ proxy: true, options: { clock } });
  await decide(t, "one", ["c1"]);
  const [fickle, steady] = [await addOn(t, "fickle", [{ name: "one" }]), await addOn(t, "steady", [{ name: "one" }])];
  const takeTemplates = async (cma: ClusterManagementAddOn, wanted: boolean) => {
    const supportedConfigs = cma.spec?.supportedConfigs?.filter((each) => wanted || each.resource !== "addontemplates");
    await t.patch(ClusterManagementAddOn, cma.metadata, { spec: { supportedConfigs } });
    await t.settled();
  };
  const footprint = async () => {
    await t.settled();
    // Each handler of deployment configs works out the key of a new one.
    const unused = await t.create(AddOnDeploymentConfig, { metadata: { generateName: "unused-" } });
    await t.settled();
    return {
      runnables: t.operator.manager
        .inspect()
        .runnables.map(({ name }) => name)
        .sort(),
      watches: t.operator.manager
        .inspect()
        .watches.map(({ resource }) => resource)
        .sort(),
      handlers: vi.mocked(configKey).mock.calls.filter(([, { name }]) => name === unused.metadata.name).length,
      timers: timers.size,
    };
  };
  const before = await footprint();
  expect(before.watches).toEqual([...new Set(before.watches)]);
  expect(before.handlers).toBe(4);
  t.proxy.requests.length = 0;

  for (let cycle = 0; cycle < 20; cycle++) {
    await takeTemplates(fickle.cma, false);
    for (const each of [fickle, steady]) await t.delete(ManifestWork, each.workKey("c1"));
    await t.settled();
    expect(await t.exists(ManifestWork, fickle.workKey("c1"))).toBe(false);
    expect(await t.exists(ManifestWork, steady.workKey("c1"))).toBe(true);
    if (cycle === 0) expect(await footprint()).toMatchObject({ handlers: 2, timers: before.timers - 3 });

    await takeTemplates(fickle.cma, true);
    expect(await t.exists(ManifestWork, fickle.workKey("c1"))).toBe(true);
  }
  expect(await footprint()).toEqual(before);

  // The caches outlive even the last child.
  for (const { cma } of [fickle, steady]) await takeTemplates(cma, false);
  expect(await footprint()).toMatchObject({ watches: before.watches, handlers: 0 });
  // An informer that had started anew would have listed whole objects. Waiting for quiet lists only metadata.
  const lists = t.proxy.requests.filter(
    ({ method, resource, name, watch }) => method === "GET" && resource && !name && !watch,
  );
  expect(lists.filter(({ headers }) => !headers.accept?.includes("PartialObjectMetadata"))).toEqual([]);
});

test("an add-on that is made again in the middle of a rolling update keeps to its batches", async () => {
  await using t = await startHub();
  const hello = await installedEverywhere(t);
  const configs = [await logLevelConfig(t, "verbose", "9")];
  await hello.place([{ name: "all", rolloutStrategy: rollingUpdate("50%"), configs }]);
  await t.settled();
  const later = async () => (await hello.mca("c4")).status?.configReferences;
  const before = await later();

  const { metadata, spec } = await t.get(ClusterManagementAddOn, "hello");
  await t.client.delete(ClusterManagementAddOn, metadata, { propagationPolicy: "Orphan" });
  await t.eventually(async () => !(await t.exists(ClusterManagementAddOn, "hello")));
  await t.create(ClusterManagementAddOn, { metadata: { name: "hello", annotations: metadata.annotations }, spec });
  await t.settled();
  expect(await later()).toEqual(before);
  expect(await hello.logLevels(clusters)).toEqual(["9", "9", "4", "4"]);
});

test("the six controllers have their own worker counts", async () => {
  await using t = await startOperator(operator, hubOptions);
  expect(t.operator.manager.inspect().runnables).toMatchObject([
    { name: "addon-management-controller", report: { workers: 2 } },
    { name: "addon-configuration-controller", report: { workers: 2 } },
    { name: "addon-owner-controller", report: { workers: 2 } },
    { name: "addon-progressing-controller", report: { workers: 2 } },
    { name: "management-addon-status-controller", report: { workers: 2 } },
    { name: "addon-template-controller", report: { workers: 1 } },
  ]);
});

test.for(halves)("an install and a rolling update survive %s", async ([, only]) => {
  const pair = ["c1", "c2"];
  const scenario = async (t: Harness) => {
    const rolloutStrategy = rollingUpdate(1);
    await decide(t, "both", pair);
    const hello = await addOn(t, "hello", [{ name: "both", rolloutStrategy }]);
    for (const cluster of pair) {
      await t.settled();
      await hello.report(cluster);
    }
    await t.eventually(async () => expect(await hello.progress()).toBe("False InstallSucceed 2/2"));

    await hello.place([{ name: "both", rolloutStrategy, configs: [await logLevelConfig(t, "verbose", "9")] }]);
    await t.settled();
    expect(await hello.logLevels(pair)).toEqual(["9", "4"]);
    for (const cluster of pair) {
      await hello.report(cluster);
      await t.settled();
    }
    expect(await hello.progress()).toBe("False UpgradeSucceed 2/2");
  };
  const { passed } = await explore(operator, scenario, {
    ...hubOptions,
    before: (t) => addClusters(t, pair),
    ...affordable(only),
  });
  expect(passed).not.toEqual([]);
});
