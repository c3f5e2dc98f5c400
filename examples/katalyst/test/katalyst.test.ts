// CustomNodeConfigs and the target types belong to the whole cluster, so every test that runs the operator is here.
import { join } from "node:path";
import { defineKind, findCondition, z } from "keelson";
import type { Condition, Kind } from "keelson";
import { readManifests } from "keelson/client";
import { CustomResourceDefinition, Namespace } from "keelson/kinds";
import { explore, startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { expect, test } from "vitest";
import { sharedFolder } from "../../../packages/controlplane/test/support.ts";
import { halves } from "../../../e2e/support/faults.ts";
import { CustomNodeConfig, group, KatalystCustomConfig } from "../src/kinds.ts";
import operator from "../src/operator.ts";
import { hashAnnotation } from "../src/target.ts";

const samples = join(import.meta.dirname, "../samples");
const upstream = sharedFolder && join(sharedFolder, "operators/data/katalyst");
const upstreamCrd = (plural: string) => upstream && join(upstream, "crds", `${group}_${plural}.yaml`);
const authCrd = upstreamCrd("authconfigurations") ?? join(samples, "auth-crd.yaml");

const version = "v1alpha1";
const QoS = defineKind({ group, version, kind: "AdminQoSConfiguration", spec: z.looseObject({}) });
const Auth = defineKind({ group, version, kind: "AuthConfiguration", spec: z.looseObject({}) });
const typeOf = (kind: Kind) => ({ group: kind.group, version: kind.version, resource: kind.plural });

const options: HarnessOptions = {
  clusterWide: true,
  install: [
    upstreamCrd(QoS.plural) ?? join(samples, "adminqos-crd.yaml"),
    ...[KatalystCustomConfig, CustomNodeConfig].flatMap(({ plural }) => upstreamCrd(plural) ?? []),
    join(samples, "nodes.yaml"),
  ],
  before: (t) => register(t, "qos", typeOf(QoS)),
};

function register(t: Harness, name: string, targetType: ReturnType<typeof typeOf>, priorities = [0, 1]) {
  const nodeLabelSelectorAllowedKeyList = priorities.map((priority) => ({ priority, keyList: ["pool"] }));
  return t.create(KatalystCustomConfig, { metadata: { name }, spec: { targetType, nodeLabelSelectorAllowedKeyList } });
}

const reclaim = (enableReclaim: boolean) => ({ reclaimedResourceConfig: { enableReclaim } });

const target = (t: Harness, name: string, spec: object = {}, namespace?: string) =>
  t.create(QoS, { metadata: { namespace, name }, spec: { config: reclaim(true), ...spec } });

/** The entries of n1, n2 and n3, once the operator is at rest. */
async function entries(t: Harness) {
  await t.settled();
  return (await t.list(CustomNodeConfig)).map(({ status }) => status?.katalystCustomConfigList ?? []);
}

const winners = async (t: Harness) => (await entries(t)).map((list) => list.map((each) => each.configName).join());

async function validity(t: Harness, kind: typeof QoS | typeof KatalystCustomConfig, name: string) {
  await t.settled();
  const { metadata, status } = await t.get(kind, name);
  expect(status?.observedGeneration).toBe(metadata.generation);
  return findCondition<Condition>(status?.conditions, "Valid");
}

const normal = { status: "True", reason: "Normal" };
const refused = (reason: string, words = "") => ({ status: "False", reason, message: expect.stringContaining(words) });

test("a global target is held, hashed and given to every node", async () => {
  await using t = await startOperator(operator, options);
  await target(t, "global");
  expect(await validity(t, QoS, "global")).toMatchObject(normal);
  const { metadata } = await t.get(QoS, "global");
  expect(metadata.finalizers?.toSorted()).toEqual(
    ["cnc", "kcc", "kcct"].map((name) => `kcct.katalyst.kubewharf.io/${name}-controller`),
  );
  expect(metadata.annotations).toEqual({ [hashAnnotation]: "79f39a3b98c6" });
  const entry = { configType: typeOf(QoS), configNamespace: t.namespace, configName: "global", hash: "79f39a3b98c6" };
  expect(await entries(t)).toEqual([[entry], [entry], [entry]]);

  await t.patch(QoS, "global", { spec: { config: reclaim(false) } });
  await t.settled();
  const edited = { ...entry, hash: (await t.get(QoS, "global")).metadata.annotations?.[hashAnnotation] };
  expect(edited).not.toEqual(entry);
  expect(await entries(t)).toEqual([[edited], [edited], [edited]]);
  expect(await t.operator.metrics()).toContain(
    `katalyst_decisions_total{controller="cnc",type="${QoS.plural}.${version}.${group}",decision="Assigned"} 6`,
  );

  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
  expect(t.logs.filter(({ level }) => level === "error" || level === "warn")).toEqual([]);
});

test("node names beat selectors, which beat the global target, until they expire", async () => {
  await using t = await startOperator(operator, options);
  await target(t, "global");
  expect(await winners(t)).toEqual(["global", "global", "global"]);
  await target(t, "a", { nodeLabelSelector: "pool=a" });
  expect(await winners(t)).toEqual(["a", "global", "global"]);
  await target(t, "ab", { nodeLabelSelector: "pool in (a,b)", priority: 1 });
  expect(await winners(t)).toEqual(["ab", "ab", "global"]);

  await target(t, "brief", { ephemeralSelector: { nodeNames: ["n1"], lastDuration: "5m" } });
  t.clock.advance("4m");
  expect(await winners(t)).toEqual(["brief", "ab", "global"]);
  t.clock.advance("1m");
  await t.eventually(async () => !(await t.exists(QoS, "brief")));
  expect(await winners(t)).toEqual(["ab", "ab", "global"]);

  await t.patch(CustomNodeConfig, "n3", { metadata: { labels: { pool: "b" } } });
  expect(await winners(t)).toEqual(["ab", "ab", "ab"]);
});

test("a clash marks both sides across namespaces, and leaves nodes as they are", async () => {
  await using t = await startOperator(operator, options);
  const invalid = async () => (await t.get(KatalystCustomConfig, "qos")).status?.invalidTargetConfigList;
  await target(t, "a", { nodeLabelSelector: "pool=a" });
  expect(await winners(t)).toEqual(["a", "", ""]);

  const other = `${t.namespace}-other`;
  await t.create(Namespace, { metadata: { name: other } });
  const { metadata: rival } = await target(t, "ab", { nodeLabelSelector: "pool in (a,b)" }, other);
  expect(await validity(t, QoS, "a")).toMatchObject(refused("ValidateFailed", `${other}/ab`));
  expect((await t.get(QoS, rival)).status?.conditions).toMatchObject([refused("ValidateFailed", `${t.namespace}/a`)]);
  expect(await invalid()).toEqual([`${other}/ab`, `${t.namespace}/a`]);
  expect(await winners(t)).toEqual(["a", "", ""]);

  await t.delete(QoS, rival);
  expect(await validity(t, QoS, "a")).toMatchObject(normal);
  expect(await invalid()).toBeUndefined();
  expect(await t.exists(QoS, rival)).toBe(false);
});

test("a kind is taken up when its CRD is installed, and let go when that is deleted", async () => {
  await using t = await startOperator(operator, options);
  const becomes = (verdict: object) =>
    t.eventually(async () => {
      t.clock.advance("5s");
      expect(await validity(t, KatalystCustomConfig, "auth")).toMatchObject(verdict);
    });
  await target(t, "global");
  await register(t, "auth", typeOf(Auth));
  expect(await validity(t, KatalystCustomConfig, "auth")).toMatchObject(refused("TargetTypeNotExist"));

  await t.install(authCrd);
  await becomes(normal);
  await t.create(Auth, { metadata: { name: "access" }, spec: { config: {} } });
  await t.eventually(async () => {
    t.clock.advance("5s");
    expect(await winners(t)).toEqual(["global,access", "global,access", "global,access"]);
  });

  const crd = `${Auth.plural}.${group}`;
  await t.delete(CustomResourceDefinition, crd);
  await t.eventually(async () => !(await t.exists(CustomResourceDefinition, crd)));
  await becomes(refused("TargetTypeNotExist"));
});

test("a KCC that is wrong says why, and troubles no other type", async () => {
  await using t = await startOperator(operator, options);
  const kcc = (name: string) => validity(t, KatalystCustomConfig, name);
  await register(t, "apps", { group: "apps", version: "v1", resource: "deployments" });
  await register(t, "itself", typeOf(KatalystCustomConfig));
  await register(t, "nonsense", { group, version: "../v1", resource: "" });
  await target(t, "global");
  expect(await kcc("apps")).toMatchObject(refused("TargetTypeNotAllowed"));
  expect(await kcc("itself")).toMatchObject(refused("TargetTypeNotAllowed"));
  expect(await kcc("nonsense")).toMatchObject(refused("TargetTypeNotExist"));
  expect(await winners(t)).toEqual(["global", "global", "global"]);

  await register(t, "second", typeOf(QoS));
  expect(await kcc("qos")).toMatchObject(refused("TargetTypeOverlap", "/second"));
  expect(await kcc("second")).toMatchObject(refused("TargetTypeOverlap", "/qos"));
  expect(await validity(t, QoS, "global")).toMatchObject(refused("MatchMoreOrLessThanOneKCC"));

  await t.patch(KatalystCustomConfig, "second", { spec: { targetType: typeOf(Auth) } });
  expect(await kcc("qos")).toMatchObject(normal);
  expect(await validity(t, QoS, "global")).toMatchObject(normal);

  const twice = [0, 0].map((priority) => ({ priority, keyList: ["pool"] }));
  await t.patch(KatalystCustomConfig, "qos", { spec: { nodeLabelSelectorAllowedKeyList: twice } });
  expect(await kcc("qos")).toMatchObject(refused("PrioritySelectorKeyInvalid"));
  expect(t.logs.filter(({ level }) => level === "error")).toEqual([]);
});

test("a dry run has work for every controller, and stores none of it", async () => {
  await using t = await startOperator(operator, { ...options, proxy: true });
  await target(t, "global");
  await t.settled();
  await t.operator.stop();
  await register(t, "auth", typeOf(Auth));
  await t.patch(CustomNodeConfig, "n1", { status: { katalystCustomConfigList: null } }, { subresource: "status" });
  const everything = () => Promise.all([KatalystCustomConfig, CustomNodeConfig, QoS].map((kind) => t.list(kind)));
  await t.patch(QoS, "global", { metadata: { annotations: { [hashAnnotation]: "outdated" }, finalizers: null } });
  const before = await everything();

  const from = t.proxy.requests.length;
  await t.operator.start({ args: ["--dry-run"] });
  const tried = t.proxy.requests.slice(from).filter(({ method }) => method !== "GET");
  expect(new Set(tried.map(({ resource }) => resource))).toEqual(
    new Set([KatalystCustomConfig.plural, CustomNodeConfig.plural, QoS.plural]),
  );
  expect(await everything()).toEqual(before);
});

test("a deleted KCC waits for its targets, then its watch and entries go, and it can come back", async () => {
  await using t = await startOperator(operator, { ...options, proxy: true });
  const watches = () => t.proxy.watches.filter(({ resource }) => resource === QoS.plural).length;
  await target(t, "global");
  expect(await winners(t)).toEqual(["global", "global", "global"]);
  expect(watches()).toBe(1);

  await t.delete(KatalystCustomConfig, "qos");
  expect(await validity(t, KatalystCustomConfig, "qos")).toMatchObject(refused("Terminating"));
  await t.operator.restart();
  await t.delete(QoS, "global");
  expect(await winners(t)).toEqual(["", "", ""]);
  expect(await t.exists(KatalystCustomConfig, "qos")).toBe(false);
  await t.eventually(() => watches() === 0);

  await register(t, "qos", typeOf(QoS));
  await t.settled();
  await target(t, "again");
  expect(await winners(t)).toEqual(["again", "again", "again"]);
  expect(watches()).toBe(1);
});

test("controllers are switched on by name", async () => {
  await using t = await startOperator(operator, { ...options, args: ["--controllers=kcc,kcct"] });
  await target(t, "global");
  expect(await validity(t, QoS, "global")).toMatchObject(normal);
  expect((await t.get(QoS, "global")).metadata.finalizers).toHaveLength(2);
  expect(await winners(t)).toEqual(["", "", ""]);

  await t.operator.restart({ args: ["--controllers=cnc"] });
  expect(await winners(t)).toEqual(["global", "global", "global"]);
});

test("--kcc-valid-api-group-set replaces the allowed groups", async () => {
  await using t = await startOperator(operator, {
    ...options,
    args: ["--kcc-valid-api-group-set=a.example,b.example"],
  });
  expect(await validity(t, KatalystCustomConfig, "qos")).toMatchObject(
    refused("TargetTypeNotAllowed", "a.example, b.example"),
  );
});

test.skipIf(!upstream)("Katalyst's own sample names a kind that is not served", async () => {
  const [sample] = await readManifests(join(upstream!, "samples"));
  await using t = await startOperator(operator, options);
  await t.install(sample!);
  expect(await validity(t, KatalystCustomConfig, "eviction-configuration")).toMatchObject(
    refused("TargetTypeNotExist"),
  );
});

test.for(halves)("what nodes end up with survives %s", async ([, only]) => {
  const scenario = async (t: Harness) => {
    await register(t, "qos", typeOf(QoS));
    await target(t, "global");
    await t.settled();
    await target(t, "a", { nodeLabelSelector: "pool=a" });
    expect(await winners(t)).toEqual(["a", "global", "global"]);
    await t.delete(QoS, "a");
    expect(await winners(t)).toEqual(["global", "global", "global"]);
  };
  const { passed } = await explore(operator, scenario, { ...options, before: undefined, only });
  expect(passed).not.toEqual([]);
});
