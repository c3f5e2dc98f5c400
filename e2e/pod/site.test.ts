// What only a kubelet shows: the site operator's bundle, in an image, installed by its chart.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "keelson/client";
import { ConfigMap, Lease, Namespace, Pod } from "keelson/kinds";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { Site } from "../../examples/site/src/site.ts";
import { runToEnd, toolFolder, uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { keelsonCommand } from "../support/cli.ts";
import { podCluster, type PodCluster } from "./cluster.ts";
import { filesLayer } from "./images.ts";

const project = join(import.meta.dirname, "../../examples/site");
const release = "site-operator";
const [system, namespace] = [uniqueName("site-system"), uniqueName("sites")];
const slowly = { timeout: 600_000, interval: 1_000 };
const crd = `crd/${Site.plural}.${Site.group}`;
let mayCleanUp = false;
let directory: string,
  chart: string,
  pagesImage: string,
  cluster: PodCluster,
  client: Awaited<ReturnType<typeof connect>>;

const kubectl = (...args: string[]) => runToEnd("kubectl", ["--context", cluster.context, ...args], process.env);
const keelson = (...args: string[]) => runToEnd(process.execPath, [keelsonCommand, ...args], process.env);
const helm = async (...args: string[]) =>
  runToEnd(
    join(await toolFolder("helm"), "helm"),
    ["--kube-context", cluster.context, "-n", system, ...args],
    process.env,
  );

async function image(name: string, files: Record<string, string>, ...settings: string[]) {
  const layer = await filesLayer(directory, files);
  return cluster.publish(`${name}:${uniqueName()}`, ["mutate", cluster.base, "--append", layer, "--cmd=", ...settings]);
}

const replicas = async () => (await client.list(Pod, { namespace: system })).items;

async function leader() {
  const holder = (await client.get(Lease, { namespace: system, name: release }))?.spec?.holderIdentity;
  return (await replicas()).map((pod) => pod.metadata.name).find((name) => holder?.startsWith(name));
}

/** Waits until two ready replicas are left, none of which is among `gone`, and one of them leads. */
function replaced(gone: string[]) {
  return until(async () => {
    const pods = await replicas();
    const ready = pods.filter(
      ({ metadata, status }) => !gone.includes(metadata.name) && status?.containerStatuses?.[0]?.ready,
    );
    return pods.length === 2 && ready.length === 2 && (await leader());
  }, slowly);
}

/** Sends Sites through both webhooks until `disturb` is done, and gives what went wrong. */
async function failuresDuring(disturb: () => Promise<unknown>) {
  const failures: string[] = [];
  let [admitted, done] = [0, false];
  const site = { metadata: { namespace, name: "trial" }, spec: { image: pagesImage, pages: "pages" } };
  const traffic = until(
    async () => {
      await client.create(Site, site, { dryRun: true }).then(
        ({ metadata }) => (metadata.labels?.["app.kubernetes.io/name"] ? admitted++ : failures.push("not mutated")),
        (error: Error) => failures.push(`${new Date().toISOString()} ${error.message}`),
      );
      return done;
    },
    { timeout: 900_000, interval: 50 },
  );
  await disturb().finally(() => (done = true));
  await traffic;
  console.log(`${admitted} Sites were admitted meanwhile, and ${failures.length} were not`);
  expect(admitted).toBeGreaterThan(10);
  return failures;
}

async function page() {
  return kubectl("get", "--raw", `/api/v1/namespaces/${namespace}/services/hello:http/proxy/`);
}

beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), "keelson-pod-"));
  chart = join(directory, "chart");
  cluster = podCluster(directory);
  client = await connect({ context: cluster.context });
  if (await kubectl("get", crd, "--ignore-not-found")) {
    throw new Error(`${cluster.context} has Sites already, and this test would delete them. Use another cluster.`);
  }
  mayCleanUp = true;

  await keelson("build", project, "--out", join(directory, "app"));
  // As the scaffold's Dockerfile has it.
  const settings = [
    "--workdir=/app",
    "--user=65532:65532",
    "--env=NODE_ENV=production",
    "--entrypoint=node,dist/main.js",
  ];
  const operator = await image(release, { "app/dist": join(directory, "app") }, ...settings);
  pagesImage = await image(
    "pages",
    { "pages.mjs": join(import.meta.dirname, "pages.mjs") },
    "--entrypoint=node,pages.mjs",
  );
  await keelson("manifests", project, "--format", "helm", "--out", chart, "--image", operator);
  // Under emulation, a replica that starts can keep the one beside it off the CPU for longer than the usual 10 s.
  for (const type of ["mutating", "validating"]) {
    const file = join(chart, `templates/${type}webhookconfiguration.yaml`);
    await writeFile(file, (await readFile(file, "utf8")).replaceAll("timeoutSeconds: 10", "timeoutSeconds: 30"));
  }

  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await client.create(Namespace, { metadata: { name: system, labels } });
  await client.create(Namespace, { metadata: { name: namespace } });
});

afterEach(async ({ task }) => {
  if (task.result?.state !== "fail") return;
  console.error(await kubectl("get", "pods,events", "--all-namespaces"));
  for (const { metadata } of await replicas()) console.error(await kubectl("logs", "-n", system, metadata.name));
});

afterAll(async () => {
  if (mayCleanUp) {
    await kubectl("delete", "namespace", namespace, "--ignore-not-found");
    await helm("uninstall", release, "--ignore-not-found");
    await kubectl("delete", `namespace/${system}`, crd, "--ignore-not-found");
  }
  await client?.close();
  await rm(directory, { recursive: true });
});

test("the operator starts as PID 1 under the restricted profile and its memory limit", async () => {
  await helm("install", release, chart, "--set=replicaCount=2");
  const pod = await replaced([]);

  const files = ["/proc/1/cmdline", "/proc/1/status", "/proc/1/mounts", "/sys/fs/cgroup/memory.max"];
  const script = `JSON.stringify(${JSON.stringify(files)}.map((file) => fs.readFileSync(file, "utf8")))`;
  const output = await kubectl("exec", "-n", system, pod, "--", "node", "-p", script);
  const [command, status, mounts, limit] = JSON.parse(output) as string[];
  expect(command).toMatch(/^node\0dist\/main\.js\0/);
  for (const line of [/^Uid:\s+65532\s/m, /^CapBnd:\s+0+$/m, /^NoNewPrivs:\s+1$/m, /^Seccomp:\s+2$/m]) {
    expect(status).toMatch(line);
  }
  expect(mounts).toMatch(/^\S+ \/ \S+ ro,/m);
  expect(Number(limit)).toBe(256 * 2 ** 20);
});

test("its webhooks are called through the Service", async () => {
  const site = (image: string) => ({ metadata: { namespace, name: "hello" }, spec: { image, pages: "pages" } });
  // kube-proxy learns of ready Pods a moment after we do.
  await until(() => client.create(Site, site(pagesImage), { dryRun: true }));
  await expect(client.create(Site, site("nginx"))).rejects.toThrow("pin a tag or digest");
  expect((await client.create(Site, site(pagesImage))).metadata.labels).toEqual({ "app.kubernetes.io/name": "site" });
});

test("a Site's Pods run and serve its page", async () => {
  await client.create(ConfigMap, { metadata: { namespace, name: "pages" }, data: { "index.html": "Hello" } });
  await kubectl("wait", "-n", namespace, "site/hello", "--for=condition=Ready", "--timeout=10m");
  expect(await until(page, slowly)).toBe("Hello");
});

test("keelson explain reaches the leader through its Pod", async () => {
  const where = ["--context", cluster.context, "--operator", release, "--operator-namespace", system];
  expect(await keelson("explain", "site/hello", "-n", namespace, ...where)).toContain("Deployment");
});

test("a rolling update loses no admission", async () => {
  const old = (await replicas()).map((pod) => pod.metadata.name);
  const failures = await failuresDuring(async () => {
    await helm("upgrade", release, chart, "--reuse-values", "--set-string=podAnnotations.round=2");
    await replaced(old);
  });
  expect(failures).toEqual([]);
});

test("a deleted leader loses no admission, and the next one carries on", async () => {
  const old = (await leader())!;
  const failures = await failuresDuring(async () => {
    await client.delete(Pod, { namespace: system, name: old });
    await replaced([old]);
  });
  expect(failures).toEqual([]);
  await client.patch(ConfigMap, { namespace, name: "pages" }, { merge: { data: { "index.html": "Hello again" } } });
  await until(async () => (await page()) === "Hello again", slowly);
});

test("no replica was restarted, or logged an error", async () => {
  for (const { metadata, status } of await replicas()) {
    expect(status?.containerStatuses?.[0]?.restartCount).toBe(0);
    expect(await kubectl("logs", "-n", system, metadata.name)).not.toMatch(/"level":"(error|fatal)"/);
  }
});

test("a killed leader fails only the calls that are sent to it, and its work is taken up", async () => {
  const key = { namespace: system, name: (await leader())! };
  const holder = async () => (await client.get(Lease, { namespace: system, name: release }))?.spec?.holderIdentity;
  const [before, { spec }] = [await holder(), (await client.get(Pod, key))!];
  // A container's first process takes no SIGKILL from inside, so it comes from a Pod that sees the node's processes.
  const script = `for (const pid of fs.readdirSync("/proc").filter(Number)) {
    try {
      if (fs.readFileSync("/proc/" + pid + "/environ", "utf8").split("\\0").includes("HOSTNAME=${key.name}")) process.kill(+pid, "SIGKILL");
    } catch {}
  }`;
  const { nodeName } = spec;
  // Reading another user's environment takes this capability.
  const securityContext = { runAsUser: 0, capabilities: { add: ["SYS_PTRACE"] } };
  const containers = [{ name: "kill", image: pagesImage, command: ["node", "-e", script], securityContext }];
  const failures = await failuresDuring(async () => {
    await client.create(Pod, {
      metadata: { namespace, name: "kill" },
      spec: { nodeName, hostPID: true, restartPolicy: "Never", containers },
    });
    const state = async () => (await client.get(Pod, key))!.status!.containerStatuses![0]!;
    // The kubelet may remove the dead container before any status has shown how it ended.
    await until(async () => (await state()).restartCount === 1, slowly);
    await client.patch(ConfigMap, { namespace, name: "pages" }, { merge: { data: { "index.html": "Still here" } } });
    await until(async () => (await state()).ready && (await holder()) !== before, slowly);
  });
  console.log(`The first and the last failure:\n${failures[0]}\n${failures.at(-1)}`);
  // The Service sends it calls until the kubelet has reported its end. None is let through unchecked.
  expect(failures.filter((each) => !each.includes("failed calling webhook"))).toEqual([]);
  await until(async () => (await page()) === "Still here", slowly);
});
