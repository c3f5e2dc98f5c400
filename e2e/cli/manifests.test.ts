import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { resolveBinaries, sharedControlPlane } from "keelson/controlplane";
import { afterAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { freshNamespace, until, versionFlags } from "../../packages/controlplane/test/support.ts";
import { execute, keelson } from "../support/cli.ts";

const shop = join(import.meta.dirname, "../fixtures/shop");
const plane = await sharedControlPlane();
const binaries = await resolveBinaries(["kubectl"]);
const scratch = await mkdtemp(join(tmpdir(), "keelson-manifests-"));
afterAll(() => rm(scratch, { recursive: true }));

const kubectl = (args: string[], input?: string) =>
  execute(binaries.kubectl, ["--kubeconfig", plane.kubeconfig, ...args], input);
const objectsIn = (yaml: string): any[] => parseAllDocuments(yaml).map((document) => document.toJS());

async function manifests(...args: string[]) {
  const { code, stdout, stderr } = await keelson("manifests", shop, ...args);
  expect(code, stderr).toBe(0);
  const objects = objectsIn(stdout);
  const all = (kind: string) => objects.filter((object) => object.kind === kind);
  return { yaml: stdout, objects, all, container: all("Deployment")[0].spec.template.spec.containers[0] };
}

test("the API server takes them strictly, and makes the Pods under the restricted profile", async () => {
  const config = join(scratch, "tricky.yaml");
  const text = '# on: 1e3 \t\ngreeting: "no"\n\n\n';
  await writeFile(config, text);
  const { yaml, objects, all } = await manifests(
    "--replicas=2",
    "--shards=no,1e3",
    "--config",
    config,
    "--image=shop:1.0",
    ...versionFlags,
  );

  const applied = await kubectl(
    ["apply", "--server-side", "--validate=strict", "--warnings-as-errors", "-f", "-"],
    yaml,
  );
  expect(applied).toMatchObject({ code: 0, stderr: "" });
  const live = JSON.parse((await kubectl(["get", "-o", "json", "-f", "-"], yaml)).stdout).items;
  expect(live).toMatchObject(objects);
  expect(live[0].metadata).toMatchObject({
    name: "shop-system",
    labels: { "pod-security.kubernetes.io/enforce": "restricted" },
  });
  expect(Object.values(all("ConfigMap")[0].data)).toEqual([text]);
  const { mode } = live[1].spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
  expect(mode.enum).toEqual([
    "on",
    "no",
    "y",
    "1e3",
    "0o17",
    "1_000",
    "1:30",
    "2001-01-01",
    "null",
    "~",
    "<<",
    "=",
    "a: b #c",
    "a \u2028 b",
  ]);

  const pods = await until(async () => {
    const { items } = await plane.request<any>("GET", "/api/v1/namespaces/shop-system/pods");
    return items.length >= 6 && items;
  });
  expect(new Set(pods.map((pod: any) => pod.metadata.labels["keelson.dev/shard"]))).toEqual(
    new Set([undefined, "no", "1e3"]),
  );
  for (const service of all("Service")) expect(pods[0].metadata.labels).toMatchObject(service.spec.selector);
  expect(all("PodDisruptionBudget")).toHaveLength(3);

  // Nothing serves the webhooks, which would get in the way of other tests.
  const lasting = objects.filter(({ kind }) => kind !== "Namespace");
  const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: lasting });
  expect((await kubectl(["delete", "--wait=false", "-f", "-"], list)).code).toBe(0);
});

test("by default they hold the operator's own CRDs, a sized Deployment, and no caBundle", async () => {
  const [{ yaml, objects, all, container }, again] = await Promise.all([manifests(), manifests()]);
  expect(again.yaml).toBe(yaml);
  expect(objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).toEqual([
    "Namespace shop-system",
    "CustomResourceDefinition orders.shop.keelson.dev",
    ...["ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"].map((kind) => `${kind} shop`),
    ...["view", "edit", "admin"].map((role) => `ClusterRole shop-${role}`),
    ...["", "Binding"].map((suffix) => `ValidatingAdmissionPolicy${suffix} shop-takeover-protection`),
    "Service shop-metrics",
    "Service shop-webhook",
    "Deployment shop",
    ...["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"].map((kind) => `${kind} shop`),
  ]);
  expect(yaml).not.toMatch(/caBundle|"\*"/);
  expect(objects[1].spec.conversion.webhook.clientConfig).toEqual({
    service: { name: "shop-webhook", namespace: "shop-system", path: "/convert", port: 443 },
  });
  expect(container).toMatchObject({
    args: ["--leader-elect", "--metrics-bind-address=:8443"],
    livenessProbe: { httpGet: { path: "/healthz", port: 8081 } },
    readinessProbe: { httpGet: { path: "/readyz", port: 8081 } },
    resources: { limits: { memory: "256Mi" } },
    env: [
      { name: "POD_NAMESPACE" },
      { name: "NODE_OPTIONS", value: expect.stringContaining("--max-old-space-size=192") },
    ],
  });
  expect(all("Deployment")[0].spec.template.spec.terminationGracePeriodSeconds).toBeGreaterThan(25);
});

test("deleting what --no-crds prints leaves the namespace, and all else that is in it", async () => {
  const namespace = await freshNamespace(plane);
  const [theirs, own, bare] = await Promise.all([
    manifests("-n", namespace),
    manifests("--no-crds"),
    manifests("-n", namespace, "--no-crds", "--webhook-url=https://127.0.0.1:1"),
  ]);
  expect([theirs.all("Namespace"), own.all("Namespace")]).toEqual([[], []]);
  // Other tests have cluster-scoped objects of these names.
  const items = bare.objects.filter(({ kind }) => !/^Cluster|AdmissionPolicy|WebhookConfiguration$/.test(kind));
  const list = JSON.stringify({ apiVersion: "v1", kind: "List", items });
  expect((await kubectl(["apply", "--server-side", "-f", "-"], list)).code).toBe(0);
  expect((await kubectl(["delete", "-f", "-"], list)).code).toBe(0);
  expect((await plane.request<any>("GET", `/api/v1/namespaces/${namespace}`)).status.phase).toBe("Active");
});

test("Argo CD, Flux and Helm are told to spare the Namespace and the CRDs, and nothing else", async () => {
  const marked = (await manifests()).objects.filter(({ metadata }) => /prune|keep/i.test(JSON.stringify(metadata)));
  expect(marked.map(({ kind }) => kind)).toEqual(["Namespace", "CustomResourceDefinition"]);
  for (const { metadata } of marked) {
    expect(metadata.annotations).toEqual({
      "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
      "kustomize.toolkit.fluxcd.io/prune": "disabled",
      "helm.sh/resource-policy": "keep",
    });
  }
});

test("--out does not drop a Namespace that nothing protects from pruning", async () => {
  const out = await mkdtemp(join(scratch, "earlier-"));
  const text =
    "# Generated by keelson manifests. Do not edit.\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: a\n";
  await writeFile(join(out, "namespace.yaml"), text);
  const result = await keelson("manifests", shop, "-n", "a", "--out", out);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("a tool that prunes would delete it") });
  expect(await readdir(out)).toEqual(["namespace.yaml"]);
});

test("watched namespaces confine the RBAC and the webhooks, for the given configuration", async () => {
  const config = join(scratch, "secrets.json");
  await writeFile(config, '{"secrets": true}');
  const { all, container } = await manifests(
    "--watch-namespace=b,a",
    "--namespace=default",
    "--webhook-url=https://127.0.0.1:9443/",
    "--config",
    config,
    "--",
    "--greeting",
    "$(HOME) costs $5",
    "--metrics-bind-address=0",
  );
  const resources = (role: any) => role.rules.flatMap((rule: any) => rule.resources);
  expect(all("Namespace")).toEqual([]);
  expect(all("Role").map(({ metadata }) => metadata.namespace)).toEqual(["a", "b", "default"]);
  expect(resources(all("Role")[0])).toEqual(expect.arrayContaining(["orders", "configmaps", "secrets"]));
  expect(resources(all("ClusterRole")[0]).join()).not.toMatch(/orders|configmaps|secrets|tokenreviews|events/);
  expect(all("MutatingWebhookConfiguration")[0].webhooks[0]).toMatchObject({
    clientConfig: { url: "https://127.0.0.1:9443/mutate-shop-keelson-dev-v1-order" },
    namespaceSelector: {
      matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: ["a", "b"] }],
    },
  });
  expect(container.args).toEqual(
    expect.arrayContaining(["--watch-namespace=b,a", "$$(HOME) costs $5", "--config=/etc/keelson/config/config.json"]),
  );
});

test("a required setting can come from a Secret", async () => {
  const till = join(import.meta.dirname, "../fixtures/credentials");
  const [without, { stdout }] = await Promise.all([
    keelson("manifests", till),
    keelson("manifests", till, "--secret-env=TILL_TOKEN=bank/api.token"),
  ]);
  expect(without.stderr).toMatch(/token: a value is required.*--secret-env/s);
  const deployment = objectsIn(stdout).find(({ kind }) => kind === "Deployment");
  expect(deployment.spec.template.spec.containers[0].env).toContainEqual({
    name: "TILL_TOKEN",
    valueFrom: { secretKeyRef: { name: "bank", key: "api.token" } },
  });
});

test("each shard has a selector and a Lease of its own", async () => {
  const { all } = await manifests("--shards=b,a");
  expect(
    all("Deployment").map(({ metadata, spec }) => [metadata.name, spec.template.spec.containers[0].args.at(-1)]),
  ).toEqual([
    ["shop", "--watch-label-selector=keelson.dev/shard notin (a,b)"],
    ["shop-a", "--watch-label-selector=keelson.dev/shard=a"],
    ["shop-b", "--watch-label-selector=keelson.dev/shard=b"],
  ]);
  const leases = all("Role")[0].rules.find((rule: any) => rule.resources[0] === "leases" && rule.resourceNames);
  expect(leases.resourceNames).toHaveLength(3);
});

test("with cert-manager the operator needs no Secret, and mounts the one that is issued", async () => {
  const { all, container } = await manifests("--cert-manager", "--service-monitor", "--memory=1Gi");
  const certificate = all("Certificate").at(-1);
  expect(certificate.spec.dnsNames).toEqual(["shop-webhook.shop-system.svc"]);
  for (const kind of ["CustomResourceDefinition", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]) {
    expect(all(kind)[0].metadata.annotations).toMatchObject({
      "cert-manager.io/inject-ca-from": `shop-system/${certificate.metadata.name}`,
    });
  }
  expect(all("Deployment")[0].spec.template.spec.volumes[0].secret.secretName).toBe(certificate.spec.secretName);
  expect(container.args).toContain(`--webhook-cert-path=${container.volumeMounts[0].mountPath}`);
  expect(JSON.stringify([all("Role"), all("ClusterRole")])).not.toMatch(/secrets|webhookconfigurations/);
  expect(all("Service")[0].metadata.labels).toMatchObject(all("ServiceMonitor")[0].spec.selector.matchLabels);
  expect(container.env[1].value).toContain("--max-old-space-size=768");
});

test("--out writes a kustomization with the CRDs apart, which --check keeps honest", async () => {
  const out = join(scratch, "deploy");
  const run = (...args: string[]) => keelson("manifests", shop, "--out", out, ...args);
  expect((await run("--replicas=2")).code).toBe(0);
  await writeFile(join(out, "operator/mine.yaml"), "mine");
  expect((await run("--replicas=2", "--check")).code).toBe(0);
  expect(await run("--check")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("operator/poddisruptionbudget.yaml"),
  });

  expect((await run()).code).toBe(0);
  expect(await readdir(join(out, "operator"))).toEqual(
    ["deployment", "kustomization", "mine", "rbac", "service", "webhooks"].map((name) => `${name}.yaml`),
  );
  const built = objectsIn((await kubectl(["kustomize", out])).stdout);
  const { objects } = await manifests();
  expect(built).toHaveLength(objects.length);
  expect(built).toEqual(expect.arrayContaining(objects));
  expect((await kubectl(["kustomize", join(out, "operator")])).stdout).not.toMatch(
    /^kind: (?:CustomResourceDefinition|Namespace)$/m,
  );

  expect((await run("--namespace=default")).code).toBe(0);
  expect(await readdir(out)).not.toContain("namespace.yaml");

  await writeFile(join(out, "kustomization.yaml"), "mine");
  expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining("Nothing was written") });
  expect(await readFile(join(out, "kustomization.yaml"), "utf8")).toBe("mine");
});

test.concurrent.each([
  [["--shards=a,a"], "named twice"],
  [["--namespace=Shop"], "not the name of a namespace"],
  [["--webhook-url=http://example.com"], "https://HOST:PORT"],
  [["--secret-env=TOKEN=hunter2"], "VARIABLE=SECRET/KEY"],
  [["--memory=1Mi"], "too little"],
  [["--replicas=2", "--", "--leader-elect=false"], "need leader election"],
  [["--", "--greting=hi"], "--greeting"],
])("%j is refused", async (args, message) => {
  const { code, stdout, stderr } = await keelson("manifests", shop, ...args);
  expect(code).toBeGreaterThan(0);
  expect(stdout).toBe("");
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});
