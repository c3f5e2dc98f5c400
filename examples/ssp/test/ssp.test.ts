import {
  ClusterRole,
  ClusterRoleBinding,
  CustomResourceDefinition,
  DaemonSet,
  Deployment,
  Namespace,
  Pod,
  Role,
  RoleBinding,
  Service,
  ServiceAccount,
  ValidatingWebhookConfiguration,
} from "keelson/kinds";
import { startControlPlane } from "keelson/controlplane";
import { explore, markPodReady, startOperator } from "keelson/testing";
import type { Harness, HarnessOptions } from "keelson/testing";
import { afterAll, expect, test } from "vitest";
import { affordable, halves } from "../../../e2e/support/faults.ts";
import { DataSource, Infrastructure, PrometheusRule, ServiceMonitor, SSP, Template } from "../src/kinds.ts";
import operator from "../src/operator.ts";
import { bundle, cluster, crds, ssp, state } from "./cluster.ts";

// These scenarios remove CRDs, and install roles and namespaces of fixed names.
const controlPlane = await startControlPlane();
afterAll(() => controlPlane.stop());

const start = (options: HarnessOptions = cluster()) => startOperator(operator, { ...options, controlPlane });
const name = ssp.metadata.name;
const validator = "virt-template-validator";
const images = { namespace: "kubevirt-os-images" };

async function install(t: Harness) {
  await t.create(SSP, ssp);
  await t.settled();
}

const baseTemplate = (name: string, version: string) => ({
  metadata: {
    name,
    labels: {
      "template.kubevirt.io/type": "base",
      "template.kubevirt.io/version": version,
      "os.template.kubevirt.io/old": "true",
    },
  },
  parameters: [{ name: "NAME" }],
});

test("install: every operand is made, the status follows the validator, and then nothing is written", async () => {
  await using t = await start(cluster({ bundleDir: bundle.directory }));
  await t.create(SSP, { ...ssp, metadata: { ...ssp.metadata, labels: { "app.kubernetes.io/part-of": "hco" } } });
  await t.settled();
  expect(await state(t)).toBe("Deploying Progressing Degraded");
  expect(await t.list(Template)).toHaveLength(bundle.templates);
  const sources = await t.list(DataSource, images);
  expect(sources).toHaveLength(bundle.dataSources);
  expect(sources[0]!.spec).toEqual({ source: { pvc: { ...images, name: sources[0]!.metadata.name } } });

  const beside = [
    await t.get(ServiceMonitor, "prometheus-k8s-rules-cnv"),
    await t.get(PrometheusRule, "prometheus-k8s-rules-cnv"),
    await t.get(ServiceAccount, "template-validator"),
    await t.get(Service, validator),
    await t.get(Deployment, validator),
  ];
  for (const { metadata } of beside)
    expect(metadata.ownerReferences).toMatchObject([{ kind: "SSP", name, controller: true }]);
  const elsewhere = [
    ...(await Promise.all(
      ["prometheus-k8s-ssp", "template:view", "os-images.kubevirt.io:edit"].map((role) => t.get(ClusterRole, role)),
    )),
    ...(await Promise.all(
      ["prometheus-k8s-ssp", "template-validator"].map((binding) => t.get(ClusterRoleBinding, binding)),
    )),
    await t.get(ValidatingWebhookConfiguration, validator),
    await t.get(Namespace, images.namespace),
    await t.get(Role, { ...images, name: "os-images.kubevirt.io:view" }),
    await t.get(RoleBinding, { ...images, name: "os-images.kubevirt.io:view" }),
    ...sources,
    ...(await t.list(Template)),
  ];
  for (const { metadata } of elsewhere) {
    expect(metadata.ownerReferences).toBeUndefined();
    expect(metadata).toMatchObject({
      labels: { "app.kubernetes.io/managed-by": "ssp-operator", "app.kubernetes.io/part-of": "hco" },
      annotations: {
        "operator-sdk/primary-resource": `kubevirt/${name}`,
        "operator-sdk/primary-resource-type": "SSP.ssp.kubevirt.io",
      },
    });
  }

  await t.eventually(async () => (await t.list(Pod)).length === 2);
  const [first, second] = await t.list(Pod);
  await markPodReady(t.client, first!.metadata);
  await t.eventually(async () => expect(await state(t)).toBe("Deploying Available Progressing Degraded"));
  await markPodReady(t.client, second!.metadata);
  await t.eventually(async () => expect(await state(t)).toBe("Deployed Available"));
  expect((await t.get(SSP, name)).status).toMatchObject({
    observedVersion: "devel",
    targetVersion: "devel",
    observedGeneration: 1,
  });
  expect(await t.operator.metrics()).toContain("ssp_operator_reconciling_properly 1");
  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);
});

test("drift: edits and deletions are undone, and what others added survives", async () => {
  await using t = await start({ ...cluster({ bundleDir: bundle.directory }), kubelet: true });
  await install(t);
  await t.eventually(async () => expect(await state(t)).toBe("Deployed Available"));
  const [template] = await t.list(Template);
  const caBundle = btoa(t.controlPlane.ca);

  await t.patch(Template, template!.metadata, { metadata: { labels: { theirs: "yes" } }, parameters: [] });
  await t.delete(ClusterRole, "template:view");
  await t.delete(Service, "ssp-operator-metrics");
  const json = [
    { op: "add", path: "/webhooks/0/clientConfig/caBundle", value: caBundle },
    { op: "replace", path: "/webhooks/0/clientConfig/service/path", value: "/elsewhere" },
  ] as const;
  await t.client.patch(ValidatingWebhookConfiguration, { name: validator }, { json });
  await t.settled();

  expect(await t.get(Template, template!.metadata)).toMatchObject({
    parameters: template!.parameters,
    metadata: { labels: { theirs: "yes" } },
  });
  expect(await t.operator.metrics()).toContain("total_restored_common_templates 1\n");
  expect(await t.exists(ClusterRole, "template:view")).toBe(true);
  expect(await t.get(Service, "ssp-operator-metrics")).toMatchObject({
    metadata: { ownerReferences: [{ kind: "Deployment", name: "ssp-operator" }] },
    spec: { ports: [{ name: "metrics", port: 443, targetPort: "metrics" }] },
  });
  expect((await t.get(ValidatingWebhookConfiguration, validator)).webhooks).toMatchObject([
    { clientConfig: { caBundle, service: { path: "/virtualmachine-validate" } } },
  ]);
});

test("topology and pause: one replica on a single node, and no repairs while paused", async () => {
  await using t = await start(cluster({ topology: "SingleReplica" }));
  await install(t);
  expect((await t.get(Deployment, validator)).spec.replicas).toBe(1);

  const pause = (value: string | null) =>
    t.patch(SSP, name, { metadata: { annotations: { "kubevirt.io/operator.paused": value } } });
  await t.writesDuring(() => pause("true"));
  expect(await t.writesDuring(() => t.delete(Service, validator))).toEqual([]);
  expect((await t.get(SSP, name)).status?.paused).toBe(true);
  await t.writesDuring(() => pause(null));
  expect([await t.exists(Service, validator), (await t.get(SSP, name)).status?.paused]).toEqual([true, undefined]);

  await t.delete(Infrastructure, "cluster");
  await expect(t.operator.restart()).rejects.toThrow("Infrastructure cluster does not exist");
});

test("upgrade and admission: old things are retired, and a second SSP or a bad placement is refused", async () => {
  await using t = await start();
  const labels = { app: "labeller" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "labeller", image: "labeller:1" }] } };
  await t.create(DaemonSet, {
    metadata: { name: "kubevirt-node-labeller" },
    spec: { selector: { matchLabels: labels }, template },
  });
  await t.create(Template, baseTemplate("older", "v0.1.0"));
  const newer = await t.create(Template, baseTemplate("newer", "v9.0.0"));
  await expect(t.create(SSP, { ...ssp, spec: { commonTemplates: { namespace: "nowhere" } } })).rejects.toThrow(
    "nowhere does not exist",
  );
  await t.create(SSP, { ...ssp, metadata: { ...ssp.metadata, finalizers: ["finalize.ssp.kubevirt.io"] } });
  await t.settled();

  const older = await t.get(Template, "older");
  const deprecated = { "template.kubevirt.io/deprecated": "true" };
  expect(older).toMatchObject({
    metadata: { labels: deprecated, annotations: deprecated },
    parameters: [{ name: "NAME" }],
  });
  expect(older.metadata.labels).not.toHaveProperty(["os.template.kubevirt.io/old"]);
  expect(await t.get(Template, "newer")).toEqual(newer);
  expect(await t.exists(DaemonSet, "kubevirt-node-labeller")).toBe(false);
  expect((await t.get(SSP, name)).metadata.finalizers).toEqual(["ssp.kubevirt.io/finalizer"]);
  expect(await t.writesDuring(() => t.operator.restart())).toEqual([]);

  await expect(t.create(SSP, { ...ssp, metadata: { namespace: "default", name: "second" } })).rejects.toThrow(
    "only one SSP",
  );
  const place = (key: string) =>
    t.patch(SSP, name, { spec: { templateValidator: { placement: { nodeSelector: { [key]: "a" } } } } });
  await expect(place("not a key")).rejects.toThrow("spec.templateValidator.placement");
  await t.writesDuring(() => place("zone"));
  expect((await t.get(Deployment, validator)).spec.template.spec?.nodeSelector).toEqual({ zone: "a" });
});

test("uninstall: the annotated objects go before the SSP, and the rest with it", async () => {
  await using t = await start({ ...cluster(), garbageCollection: true });
  await t.create(Template, baseTemplate("older", "v0.1.0"));
  await t.create(Template, baseTemplate("newer", "v9.0.0"));
  await install(t);

  await t.writesDuring(() => t.delete(SSP, name));
  expect(await state(t)).toBe("Deleting Progressing Degraded");
  await t.eventually(async () => !(await t.exists(SSP, name)));
  expect(await t.exists(Namespace, images.namespace)).toBe(false);
  for (const kind of [ClusterRole, ClusterRoleBinding, ValidatingWebhookConfiguration]) {
    expect(await t.list(kind, { labelSelector: "app.kubernetes.io/managed-by=ssp-operator" })).toEqual([]);
  }
  expect((await t.list(Template)).map(({ metadata }) => metadata.name)).toEqual(["newer"]);
  await t.eventually(async () => !(await t.exists(Deployment, validator)) && !(await t.exists(Service, validator)));
  expect(await t.exists(Service, "ssp-operator-metrics")).toBe(true);
});

test.for(halves)("it survives %s", async ([, only]) => {
  const { passed } = await explore(
    operator,
    async (t) => {
      await t.create(Template, baseTemplate("older", "v0.1.0"));
      await install(t);
      await t.patch(SSP, name, { spec: { templateValidator: { replicas: 0 } } });
      await t.delete(ClusterRole, "template:view");
      await t.eventually(async () => expect(await state(t)).toBe("Deployed Available"));
    },
    { ...cluster(), controlPlane, kubelet: true, ...affordable(only) },
  );
  expect(passed).not.toEqual([]);
});

test("CRD gate: a missing CRD is named, and the operator ends cleanly when it comes or goes", async () => {
  const crd = "datasources.cdi.kubevirt.io";
  await using t = await start({ ...cluster(), start: false });
  await t.delete(CustomResourceDefinition, crd);
  await t.eventually(async () => !(await t.exists(CustomResourceDefinition, crd)));
  await t.operator.start();
  await install(t);
  expect((await t.get(SSP, name)).status?.conditions).toMatchObject(
    ["False", "True", "True"].map((status) => ({ status, message: `Required CRDs are missing: ${crd}` })),
  );
  expect(await t.exists(Deployment, validator)).toBe(false);

  await t.install(...crds.filter(({ metadata }) => metadata?.name === crd));
  await t.operator.exited;
  await t.operator.start();
  await t.eventually(async () => expect(await t.list(DataSource, images)).toHaveLength(2));

  await t.delete(CustomResourceDefinition, "dataimportcrons.cdi.kubevirt.io");
  await t.operator.exited;
  expect(t.operator.state).toBe("stopped");
});
