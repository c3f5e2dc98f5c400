// The rules that need no server.
import { expect, test } from "vitest";
import { typeOf } from "../src/configs.ts";
import { cmasByConfig, cmasByPlacement, hooksByHostedAddOn, worksByAddOn, worksByHostedAddOn } from "../src/indexes.ts";
import { AddOnTemplate, ClusterManagementAddOn } from "../src/kinds/addon.ts";
import type { AddOnDeploymentConfig, ManagedClusterAddOn } from "../src/kinds/addon.ts";
import { addOnLabel, addOnNamespaceLabel } from "../src/kinds/work.ts";
import type { ManifestWork } from "../src/kinds/work.ts";
import { batchSize, moveTo } from "../src/rollout.ts";
import { render } from "../src/template/render.ts";
import { rollingUpdate } from "./hub.ts";

function rendered(text: string, variables: Record<string, string>, registration?: object[]) {
  const mca = { metadata: { namespace: "c1" }, spec: { installNamespace: "agents" } };
  const manifests = [{ apiVersion: "v1", kind: "ConfigMap", data: { text } }];
  const template = { spec: { agentSpec: { workload: { manifests } }, registration } };
  const config = { spec: { customizedVariables: Object.entries(variables).map(([name, value]) => ({ name, value })) } };
  return render(
    mca as ManagedClusterAddOn,
    template as unknown as AddOnTemplate,
    config as unknown as AddOnDeploymentConfig,
  )[0]?.data;
}

test("later variables win, and unknown ones are empty", () => {
  const text = "{{HUB_KUBECONFIG}} {{CLUSTER_NAME}} {{INSTALL_NAMESPACE}} [{{constructor}}]";
  expect(rendered(text, {})).toEqual({ text: " c1 agents []" });
  expect(rendered(text, {}, [{}])).toEqual({ text: "/managed/hub-kubeconfig/kubeconfig c1 agents []" });
  const everything = { HUB_KUBECONFIG: "mine", CLUSTER_NAME: "mine", INSTALL_NAMESPACE: "mine" };
  expect(rendered(text, everything, [{}])).toEqual({ text: "mine c1 agents []" });
});

test("a variable's value stays text", () => {
  const value = '", "other": "\\ \n $& {{CLUSTER_NAME}}';
  expect(rendered("{{VALUE}} {{ .Helm }}", { VALUE: value })).toEqual({ text: `${value} {{ .Helm }}` });
});

test("a batch is a number of clusters, or a share of them rounded up", () => {
  const placement = { namespace: "default", name: "all" };
  const size = (limit: string | number) => batchSize({ ...placement, rolloutStrategy: rollingUpdate(limit) }, 5);
  expect([2, 0, "0%", "1%", "50%", "100%"].map(size)).toEqual([2, 0, 0, 1, 3, 5]);
  expect(batchSize({ ...placement, rolloutStrategy: { type: "RollingUpdate" } }, 5)).toBe(2);
  expect(batchSize(placement, 5)).toBe(Infinity);
  for (const wrong of [-1, "half"]) expect(() => size(wrong)).toThrow("Placement default/all has maxConcurrency");
});

test("a reference keeps what was applied, and forgets the generation only when it moves to another object", () => {
  const type = typeOf(AddOnTemplate);
  const lastAppliedConfig = { name: "a", specHash: "1" };
  const actual = [
    { ...type, name: "a", lastAppliedConfig, lastObservedGeneration: 3 },
    { group: "", resource: "unwanted", name: "x" },
  ];
  const move = (name: string) => moveTo([{ ...type, desiredConfig: { name, specHash: "2" } }], actual);
  expect(move("a")).toMatchObject([{ name: "a", lastAppliedConfig, lastObservedGeneration: 3 }]);
  expect(move("b")).toMatchObject([{ name: "b", lastAppliedConfig, lastObservedGeneration: 0 }]);
});

test("works are filed by add-on, with hosted ones and hooks apart", () => {
  const keys = (name: string, home?: string) => {
    const labels = { [addOnLabel]: "a", ...(home && { [addOnNamespaceLabel]: home }) };
    const work = { metadata: { namespace: "c1", name, labels } } as unknown as ManifestWork;
    return [worksByAddOn, worksByHostedAddOn, hooksByHostedAddOn].map((index) => index.keys(work));
  };
  expect(keys("addon-a-deploy-0")).toEqual([["c1/a"], [], []]);
  expect(keys("addon-a-deploy-0", "c2")).toEqual([[], ["c2/a"], []]);
  expect(keys("addon-a-pre-delete-0", "c2")).toEqual([[], [], ["c2/a"]]);
  expect(keys("addon-a-pre-delete")).toEqual([[], [], []]);
});

test("an add-on is filed under each placement in use, and each config in its status", () => {
  const placements = ["a", "b"].map((name) => ({ namespace: "ns", name }));
  const cma = (fields: object) => ({ kind: ClusterManagementAddOn.kind, ...fields }) as ClusterManagementAddOn;
  const keys = (type: string) => cmasByPlacement.keys(cma({ spec: { installStrategy: { type, placements } } }));
  expect([keys("Placements"), keys("Manual")]).toEqual([["ns/a", "ns/b"], []]);

  const status = {
    defaultconfigReferences: [{ group: "g", resource: "templates", desiredConfig: { name: "t" } }],
    installProgressions: [{ configReferences: [{ group: "g", resource: "configs", desiredConfig: placements[0] }] }],
  };
  expect(cmasByConfig.keys(cma({ status }))).toEqual(["g/templates/t", "g/configs/ns/a"]);
});
