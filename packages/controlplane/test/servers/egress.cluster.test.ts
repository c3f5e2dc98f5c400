// Addresses in 127.0.0.0/8 other than 127.0.0.1 stand in for the outside: they are refused alike, and if they were not,
// nothing would leave this machine.
import { execFileSync } from "node:child_process";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { freePort, resolveBinaries, startControlPlane } from "../../src/index.ts";
import { uniqueName, until } from "../support.ts";

const plane = await startControlPlane({
  controllerManager: false,
  apiServerFlags: ["--service-cluster-ip-range=127.96.0.0/16", "--disable-admission-plugins=ServiceAccount"],
});
afterAll(() => plane.stop());

const port = await freePort();
const refusal = "A local control plane dials only localhost";
const core = "/api/v1/namespaces/default";
const failureOf = (request: () => Promise<unknown>) =>
  until(() =>
    request().then(
      () => "",
      (error: Error) => !error.message.includes("not found") && error.message,
    ),
  );

async function service(spec: object) {
  const name = uniqueName();
  await plane.request("POST", `${core}/services`, { metadata: { name }, spec });
  return { namespace: "default", name, port };
}

/** Registers a webhook, and gives the error of a write that needs it. */
async function admissionError(clientConfig: object) {
  const path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
  const name = uniqueName();
  const webhook = {
    name: "egress.keelson.dev",
    clientConfig,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    objectSelector: { matchLabels: { name } },
    rules: [{ operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"] }],
  };
  await plane.request("POST", path, { metadata: { name }, webhooks: [webhook] });
  onTestFinished(() => plane.request<void>("DELETE", `${path}/${name}`));
  const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { name, labels: { name } } };
  return { object, message: await failureOf(() => plane.request("POST", `${core}/configmaps?dryRun=All`, object)) };
}

test.each([
  ["a ClusterIP Service", async () => ({ service: await service({ ports: [{ port }] }) })],
  ["an ExternalName", async () => ({ service: await service({ type: "ExternalName", externalName: "127.0.0.2" }) })],
  ["a URL", async () => ({ url: `https://127.0.0.2:${port}/` })],
])("the API server does not dial a webhook at %s", async (_, clientConfig) => {
  expect((await admissionError(await clientConfig())).message).toContain(refusal);
});

test("nor a conversion webhook", async () => {
  const schema = { openAPIV3Schema: { type: "object" } };
  const webhook = { conversionReviewVersions: ["v1"], clientConfig: { service: await service({ ports: [{ port }] }) } };
  await plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: "things.egress.keelson.dev" },
    spec: {
      group: "egress.keelson.dev",
      scope: "Cluster",
      names: { kind: "Thing", plural: "things" },
      versions: ["v1", "v2"].map((name) => ({ name, served: true, storage: name === "v1", schema })),
      conversion: { strategy: "Webhook", webhook },
    },
  });
  const things = "/apis/egress.keelson.dev/v2/things";
  await until(() => plane.request("GET", things));
  const thing = { apiVersion: "egress.keelson.dev/v2", kind: "Thing", metadata: { name: "a" } };
  expect(await failureOf(() => plane.request("POST", things, thing))).toContain(refusal);
});

test("nor an APIService", async () => {
  const path = "/apis/apiregistration.k8s.io/v1/apiservices";
  const name = "v1.aggregated.keelson.dev";
  await plane.request("POST", path, {
    metadata: { name },
    spec: {
      group: "aggregated.keelson.dev",
      version: "v1",
      groupPriorityMinimum: 1,
      versionPriority: 1,
      service: await service({ type: "ExternalName", externalName: "127.0.0.2" }),
    },
  });
  const failed = await until(async () => {
    const { status } = await plane.request<any>("GET", `${path}/${name}`);
    return status.conditions.find(({ reason }: any) => reason === "FailedDiscoveryCheck");
  });
  expect(failed.message).toContain(refusal);
});

test("nor a kubelet", async () => {
  await plane.request("POST", "/api/v1/nodes", {
    metadata: { name: "a" },
    status: {
      addresses: [{ type: "InternalIP", address: "127.0.0.2" }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  });
  const spec = { nodeName: "a", containers: [{ name: "a", image: "a" }] };
  await plane.request("POST", `${core}/pods`, { metadata: { name: "a" }, spec });
  expect(await failureOf(() => plane.request("GET", `${core}/pods/a/log`))).toContain(refusal);
});

test("it dials loopback, even while the process that started it is blocked", async () => {
  const { object } = await admissionError({ url: `https://localhost:${port}/` });
  const { kubectl } = await resolveBinaries(["kubectl"]);
  const args = ["--kubeconfig", plane.kubeconfig, "create", "--raw", `${core}/configmaps`, "-f", "-"];
  expect(() => execFileSync(kubectl, args, { input: JSON.stringify(object), stdio: "pipe" })).toThrow(
    "connection refused",
  );
});
