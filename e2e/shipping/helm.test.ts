import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { certificates, defineOperator, webhookServer } from "keelson";
import * as kinds from "keelson/kinds";
import { helmChart, operatorManifests } from "keelson/manifests";
import { afterAll, expect, test } from "vitest";
import { freshNamespace, toolFolder, until, versionFlags } from "../../packages/controlplane/test/support.ts";
import operator, { Crate, description } from "../fixtures/depot/src/operator.ts";
import { execute, keelson } from "../support/cli.ts";
import { depot, image, long, objectsIn, startCluster, succeeds } from "./cluster.ts";

const cluster = await startCluster();
afterAll(() => cluster.close());
const { admin, plane } = cluster;
const chart = join(plane.directory, "chart");
const generate = (...args: string[]) => keelson("manifests", depot, "--format=helm", "--out", chart, image, ...args);
await succeeds(generate());

async function helmOf(tool: string) {
  const program = join(await toolFolder(tool), "helm");
  const homes = ["CACHE", "CONFIG", "DATA"].map((each) => `HELM_${each}_HOME=${join(plane.directory, "helm")}`);
  return (...args: string[]) => execute("env", [...homes, program, `--kubeconfig=${plane.kubeconfig}`, ...args]);
}
const helm = await helmOf("helm");

async function render(values: object, release = "depot") {
  const file = join(plane.directory, `values-${Math.random()}.json`);
  await writeFile(file, JSON.stringify(values));
  return helm("template", release, chart, "--namespace=home", "--kube-version=1.34.0", "-f", file);
}

/** What an object does, without what tells Helm's from kubectl's. Rights are compared one by one. */
function essence({ metadata: { labels, ...metadata }, rules, ...rest }: any) {
  const { "helm.sh/chart": _chart, "app.kubernetes.io/managed-by": _by, ...own } = labels ?? {};
  const rights = rules?.flatMap(({ verbs, resources = [""], resourceNames = [""], ...where }: any) =>
    verbs.flatMap((verb: string) =>
      resources.flatMap((each: string) =>
        resourceNames.map((name: string) => JSON.stringify([where, each, name, verb])),
      ),
    ),
  );
  const pod = rest.spec?.template?.spec;
  return {
    metadata: { ...metadata, labels: own },
    rights: new Set(rights),
    ...(pod
      ? { args: pod.containers[0].args, env: pod.containers[0].env, volumes: pod.volumes, selector: rest.spec.selector }
      : rest),
    ...(rest.data && { data: Object.keys(rest.data) }),
  };
}

test.each([
  [{}, {}, {}],
  [{ activeActive: true, replicaCount: 3 }, { args: ["--active-active"], replicas: 3 }, {}],
  [
    { watchNamespaces: ["a"], replicaCount: 3, config: { secrets: true } },
    { args: ["--watch-namespace=a"], replicas: 3 },
    { secrets: true },
  ],
  [
    {
      watchNamespaces: ["a", "home"],
      certManager: { enabled: true },
      monitoring: { enabled: true },
      networkPolicy: { enabled: true },
    },
    { args: ["--watch-namespace=a,home"], certManager: true, serviceMonitor: true, networkPolicy: true },
    {},
  ],
  [
    { watchNamespaceSelector: "a.example.com/team!=x,empty=,!off,on,tier in (free,gold)" },
    { args: ["--watch-namespace-selector=a.example.com/team!=x,empty=,!off,on,tier in (free,gold)"] },
    {},
  ],
  [
    { watchNamespaceSelector: "tier=gold", rightsPerNamespace: true },
    { args: ["--watch-namespace-selector=tier=gold"], rightsPerNamespace: true },
    {},
  ],
  [
    { crds: { install: false }, resources: { limits: { memory: "1.5Gi" } }, config: { convert: false } },
    { crds: false, memory: "1.5Gi" },
    { convert: false },
  ],
])("with %j the chart gives the objects of keelson manifests", async (values, options, config) => {
  const configFile = join(plane.directory, "config.json");
  await writeFile(configFile, JSON.stringify(config));
  const expected = await operatorManifests(operator, { ...options, name: "blue-depot", namespace: "home", configFile });
  const all = objectsIn(await succeeds(render(values, "blue")));
  const rendered = all.filter(({ metadata }) => !metadata.annotations?.["helm.sh/hook"]);
  expect(all.some(({ kind }) => kind === "Job")).toBe(!("convert" in config));
  // Helm waits five minutes.
  for (const { spec } of all.filter(({ kind }) => kind === "Job")) expect(spec.activeDeadlineSeconds).toBeLessThan(300);
  const byName = (objects: any[]) =>
    Object.fromEntries(
      objects
        // The chart's policy also names the operator's own namespace, if that is watched.
        .map((each) => (each.kind === "ValidatingAdmissionPolicy" ? { ...each, spec: each.spec.validations } : each))
        .map((each) => [`${each.kind} ${each.metadata.namespace} ${each.metadata.name}`, essence(each)]),
    );
  expect(byName(rendered)).toEqual(byName(expected));
});

test("a webhook configuration that the code names has the name that keelson manifests gives it", async () => {
  const named = defineOperator({
    name: "depot",
    setup: (manager) => manager.add(webhookServer({ certs: certificates(), configuration: "rules" }).enforce(Crate)),
  });
  const folder = join(plane.directory, "named");
  await mkdir(join(folder, "templates"), { recursive: true });
  const files = await helmChart(named, { image: "depot:1" });
  for (const [path, text] of Object.entries(files)) await writeFile(join(folder, path), text);
  const nameIn = (objects: any[]) => objects.find(({ webhooks }) => webhooks).metadata.name;
  for (const [name, expected] of Object.entries({ depot: "rules", "blue-depot": "blue-depot.rules" })) {
    const rendered = await succeeds(helm("template", name, folder, "--kube-version=1.34.0"));
    expect(nameIn(objectsIn(rendered))).toBe(expected);
    expect(nameIn(await operatorManifests(named, { args: [`--install-name=${name}`] }))).toBe(expected);
    expect(rendered).toContain(`- "${expected}"`);
  }
});

test("the Pods follow the values, whose text stays text", async () => {
  const text = '{{ fail "no" }}: "x"\n---\n<no value>';
  const scheduling = {
    nodeSelector: { disk: "ssd" },
    tolerations: [{ operator: "Exists" }],
    priorityClassName: "high",
    imagePullSecrets: [{ name: "pull" }],
  };
  const values = {
    ...scheduling,
    image: { digest: "sha256:abc" },
    commonLabels: { team: "on", "app.kubernetes.io/name": "x" },
    podAnnotations: { note: text },
    config: { motto: text },
  };
  const objects = objectsIn(await succeeds(render(values)));
  expect(objects.filter(({ metadata }) => metadata.labels.team !== "on")).toEqual([]);
  expect(JSON.parse(objects.find(({ kind }) => kind === "ConfigMap").data["config.json"])).toEqual({ motto: text });
  expect(objects.find(({ kind }) => kind === "Deployment").spec.template).toMatchObject({
    metadata: {
      labels: { team: "on", "app.kubernetes.io/name": "depot" },
      annotations: { note: text },
    },
    spec: { ...scheduling, containers: [{ image: "registry.example.com/depot@sha256:abc" }] },
  });
});

test.concurrent.each([
  [{ replicas: 2 }, "replicas"],
  [{ watchNamespaces: ["a,b"] }, "watchNamespaces"],
  [{ watchNamespaceSelector: 'a="b' }, "watchNamespaceSelector"],
  [{ watchNamespaceSelector: "a", watchNamespaces: ["b"] }, "Set only one"],
  [{ rightsPerNamespace: true }, "Set watchNamespaceSelector too"],
  [{ image: { tag: "" } }, "Set image.tag"],
  [{ image: { tag: 20260131 } }, "string"],
  [{ resources: { limits: { memory: "64Mi" } } }, "too little"],
  // The chart has no rights or webhooks for these.
  [{ config: { refuse: ["other"] } }, "refuse"],
  [{ config: { pods: "all" } }, "pods"],
])("%j is refused", async (values, message) => {
  expect(await render(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test.runIf(long)("--check knows a chart that is stale, and a file of the user's own stays", async () => {
  await writeFile(join(chart, "templates/mine.yaml"), "# mine\n");
  await succeeds(generate("--check"));
  expect(await generate("--check", "--replicas=2")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("values.yaml"),
  });
  await succeeds(generate());
  expect(await readFile(join(chart, "templates/mine.yaml"), "utf8")).toBe("# mine\n");
});

test.each(long ? ["helm", "helm3"] : ["helm"])(
  "%s lints, installs two releases, upgrades, rolls back and uninstalls",
  async (tool) => {
    const helm = await helmOf(tool);
    const [home, a, b] = await Promise.all([freshNamespace(plane), freshNamespace(plane), freshNamespace(plane)]);
    const release = (verb: string, name: string, ...args: string[]) =>
      succeeds(helm(verb, name, ...args, `--namespace=${home}`));
    const crd = { name: "crates.depot.keelson.dev" };
    const caBundles = async (name: string) => [
      (await admin.get(kinds.ValidatingWebhookConfiguration, { name }))!.webhooks![0]!.clientConfig.caBundle,
      (await admin.get(kinds.CustomResourceDefinition, crd))!.spec.conversion!.webhook!.clientConfig!.caBundle,
    ];
    const podOf = async (name: string) =>
      (await admin.get(kinds.Deployment, { namespace: home, name }))!.spec.template.spec!;
    const start = async (name: string) => {
      const pod = await podOf(name);
      const args = pod.containers[0]!.args!.filter((arg) => !arg.startsWith("--config="));
      const replica = await cluster.run(home, { ...pod, containers: [{ args }] });
      await until(async () => (await replica.readyz()).ok);
      return replica;
    };

    await succeeds(helm("lint", "--strict", chart));
    await release("install", "depot", chart, `--set=watchNamespaces={${a}}`);
    for (const overlapping of [[], [`--set=watchNamespaces={${b},${a}}`], ["--set=watchNamespaceSelector=tier=gold"]]) {
      expect((await helm("install", "blue", chart, "-n", b, ...overlapping)).stderr).toContain(
        `The install depot in ${home} serves ${a}, so both would reconcile the same objects`,
      );
    }
    const apart = `--set-literal=watchNamespaceSelector=tier=gold,kubernetes.io/metadata.name!=${a}`;
    await release("install", "blue", chart, apart, "--dry-run=server");
    await release("install", "blue", chart, `--set=watchNamespaces={${b}}`);
    expect(JSON.stringify(await admin.get(kinds.CustomResourceDefinition, crd))).toContain(
      JSON.stringify(description).slice(1, -1),
    );
    const [first, second] = await Promise.all([start("depot"), start("blue-depot")]);
    const [own, blue] = [await caBundles("depot"), await caBundles("blue-depot")];
    expect(own).toEqual([expect.any(String), own[0]]);
    expect(blue[0]).not.toBe(own[0]);

    await release(
      "upgrade",
      "depot",
      chart,
      `--set=watchNamespaces={${a}},image.tag=2.0.0,resources.limits.memory=1Gi`,
    );
    expect(JSON.stringify(await podOf("depot"))).toMatch(/depot:2\.0\.0.*--max-old-space-size=768/);
    await release("rollback", "depot");
    expect(JSON.stringify(await podOf("depot"))).toMatch(/depot:1\.2\.3.*--max-old-space-size=192/);
    expect(await caBundles("depot")).toEqual(own);
    await Promise.all([first.stop(), second.stop()]);

    // No release watches this namespace, so no webhook is called.
    const key = { namespace: home, name: "kept" };
    await admin.create(Crate, { metadata: key, spec: { item: "apples" } });
    const spec = async () => (await admin.get(kinds.CustomResourceDefinition, crd))!.spec;
    await cluster.withJobs(release("uninstall", "depot"));
    expect((await spec()).conversion!.webhook!.clientConfig!.service!.name).toBe("blue-depot-webhook");
    await cluster.withJobs(release("uninstall", "blue"));
    expect((await spec()).conversion).toEqual({ strategy: "None" });
    expect((await spec()).versions.filter(({ served }) => served)).toMatchObject([{ name: "v1" }]);
    expect(await admin.get(Crate, key)).toBeDefined();
    expect(await admin.get(kinds.ClusterRoleBinding, { name: "depot-uninstall" })).toBeUndefined();
    await until(async () => (await cluster.verdict(a, "good")) === "admitted");

    await release("install", "depot", chart, `--set=watchNamespaces={${a}}`);
    expect(await spec()).toMatchObject({
      conversion: { strategy: "Webhook" },
      versions: [{ served: true }, { served: true }],
    });
    // As if the running release had no v1beta1.
    const versions = (await spec()).versions.filter(({ storage }) => storage);
    await admin.patch(kinds.CustomResourceDefinition, crd, { merge: { spec: { versions } } });
    expect((await helm("upgrade", "depot", chart, "-n", home)).stderr).toContain(
      "cannot convert crates.depot.keelson.dev to v1beta1",
    );
    await release("uninstall", "depot", "--no-hooks");
    await succeeds(cluster.keelson("uninstall", "-n", home, "--delete-crds"));
  },
);

test.runIf(long)("a release takes over what kubectl applied, and can then change and remove it", async () => {
  const [home, watched] = await Promise.all([freshNamespace(plane), freshNamespace(plane)]);
  const earlier = join(plane.directory, "earlier");
  const both = ["--", "--refuse=bad,old"];
  const yaml = await succeeds(
    keelson("manifests", depot, image, ...versionFlags, "-n", home, `--watch-namespace=${watched}`, ...both),
  );
  await succeeds(cluster.kubectl(["apply", "--server-side", "-f", "-"], yaml));
  await succeeds(generate("--out", earlier, ...both));
  const upgrade = (...args: string[]) =>
    succeeds(helm("upgrade", "--install", "depot", ...args, "-n", home, `--set=watchNamespaces={${watched}}`));

  await upgrade(earlier, "--take-ownership", "--server-side=false");
  await upgrade(chart, "--set=image.tag=2.0.0");
  const { webhooks } = (await admin.get(kinds.ValidatingWebhookConfiguration, { name: "depot" }))!;
  expect(webhooks!.map(({ name }) => name)).toEqual(["bad.depot.keelson.dev"]);
  expect(JSON.stringify((await admin.get(kinds.Deployment, { namespace: home, name: "depot" }))!.spec)).toContain(
    "depot:2.0.0",
  );

  // The same flag brings a release back after its uninstall has ended the conversion.
  await cluster.withJobs(succeeds(helm("uninstall", "depot", "-n", home)));
  await upgrade(chart, "--server-side=false");
  const { spec } = (await admin.get(kinds.CustomResourceDefinition, { name: "crates.depot.keelson.dev" }))!;
  expect([spec.conversion!.strategy, ...spec.versions.map(({ served }) => served)]).toEqual(["Webhook", true, true]);
});
