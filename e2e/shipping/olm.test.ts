import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { certificates, defineOperator, ownNamespace, webhookServer } from "keelson";
import { ConfigMap, Pod, Secret } from "keelson/kinds";
import type { Manager } from "keelson/manager";
import { install, olmBundle } from "keelson/manifests";
import { expect, onTestFinished, test } from "vitest";
import { freshNamespace, toolFolder, until } from "../../packages/controlplane/test/support.ts";
import operator, { Crate } from "../fixtures/depot/src/operator.ts";
import { execute, keelson } from "../support/cli.ts";
import { depot, image, long, objectsIn, startCluster, succeeds } from "./cluster.ts";

const options = { image: "registry.example.com/depot:1.2.3" };
const csvOf = (files: Record<string, string>) =>
  objectsIn(Object.entries(files).find(([path]) => path.includes("clusterserviceversion"))![1])[0];
const bundleOf = (setup: (manager: Manager) => unknown) => olmBundle(defineOperator({ name: "op", setup }), options);
const modesOf = (csv: any) => csv.spec.installModes.filter((mode: any) => mode.supported).map((mode: any) => mode.type);

test("a bundle leaves certificates, conversion and namespaces to OLM", async () => {
  const files = await olmBundle(operator, options);
  const csv = csvOf(files);
  expect(csv.metadata.name).toBe("depot.v1.2.3");
  expect(modesOf(csv)).toEqual(["AllNamespaces"]);
  expect(csv.spec.webhookdefinitions.map((each: any) => each.webhookPath)).toEqual(["/bad", "/convert"]);
  expect(JSON.stringify(csv.spec.install.spec)).not.toMatch(/secrets|webhookconfigurations/);
  expect(
    objectsIn(files["manifests/crates.depot.keelson.dev.customresourcedefinition.yaml"]!)[0].spec,
  ).not.toHaveProperty("conversion");
  expect(modesOf(csvOf(await olmBundle(operator, { ...options, args: ["--convert=false"] })))).toEqual([
    "OwnNamespace",
    "AllNamespaces",
  ]);
});

test("under AllNamespaces it may record a finished migration, and no right of a watched namespace is cluster-wide", async () => {
  const [{ rules }] = csvOf(await olmBundle(operator, options)).spec.install.spec.clusterPermissions;
  expect(rules.flatMap(({ resources }: any) => resources).toSorted()).toEqual([
    "customresourcedefinitions",
    "customresourcedefinitions/status",
    "events",
    "subjectaccessreviews",
    "tokenreviews",
  ]);
});

test("a right in the operator's own namespace does not spread to those that it watches", async () => {
  const files = await bundleOf((manager) => manager.permit({ kind: Secret, verbs: ["get"], namespace: ownNamespace }));
  expect(JSON.stringify(csvOf(files))).not.toContain("secrets");
  expect(objectsIn(files["manifests/op-own-namespace.role.yaml"]!)[0].rules).toMatchObject([
    { resources: ["secrets"] },
  ]);
});

const hooked = (declared: object) => (manager: Manager) =>
  manager.add(webhookServer({ certs: certificates() }).mutate(Pod, declared, () => {}));

test.each([
  ["cannot spare kube-system", hooked({})],
  ["cannot spare kube-system", hooked({ objectSelector: "inject!=false" })],
  ["namespaceSelector", hooked({ objectSelector: "inject", namespaceSelector: "team=a" })],
  ["matchConditions", hooked({ objectSelector: "inject", matchConditions: [{ name: "a", expression: "true" }] })],
  [
    "in the namespace audit",
    (manager: Manager) => manager.permit({ kind: ConfigMap, verbs: ["create"], namespace: "audit" }),
  ],
])("what OLM cannot keep is refused: %s", async (reason, setup) => {
  await expect(bundleOf(setup)).rejects.toThrow(reason);
});

test.runIf(long)("operator-framework's validators pass it, and it runs with what OLM would hand it", async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.close());
  const { admin, plane } = cluster;
  const out = join(plane.directory, "bundle");
  await succeeds(
    keelson(
      "manifests",
      depot,
      "--format=olm",
      "--out",
      out,
      image,
      "--replicas=2",
      "--network-policy",
      "--",
      "--pods=labelled",
    ),
  );
  const findings = await succeeds(execute(join(await toolFolder("olm"), "validate-bundle"), [out]));
  expect(findings).not.toMatch(/Error/);

  const names = await readdir(join(out, "manifests"));
  const objects = (await Promise.all(names.map((name) => readFile(join(out, "manifests", name), "utf8")))).flatMap(
    objectsIn,
  );
  const csv = objects.find(({ kind }) => kind === "ClusterServiceVersion");
  expect(JSON.parse(csv.metadata.annotations["alm-examples"])).toMatchObject([{ kind: "Crate" }]);
  const { permissions, clusterPermissions, deployments } = csv.spec.install.spec;
  const [home, target] = await Promise.all([freshNamespace(plane), freshNamespace(plane)]);
  const apiVersion = "rbac.authorization.k8s.io/v1";
  const grant = (kind: string, rules: object[], namespace?: string) => [
    { apiVersion, kind, metadata: { name: "depot", namespace }, rules },
    {
      apiVersion,
      kind: `${kind}Binding`,
      metadata: { name: "depot", namespace },
      roleRef: { kind, name: "depot", apiGroup: "rbac.authorization.k8s.io" },
      subjects: [{ kind: "ServiceAccount", name: "depot", namespace: home }],
    },
  ];
  await install(
    admin,
    [
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "depot" } },
      ...objects.filter((each) => each !== csv),
      { apiVersion: "apps/v1", kind: "Deployment", metadata: { name: deployments[0].name }, spec: deployments[0].spec },
      ...grant("ClusterRole", clusterPermissions[0].rules),
      ...[home, target].flatMap((namespace) => grant("Role", permissions[0].rules, namespace)),
    ],
    { namespace: home },
  );
  const pod = deployments[0].spec.template.spec;
  expect(pod.containers[0].args).toContain("--webhook-cert-path=/tmp/k8s-webhook-server/serving-certs");
  const args = pod.containers[0].args.map((arg: string) =>
    arg.replace("$(POD_NAMESPACE)", home).replace("$(WATCH_NAMESPACE)", target),
  );
  const mounted = [
    `--webhook-cert-path=${plane.directory}`,
    "--webhook-cert-name=serving.crt",
    "--webhook-cert-key=serving.key",
  ];
  await using replica = await cluster.run(home, { ...pod, containers: [{ args }] }, mounted);
  await admin.create(Crate, { metadata: { namespace: target, name: "one" }, spec: { item: "apples" } });
  await until(() => admin.get(ConfigMap, { namespace: target, name: "one" }));
  await until(async () => (await replica.readyz()).ok);
});
