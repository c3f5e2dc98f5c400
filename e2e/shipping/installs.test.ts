// What `keelson manifests` gives to those who apply it with tools of their own.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, writeFile } from "node:fs/promises";
import { get } from "node:https";
import { join } from "node:path";
import type { TLSSocket } from "node:tls";
import { ClusterRole, Pod, SubjectAccessReview, ValidatingWebhookConfiguration } from "keelson/kinds";
import { install, operatorManifests, toYaml } from "keelson/manifests";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { freshNamespace, until, admissionPolicies, versionFlags } from "../../packages/controlplane/test/support.ts";
import operator from "../fixtures/depot/src/operator.ts";
import { keelson } from "../support/cli.ts";
import { depot, image, long, objectsIn, startCluster, succeeds } from "./cluster.ts";

const cluster = await startCluster();
afterAll(() => cluster.close());
const { admin, plane, kubectl } = cluster;
const podOf = (objects: any[]) => objects.find(({ kind }) => kind === "Deployment").spec.template.spec;
const apply = (objects: object[]) => succeeds(kubectl(["apply", "--server-side", "-f", "-"], toYaml(objects)));
const plain = ["--refuse=", "--convert=false"];

async function overlaid(objects: object[], overlay: object): Promise<any[]> {
  const folder = await mkdtemp(join(plane.directory, "overlay-"));
  await writeFile(join(folder, "all.yaml"), toYaml(objects));
  await writeFile(join(folder, "kustomization.yaml"), toYaml([{ resources: ["all.yaml"], ...overlay }]));
  return objectsIn(await succeeds(kubectl(["kustomize", folder])));
}

test("two named installs applied by kubectl each keep their own validation", async () => {
  const installs = [];
  for (const name of ["one", "two"]) {
    const watched = await freshNamespace(plane);
    const options = { name, admissionPolicies, args: [`--watch-namespace=${watched}`] };
    await install(
      admin,
      (await operatorManifests(operator, options)).filter(({ kind }) => !kind.includes("Webhook")),
    );
    const replica = await cluster.run(`${name}-system`, podOf(await operatorManifests(operator, options)));
    onTestFinished(replica.stop);
    // As in Argo CD's waves, it must be ready before its configuration exists.
    await until(async () => (await replica.readyz()).ok);
    await apply(
      await operatorManifests(operator, { ...options, webhookUrl: `https://127.0.0.1:${replica.webhookPort}` }).then(
        (all) => all.filter(({ kind }) => kind.includes("Webhook")),
      ),
    );
    installs.push(watched);
  }
  for (const watched of installs)
    await until(async () => (await cluster.verdict(watched, "bad")).includes("no bad here"));
});

test("the kinds are added to view, edit and admin", async () => {
  const verbs = async (role: string) => {
    const { items } = await admin.list(ClusterRole, {
      labelSelector: `app.kubernetes.io/name=one,rbac.authorization.k8s.io/aggregate-to-${role}=true`,
    });
    return items.flatMap(({ rules }) =>
      rules!.map(({ resources, verbs }) => `${resources!.join()}: ${verbs.join(" ")}`),
    );
  };
  expect(await verbs("view")).toEqual(["crates: get list watch", "crates/status: get"]);
  expect(await verbs("edit")).toEqual(["crates: create update patch delete deletecollection"]);
  expect(await verbs("admin")).toEqual(["crates/finalizers,crates/status: get update patch"]);
});

test("under namePrefix the operator is not ready, and says why", async () => {
  const objects = await overlaid(
    await operatorManifests(operator, {
      name: "base",
      admissionPolicies,
      namespace: "default",
      crds: false,
      args: ["--watch-namespace=default"],
    }),
    { namePrefix: "prod-" },
  );
  await install(admin, objects);
  await using replica = await cluster.run("default", podOf(objects));
  await until(async () => (await replica.readyz("/webhooks")).text.includes("--name prod-base"));
  expect((await replica.readyz()).ok).toBe(false);
});

test("a Pod webhook spares the operator's own Pods in the namespace that an overlay chose, and no one else's", async () => {
  const [moved, other] = await Promise.all([freshNamespace(plane), freshNamespace(plane)]);
  const generated = await operatorManifests(operator, {
    name: "moved",
    admissionPolicies,
    crds: false,
    args: ["--pods=all"],
    webhookUrl: "https://127.0.0.1:1",
  });
  const objects = (await overlaid(generated, { namespace: moved })).filter(
    ({ kind }) => !kind.startsWith("Validating"),
  );
  await install(
    admin,
    objects.filter(({ kind }) => kind !== "Deployment"),
  );
  const { template } = objects.find(({ kind }) => kind === "Deployment").spec;
  const create = (namespace: string) =>
    admin
      .create(
        Pod,
        {
          metadata: { namespace, name: "p", labels: template.metadata.labels },
          spec: { containers: [{ name: "c", image: "c" }] },
        },
        { dryRun: true },
      )
      .then(() => "admitted", String);
  await until(async () => (await create(other)).includes("failed calling webhook"));
  await until(async () => (await create(moved)) === "admitted");
  await succeeds(kubectl(["delete", "mutatingwebhookconfiguration", "moved"]));
});

test("an install without cluster rights guards its metrics, and takes kubebuilder's flags", async () => {
  const namespace = await freshNamespace(plane);
  const args = ["-n", namespace, `--watch-namespace=${namespace},default`, "--no-crds", "--", ...plain];
  const { stdout, stderr } = await keelson("manifests", depot, ...args);
  expect(stderr).toContain("names depot:latest");
  const objects = objectsIn(stdout);
  expect(objects.filter(({ metadata }) => !metadata.namespace)).toEqual([]);
  const monitored = await operatorManifests(operator, { name: "seen", namespace, serviceMonitor: true, args: plain });
  const [endpoint] = (monitored.find(({ kind }) => kind === "ServiceMonitor")!.spec as any).endpoints;
  expect(endpoint).not.toHaveProperty("bearerTokenFile");
  const reader = monitored.filter(({ metadata }) => metadata.name === endpoint.authorization.credentials.name);
  await install(admin, [...objects, ...reader]);
  const account = reader.find(({ kind }) => kind === "Secret")!.metadata.annotations![
    "kubernetes.io/service-account.name"
  ]!;
  const spec = {
    user: `system:serviceaccount:${namespace}:${account}`,
    nonResourceAttributes: { path: "/metrics", verb: "get" },
  };
  await until(async () => (await admin.create(SubjectAccessReview, { spec })).status?.allowed);

  await writeFile(join(plane.directory, "m.crt"), plane.servingCertificate.cert);
  await writeFile(join(plane.directory, "m.key"), plane.servingCertificate.key);
  await using replica = await cluster.run(namespace, podOf(objects), [
    "--zap-log-level=info",
    "--zap-devel",
    "--zap-encoder=console",
    "--enable-http2=false",
    `--metrics-cert-path=${plane.directory}`,
    "--metrics-cert-name=m.crt",
    "--metrics-cert-key=m.key",
  ]);
  const scrape = async (token: string) => {
    const headers = { authorization: `Bearer ${token}` };
    const [response] = await once(
      get(`https://127.0.0.1:${replica.metricsPort}/metrics`, { ca: plane.ca, headers, agent: false }),
      "response",
    );
    expect((response.socket as TLSSocket).getPeerCertificate().raw).toEqual(
      new X509Certificate(plane.servingCertificate.cert).raw,
    );
    return response.resume().statusCode;
  };
  const tokens = await Promise.all([account, "depot"].map((name) => plane.serviceAccountToken({ namespace, name })));
  expect(await Promise.all([...tokens, "nonsense"].map(scrape))).toEqual([200, 403, 401]);
});

test("webhooks are served with the files that --webhook-cert-name and --webhook-cert-key name", async () => {
  const files = [`--webhook-cert-path=${plane.directory}`, "--webhook-cert-name=m.crt", "--webhook-cert-key=m.key"];
  await using replica = await cluster.run("one-system", { serviceAccountName: "one", containers: [{ args: files }] });
  await until(async () => (await replica.readyz("/webhooks")).ok);
});

test("the webhook configurations come in a later wave, which Flux can apply apart, and AKS leaves them alone", async () => {
  const objects = await operatorManifests(operator);
  const without = (annotationSelector: string) =>
    overlaid(objects, {
      patches: [{ target: { annotationSelector }, patch: "{$patch: delete, kind: Any, metadata: {name: any}}" }],
    });
  const [operatorOnly, webhooks] = await Promise.all([
    without("argocd.argoproj.io/sync-wave=1"),
    without("argocd.argoproj.io/sync-wave!=1"),
  ]);
  expect(webhooks).toMatchObject([
    { kind: "ValidatingWebhookConfiguration", metadata: { annotations: { "admissions.enforcer/disabled": "true" } } },
  ]);
  expect(operatorOnly).toHaveLength(objects.length - 1);
});

test.runIf(long)("applying the folder takes out the webhooks that a release removes, even the last", async () => {
  const [out, watched] = [join(plane.directory, "deploy"), await freshNamespace(plane)];
  const flags = [
    depot,
    image,
    ...versionFlags,
    "--name=folder",
    "--no-crds",
    `--watch-namespace=${watched}`,
    "-n",
    watched,
    "-o",
    out,
  ];
  const generate = (refuse: string, ...more: string[]) =>
    succeeds(keelson("manifests", ...flags, ...more, "--", "--convert=false", `--refuse=${refuse}`));
  const key = { name: "folder" };
  const release = async (refuse: string) => {
    await generate(refuse, "--webhook-url=https://127.0.0.1:1");
    await succeeds(kubectl(["apply", "--server-side", "-k", out]));
    return (await admin.get(ValidatingWebhookConfiguration, key))!.webhooks?.map(({ name }) => name.split(".")[0]);
  };
  expect(await release("bad,old")).toEqual(["bad", "old"]);
  // As the operator does.
  const value = Buffer.from(plane.ca).toString("base64");
  const json = [0, 1].map((at) => ({ op: "add" as const, path: `/webhooks/${at}/clientConfig/caBundle`, value }));
  await admin.patch(ValidatingWebhookConfiguration, key, { json });
  expect(await release("bad")).toEqual(["bad"]);
  expect(await release("")).toBeUndefined();
  await generate("", "--check");
});

test("a cluster without admission policies gets none", async () => {
  const args = ["--watch-namespace=a"];
  const policies = async (admissionPolicies: boolean) =>
    (await operatorManifests(operator, { args, admissionPolicies })).filter(({ kind }) => kind.includes("Policy"));
  expect([(await policies(true)).length, (await policies(false)).length]).toEqual([4, 0]);
});
