// What `keelson deploy` and `uninstall` leave alone. No Pod runs here, unless a test starts the kubelet.
import * as kinds from "keelson/kinds";
import { install, operatorManifests } from "keelson/manifests";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { freshNamespace } from "../../packages/controlplane/test/support.ts";
import operator, { Crate } from "../fixtures/depot/src/operator.ts";
import { keelson } from "../support/cli.ts";
import { depot, image, long, startCluster, succeeds } from "./cluster.ts";

describe.runIf(long)("in a cluster that others use", () => {
  const plain = ["--refuse=", "--convert=false"];
  const idle = [image, "--replicas=0"];
  const confinedTo = (namespace: string) => ["-n", namespace, `--watch-namespace=${namespace}`, "--no-crds"];
  let cluster: Awaited<ReturnType<typeof startCluster>>;

  beforeAll(async () => {
    cluster = await startCluster();
    const all = await operatorManifests(operator, { args: plain });
    const forPeople = all.filter(({ metadata }) => metadata.name === "depot-view");
    await install(cluster.admin, [...all.filter(({ kind }) => kind === "CustomResourceDefinition"), ...forPeople]);
  });
  afterAll(() => cluster.close());

  test.each([
    ["another operator", "operator", { "keelson.dev/operator": "billing" }, "runs the operator billing"],
    ["an application", "server", {}, "is no part of eu"],
  ])("the Deployment of %s stays, though it has the install's name", async (_, component, annotations, message) => {
    const namespace = await freshNamespace(cluster.plane);
    const labels = {
      "app.kubernetes.io/name": "eu",
      "app.kubernetes.io/instance": "eu",
      "app.kubernetes.io/component": component,
    };
    const template = { metadata: { labels, annotations }, spec: { containers: [{ name: "operator", image: "a:1" }] } };
    const { metadata } = await cluster.admin.create(kinds.Deployment, {
      metadata: { namespace, name: "eu", labels },
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    });
    for (const command of ["deploy", "uninstall"]) {
      const ended = await cluster.keelson(command, ...idle, "--name=eu", ...confinedTo(namespace), "--", ...plain);
      expect(ended).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    }
    expect((await cluster.admin.get(kinds.Deployment, metadata))!.metadata.generation).toBe(1);
  });

  test("a second install does not take a field out of the CRD that it shares", async () => {
    const { admin, plane } = cluster;
    const [newer, older] = await Promise.all([freshNamespace(plane), freshNamespace(plane)]);
    await succeeds(cluster.keelson("deploy", ...idle, ...confinedTo(newer), "--", ...plain));
    const key = { name: `${Crate.plural}.${Crate.group}` };
    const { versions } = (await admin.get(kinds.CustomResourceDefinition, key))!.spec;
    const at = versions.findIndex(({ storage }) => storage);
    const path = `/spec/versions/${at}/schema/openAPIV3Schema/properties/spec/properties/colour`;
    await admin.patch(kinds.CustomResourceDefinition, key, { json: [{ op: "add", path, value: { type: "string" } }] });
    const second = [...idle, "--name=older", "-n", older, `--watch-namespace=${older}`, "--", ...plain];
    expect(await cluster.keelson("deploy", ...second)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("would erase .spec.colour"),
    });
    // This fails if the field has gone.
    await admin.patch(kinds.CustomResourceDefinition, key, { json: [{ op: "remove", path }] });
    await succeeds(cluster.keelson("uninstall", "-n", newer));
  });

  test("an install that came without the CRDs leaves their roles, and a certificate that the user brought", async () => {
    const { admin, plane } = cluster;
    const namespace = await freshNamespace(plane);
    const secret = { namespace, name: "depot-webhook-cert" };
    await admin.create(kinds.Secret, { metadata: secret, stringData: { "tls.key": "theirs" } });
    await succeeds(cluster.keelson("deploy", ...idle, ...confinedTo(namespace), "--", ...plain));
    // The first goes by the record, and the second has none.
    expect(await succeeds(cluster.keelson("uninstall", "-n", namespace))).toContain(`Role ${namespace}/depot deleted`);
    await succeeds(cluster.keelson("uninstall", ...confinedTo(namespace)));
    expect(await admin.get(kinds.ClusterRole, { name: "depot-view" })).toBeDefined();
    expect(await admin.get(kinds.Secret, secret)).toBeDefined();
  });

  test("whoever cannot see the other installs deletes no CRD, and removes only their own finalizers", async () => {
    const { admin, plane, kubectl } = cluster;
    const [own, other] = await Promise.all([freshNamespace(plane), freshNamespace(plane)]);
    const finalizers = ["depot.keelson.dev/crate"];
    for (const namespace of [own, other]) {
      await admin.create(Crate, { metadata: { namespace, name: "a", finalizers }, spec: { item: "apples" } });
    }
    const held = () =>
      Promise.all(
        [own, other].map(async (namespace) => (await admin.get(Crate, { namespace, name: "a" }))?.metadata.finalizers),
      );
    const create = (...args: string[]) => succeeds(kubectl(["create", ...args]));
    await create("rolebinding", "own", "-n", own, "--clusterrole=cluster-admin", "--user=tenant");
    const flags = [depot, `--kubeconfig=${await plane.writeKubeconfig({ user: "tenant" })}`, "-n", own];
    await succeeds(keelson("uninstall", ...flags, "--remove-finalizers"));
    expect(await held()).toEqual([undefined, finalizers]);

    await create("clusterrole", "kinds", "--verb=*", "--resource=customresourcedefinitions,crates.depot.keelson.dev");
    await create("clusterrolebinding", "kinds", "--clusterrole=kinds", "--user=tenant");
    expect(await keelson("uninstall", ...flags, "--delete-crds", "--timeout=1s")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("other installs may use the CRDs"),
    });
    await succeeds(keelson("uninstall", ...flags, "--remove-finalizers"));
    expect(await held()).toEqual([undefined, finalizers]);
  });

  test("uninstall takes off the finalizers that the code names, and no others", async () => {
    const namespace = await freshNamespace(cluster.plane);
    const metadata = {
      namespace,
      name: "a",
      finalizers: ["example.com/now", "example.com/before", "example.com/theirs"],
    };
    await cluster.admin.create(Crate, { metadata, spec: { item: "apples" } });
    await succeeds(cluster.keelson("uninstall", "-n", namespace, "--remove-finalizers", "--", "--named-finalizer"));
    expect((await cluster.admin.get(Crate, metadata))!.metadata.finalizers).toEqual(["example.com/theirs"]);
  });

  test("a shard that a release drops has stopped before a webhook that it adds is called", async () => {
    cluster.startKubelet();
    const watched = await freshNamespace(cluster.plane);
    const flags = [image, "--name=split", `--watch-namespace=${watched}`, await cluster.webhookUrl("split")];
    await succeeds(cluster.keelson("deploy", ...flags, "--shards=x", "--", "--refuse=bad"));
    const output = await succeeds(cluster.keelson("deploy", ...flags, "--", "--refuse=bad,new"));
    expect(output).toMatch(/split-x deleted.*ValidatingWebhookConfiguration split updated/s);
    const pods = await cluster.admin.list(kinds.Pod, { namespace: "split-system" });
    expect(pods.items.map(({ metadata }) => metadata.labels!["app.kubernetes.io/instance"])).toEqual(["split"]);
    expect(await cluster.verdict(watched, "new")).toContain("no new here");
  });
});
