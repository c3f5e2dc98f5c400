// These webhooks reach the whole cluster, and nothing may answer them, so they get a control plane of their own.
import { certificates, defineKind, defineOperator, deny, Manager, webhookServer, z } from "keelson";
import { connect } from "keelson/client";
import { freePort, resolveBinaries, startControlPlane } from "keelson/controlplane";
import { ConfigMap, CustomResourceDefinition, Job, Lease, Node, Pod } from "keelson/kinds";
import { install, operatorManifests, toYaml } from "keelson/manifests";
import type { WebhookServer } from "keelson/webhook";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { uniqueName, until, admissionPolicies } from "../../packages/controlplane/test/support.ts";
import { execute } from "../support/cli.ts";

const plane = await startControlPlane();
const admin = await connect({ kubeconfig: plane.kubeconfig });
const { kubectl } = await resolveBinaries(["kubectl"]);
afterAll(() => admin.close().then(() => plane.stop()));

const allow = () => {};
const everything = {
  type: "validating",
  name: "all.keelson.dev",
  path: "/all",
  rules: [{ apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"], operations: ["CREATE", "UPDATE", "DELETE"] }],
} as const;

/** Installs an operator that converts a kind and has these webhooks. It runs only once `start` is called. */
async function installed(declare: (server: WebhookServer) => unknown, args: string[] = []) {
  const name = uniqueName("op");
  const namespace = `${name}-system`;
  const spec = z.object({});
  const Thing = defineKind({ group: `${name}.dev`, version: "v1", kind: "Thing", spec, versions: { v2: { spec } } });
  const setup = (manager: Manager) => {
    const same = () => ({ spec: {} });
    const server = webhookServer({ certs: certificates() });
    declare(server.convert(Thing, Thing.versions.v2, { toHub: same, fromHub: same }));
    manager.add(server);
  };
  const webhookPort = await freePort();
  const objects = await operatorManifests(defineOperator({ name, installs: [Thing], setup }), {
    webhookUrl: `https://127.0.0.1:${webhookPort}`,
    args,
    admissionPolicies,
  });
  const configurations = objects.filter(({ kind }) => kind.endsWith("WebhookConfiguration"));
  await install(
    admin,
    objects.filter((object) => object.kind !== "Deployment" && !configurations.includes(object)),
  );
  await install(admin, configurations);
  onTestFinished(async () => {
    for (const { kind } of configurations) {
      await plane.request("DELETE", `/apis/admissionregistration.k8s.io/v1/${kind.toLowerCase()}s/${name}`);
    }
    const crd = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.${name}.dev`;
    await until(() => plane.request("PATCH", crd, { metadata: { labels: { withdrawn: "true" } } }));
    for (const [path, object] of [node, pod]) await until(() => plane.request("POST", `${path}?dryRun=All`, object));
  });
  async function start() {
    const manager = new Manager({
      name,
      namespace,
      webhookPort,
      kubeconfig: await plane.writeKubeconfig({ serviceAccount: { namespace, name } }),
      leaderElect: true,
      healthProbeBindAddress: "127.0.0.1:0",
      explainPort: 0,
      shutdownDelay: 0,
      logDestination: { write() {} },
    });
    setup(manager);
    const done = manager.run();
    onTestFinished(() => (manager.stop("done"), done));
    const { probePort } = await manager.started;
    await until(async () => (await fetch(`http://127.0.0.1:${probePort}/readyz`)).ok);
    await until(async () => (await admin.get(Lease, { namespace, name }))?.spec?.holderIdentity);
  }
  return { name, namespace, objects, start };
}

/** Whether the API server tries to call a webhook for a dry run of this creation, made as `user`. */
async function calls(user: string, [path, object]: readonly [string, object]) {
  const as = ["--kubeconfig", plane.kubeconfig, "--as", user, "--as-group", "system:masters"];
  const args = [...as, "create", "--raw", `${path}?dryRun=All`, "-f", "-"];
  const { code, stderr } = await execute(kubectl, args, JSON.stringify(object));
  if (code !== 0) expect(stderr).toMatch(/failed calling webhook.*connection refused/);
  return code !== 0;
}

const metadata = { name: "a" };
const containers = [{ name: "a", image: "a" }];
const node = ["/api/v1/nodes", { metadata }] as const;
const leaseIn = (namespace: string) =>
  [`/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`, { metadata }] as const;
const pod = ["/api/v1/namespaces/default/pods", { metadata, spec: { containers } }] as const;
const review = ["/apis/authentication.k8s.io/v1/tokenreviews", { spec: { token: "a" } }] as const;
const replicaSets = "system:serviceaccount:kube-system:replicaset-controller";

test("an operator that validates CRDs becomes ready, and then sees every other change to one", async () => {
  const { name, start } = await installed((server) => server.validate(CustomResourceDefinition, () => deny("seen")));
  const label = () =>
    admin.patch(
      CustomResourceDefinition,
      { name: `things.${name}.dev` },
      { merge: { metadata: { labels: { a: "b" } } } },
      { dryRun: true },
    );
  const refused = (text: string) =>
    until(() =>
      label().then(
        () => false,
        ({ message }) => message.includes(text),
      ),
    );
  await refused("failed calling webhook");
  await start();
  await refused("seen");
});

test("a webhook that denies everything, everywhere, does not keep its operator from starting", async () => {
  const { name, namespace, objects, start } = await installed((server) =>
    server.raw({ ...everything, everyNamespace: true, everyUser: true }, () => deny("no")),
  );
  await until(() => calls("system:node:a", node));

  // With nothing to answer, the manifests can be applied again, and the Deployment gets a Pod on a node.
  const apply = ["--kubeconfig", plane.kubeconfig, "apply", "--server-side", "--field-manager=keelson", "-f", "-"];
  expect(await execute(kubectl, apply, toYaml(objects))).toMatchObject({ code: 0, stderr: "" });
  const own = await until(async () => (await admin.list(Pod, { namespace })).items[0]);
  const path = `/api/v1/namespaces/${namespace}/pods/${own.metadata.name}`;
  await plane.request("POST", `${path}/binding`, { metadata: { name: own.metadata.name }, target: { name: "a" } });
  await plane.request("PATCH", `${path}/status`, { status: { phase: "Running" } });
  const { labels } = objects.find(({ kind }) => kind === "Service")!.metadata;
  const slice = { metadata: { generateName: `${name}-webhook-`, labels }, addressType: "IPv4", endpoints: [] };
  await plane.request("POST", `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, slice);
  await plane.request("DELETE", `${path}?gracePeriodSeconds=0`);
  const account = `system:serviceaccount:${namespace}:${name}`;
  const maps = `/api/v1/namespaces/${namespace}/configmaps`;
  expect(await calls(account, review)).toBe(false);
  expect(await calls(account, pod)).toBe(true);
  expect(await calls("ann", [maps, { metadata: { name: "kube-root-ca.crt" } }])).toBe(false);
  expect(await calls("ann", [maps, { metadata: { generateName: "a" } }])).toBe(true);
  const subjects = [{ kind: "User", name: "ann" }];
  await expect(
    plane.request("PATCH", `/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/${name}`, { subjects }),
  ).rejects.toThrow("failed calling webhook");

  await start();
});

test("the Secrets of a mounted certificate can be issued before the operator is up", async () => {
  const { name, namespace } = await installed(
    (server) => server.raw({ ...everything, everyNamespace: true }, allow),
    ["--webhook-cert-path=/certs"],
  );
  const secret = (metadata: object) => [`/api/v1/namespaces/${namespace}/secrets`, { metadata }] as const;
  await until(() => calls("issuer", secret({ name: "other" })));
  expect(await calls("issuer", secret({ name: `${name}-webhook-tls` }))).toBe(false);
  expect(await calls("issuer", secret({ generateName: `${name}-webhook-` }))).toBe(false);
});

test.each([
  ["kinds", (server: WebhookServer) => server.mutate(Node, allow).validate(Lease, allow).validate(Pod, allow)],
  ["wildcards", (server: WebhookServer) => server.raw(everything, allow)],
])("with the operator down the cluster recovers, and users' requests still wait for it: %s", async (_, declare) => {
  await installed(declare);
  await until(async () => (await calls("ann", node)) && calls("ann", pod));
  const cases = [
    ["system:node:a", node, false],
    ["system:node:a", leaseIn("kube-node-lease"), false],
    ["system:serviceaccount:kube-system:cloud-controller-manager", node, false],
    ["system:kube-controller-manager", leaseIn("default"), false],
    ["system:serviceaccount:monitoring:adapter", review, false],
    ["ann", leaseIn("default"), true],
    ["system:admin", node, true],
    ["system:serviceaccount:default:default", node, true],
    [replicaSets, pod, true],
  ] as const;
  for (const [user, request, called] of cases) expect(await calls(user, request), `${user} ${request[0]}`).toBe(called);
});

test("an API server restarts under a wildcard webhook that nothing answers", async () => {
  await plane.request("DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:heapster");
  await installed((server) => server.raw(everything, allow));
  await plane.restartApiServer();
  await plane.request("GET", "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:heapster");
});

test("objects from before a mutating webhook can still be updated", async () => {
  const key = { namespace: "default", name: "older" };
  const template = { spec: { containers, restartPolicy: "Never" as const } };
  await admin.create(Pod, { metadata: key, spec: { containers } });
  await admin.create(Job, { metadata: key, spec: { template } });
  await admin.create(ConfigMap, { metadata: key, immutable: true });
  const sidecar = { name: "sidecar", image: "sidecar" };
  const { start } = await installed((server) =>
    server
      .mutate(Pod, ({ metadata, spec }) => {
        (metadata.annotations ??= {}).injected = "true";
        if (!spec!.containers!.some(({ name }) => name === "sidecar")) spec!.containers!.push(sidecar);
      })
      .mutate(Job, ({ spec }) => void spec!.template!.spec!.containers!.push(sidecar))
      .mutate(ConfigMap, (map) => void (map.data = { a: "b" })),
  );
  await start();
  const merge = { metadata: { labels: { team: "a" } } };
  for (const kind of [Pod, Job, ConfigMap] as const) {
    const { metadata } = await until(() => admin.patch(kind, key, { merge }));
    expect([metadata.labels?.team, metadata.annotations?.injected]).toEqual(["a", undefined]);
  }
  const newer = await admin.create(Pod, { metadata: { ...key, name: "newer" }, spec: { containers } });
  expect(newer.spec?.containers).toHaveLength(2);
});
