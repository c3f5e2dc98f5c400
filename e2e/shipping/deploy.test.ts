// The tests of this file are one story, in one cluster.
import { findCondition } from "keelson";
import * as kinds from "keelson/kinds";
import { afterAll, expect, test } from "vitest";
import { freshNamespace, until, versionFlags } from "../../packages/controlplane/test/support.ts";
import { Crate } from "../fixtures/depot/src/operator.ts";
import { keelson } from "../support/cli.ts";
import { depot, image, long, startCluster, succeeds } from "./cluster.ts";

const cluster = await startCluster();
afterAll(() => cluster.close());
cluster.startKubelet();
const { admin, plane, verdict } = cluster;
const [a, b] = await Promise.all([freshNamespace(plane, "a"), freshNamespace(plane, "b")]);
const first = [image, `--watch-namespace=${a}`, await cluster.webhookUrl("depot")];
const crd = () => admin.get(kinds.CustomResourceDefinition, { name: "crates.depot.keelson.dev" });
const crate = { namespace: a, name: "kept" };

async function reconciled(key: typeof crate) {
  await admin.create(Crate, { metadata: key, spec: { item: "apples" } });
  await until(async () => findCondition((await admin.get(Crate, key))?.status?.conditions, "Ready")?.status === "True");
}

test("deploy refuses to guess the image, and a dry run names the cluster and changes nothing", async () => {
  expect(await cluster.keelson("deploy")).toMatchObject({ code: 2, stderr: expect.stringContaining("--image") });
  const output = await succeeds(cluster.keelson("deploy", ...first, "--dry-run"));
  expect(output.split("\n")[0]).toContain(plane.url);
  expect(output).toContain("Deployment depot-system/depot would be created");
  expect([await crd(), await admin.get(kinds.Namespace, { name: "depot-system" })]).toEqual([undefined, undefined]);
});

test("when deploy returns, the webhooks are in force and the operator works", async () => {
  await succeeds(cluster.keelson("deploy", ...first, "--network-policy", "--", "--refuse=bad,old"));
  expect([await verdict(a, "old"), await verdict(a, "good")]).toEqual([
    expect.stringContaining("no old here"),
    "admitted",
  ]);
  await reconciled(crate);
});

test("kubectl applies the same manifests after deploy with no conflict", async () => {
  const yaml = await succeeds(
    keelson("manifests", depot, ...versionFlags, ...first, "--network-policy", "--", "--refuse=bad,old"),
  );
  const output = await succeeds(cluster.kubectl(["apply", "--server-side", "--dry-run=server", "-f", "-"], yaml));
  expect(output).toContain("validatingwebhookconfiguration.admissionregistration.k8s.io/depot serverside-applied");
  expect(output).toContain("deployment.apps/depot serverside-applied");
});

test("an upgrade that adds and removes webhooks fails no request, and never lifts a rule that both releases have", async () => {
  const seen = new Set<string>();
  let upgrading = true;
  const traffic = until(
    async () => {
      seen
        .add(await verdict(a, "good"))
        .add((await verdict(a, "bad")).replace(/.*no bad here.*/s, "refused").replace("admitted", "let in"));
      return !upgrading;
    },
    { timeout: Infinity, interval: 0 },
  );
  const output = await succeeds(cluster.keelson("deploy", ...first, "--", "--refuse=bad,new")).finally(
    () => (upgrading = false),
  );
  await traffic;
  expect([...seen]).toEqual(["admitted", "refused"]);
  expect([await verdict(a, "new"), await verdict(a, "old")]).toEqual([
    expect.stringContaining("no new here"),
    "admitted",
  ]);
  expect(output).toContain("NetworkPolicy depot-system/depot deleted");
  expect(await admin.get(kinds.NetworkPolicy, { namespace: "depot-system", name: "depot" })).toBeUndefined();
});

test.runIf(long)("a rollout that is stuck says why, and the earlier release goes on serving", async () => {
  const release = ["--", "--refuse=bad,new"];
  const stuck = await cluster.keelson("deploy", ...first, "--image=missing:1", "--timeout=3s", ...release);
  expect(stuck).toMatchObject({ code: 1, stderr: expect.stringContaining("ImagePullBackOff: Back-off pulling") });
  expect(await verdict(a, "bad")).toContain("no bad here");
  await succeeds(cluster.keelson("deploy", ...first, ...release));
  expect(await succeeds(cluster.keelson("deploy", ...first, ...release))).not.toMatch(/created|updated|deleted/);
});

test("a second install is refused if it would serve the same objects, or take the first one's names", async () => {
  const [same, unnamed] = await Promise.all([
    cluster.keelson("deploy", image, "--name=second"),
    cluster.keelson("deploy", image, "-n", b, `--watch-namespace=${b}`),
  ]);
  expect(same).toMatchObject({ code: 1, stderr: expect.stringContaining("both would reconcile the same objects") });
  expect(unnamed).toMatchObject({ code: 1, stderr: expect.stringContaining("belongs to an install in depot-system") });
  expect(await admin.get(kinds.Namespace, { name: "second-system" })).toBeUndefined();
});

test.runIf(long)("two installs both validate and reconcile, and one of them converts", async () => {
  const second = ["--name=second", "-n", b];
  const conversion = (await crd())!.spec.conversion;
  await succeeds(
    cluster.keelson("deploy", image, ...second, `--watch-namespace=${b}`, await cluster.webhookUrl("second")),
  );
  for (const namespace of [a, b]) expect(await verdict(namespace, "bad")).toContain("no bad here");
  await reconciled({ namespace: b, name: "other" });
  expect((await crd())!.spec.conversion).toEqual(conversion);
  expect((await admin.get(Crate.versions.v1beta1, crate))!.spec.item).toBe("apples");

  const refused = await cluster.keelson("uninstall", ...second, "--delete-namespace");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("did not make the namespace") });
  await succeeds(cluster.keelson("uninstall", ...second, "--remove-finalizers"));
  expect((await admin.get(Crate, { namespace: b, name: "other" }))!.metadata.finalizers).toBeUndefined();
  expect((await admin.get(Crate, crate))!.metadata.finalizers).toHaveLength(1);
  expect(await verdict(a, "bad")).toContain("no bad here");
});

test.runIf(long)("a namespace's administrator deploys and uninstalls without cluster rights", async () => {
  const namespace = await freshNamespace(plane, "tenant");
  await succeeds(
    cluster.kubectl(["create", "rolebinding", "own", "-n", namespace, "--clusterrole=cluster-admin", "--user=tenant"]),
  );
  const flags = [depot, `--kubeconfig=${await plane.writeKubeconfig({ user: "tenant" })}`, "-n", namespace];
  const confined = [`--watch-namespace=${namespace}`, "--no-crds", "--", "--refuse=", "--convert=false"];
  expect(await succeeds(keelson("deploy", ...flags, image, ...confined))).toContain("other installs are unknown");
  await reconciled({ namespace, name: "theirs" });
  await admin.delete(Crate, { namespace, name: "theirs" });
  await until(async () => !(await admin.get(Crate, { namespace, name: "theirs" })));
  await succeeds(keelson("uninstall", ...flags, ...confined));
  expect((await admin.list(kinds.Deployment, { namespace })).items).toEqual([]);
});

test("uninstall keeps users' objects, and leaves nothing of the operator that a write would wait for", async () => {
  const output = await succeeds(cluster.keelson("uninstall"));
  expect(output).toContain("1 crates.depot.keelson.dev keep the operator's finalizer");
  await admin.patch(Crate, crate, { merge: { spec: { item: "bad" } } });
  expect((await crd())!.spec).toMatchObject({ conversion: { strategy: "None" } });
  expect((await crd())!.spec.versions.filter(({ served }) => served)).toMatchObject([{ name: "v1" }]);
  const get = (...args: string[]) => succeeds(cluster.kubectl(["get", "-o", "name", ...args]));
  const labelled =
    "clusterroles,clusterrolebindings,roles,rolebindings,validatingwebhookconfigurations,sa,svc,deploy,cm";
  expect(await get(labelled, "-A", "-l", "app.kubernetes.io/name=depot")).toBe("");
  expect(await get("secrets,leases", "-n", "depot-system")).toBe("");
  expect((await admin.get(kinds.Namespace, { name: "depot-system" }))!.status!.phase).toBe("Active");
});

test.runIf(long)("deploy takes over from kubectl, and drops what only the earlier release had", async () => {
  const yaml = await succeeds(
    keelson("manifests", depot, ...versionFlags, ...first, "--shards=x", "--secret-env=TOKEN=bank/token"),
  );
  await succeeds(cluster.kubectl(["apply", "--server-side", "--force-conflicts", "-f", "-"], yaml));
  await until(async () => (await verdict(a, "bad")).includes("no bad here"));
  await succeeds(cluster.keelson("deploy", ...first, "--", "--refuse="));
  const { items } = await admin.list(kinds.Deployment, { namespace: "depot-system" });
  expect(items.map(({ metadata }) => metadata.name)).toEqual(["depot"]);
  expect(JSON.stringify(items[0]!.spec)).not.toContain("TOKEN");
  expect(await verdict(a, "bad")).toBe("admitted");
  expect((await admin.get(Crate.versions.v1beta1, crate))!.spec.item).toBe("bad");
  await succeeds(cluster.keelson("uninstall"));
});

test.runIf(long)(
  "when asked, uninstall has the objects finalized, and deletes the CRDs and the namespace that it made",
  async () => {
    await succeeds(cluster.keelson("deploy", ...first, "-n", "made"));
    await succeeds(cluster.keelson("uninstall", "-n", "made", "--delete-crds", "--delete-namespace"));
    expect(await crd()).toBeUndefined();
    expect((await admin.get(kinds.Namespace, { name: "made" }))?.status?.phase).not.toBe("Active");
  },
);
