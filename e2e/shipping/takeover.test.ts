// A second install of one name, applied by kubectl, must not take the first one's place.
import { mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { operatorManifests, toYaml } from "keelson/manifests";
import { afterAll, expect, test } from "vitest";
import { freshNamespace, until, admissionPolicies } from "../../packages/controlplane/test/support.ts";
import operator from "../fixtures/depot/src/operator.ts";
import { keelson } from "../support/cli.ts";
import { depot, image, long, objectsIn, startCluster, succeeds } from "./cluster.ts";

const cluster = await startCluster();
afterAll(() => cluster.close());
const { plane, kubectl } = cluster;
const [first, second, watched] = await Promise.all([
  freshNamespace(plane),
  freshNamespace(plane),
  freshNamespace(plane),
]);
// No Crate is written here, so the API server calls no webhook.
const generate = (options: object, ...args: string[]) => operatorManifests(operator, { ...options, args, replicas: 0 });
const apply = (objects: object[], ...flags: string[]) => kubectl(["apply", ...flags, "-f", "-"], toYaml(objects));
const only = (objects: any[], pattern: RegExp) => objects.filter(({ kind }) => pattern.test(kind));
const probe = async (objects: object[]) =>
  (await apply(only(objects, /^ClusterRoleBinding$/), "--server-side", "--dry-run=server")).code;

async function overlaid(namespace: string): Promise<any[]> {
  const folder = await mkdtemp(join(plane.directory, "overlay-"));
  const objects = (await generate({})).filter(({ kind }) => kind !== "Namespace");
  await writeFile(join(folder, "all.yaml"), toYaml(objects));
  await writeFile(join(folder, "kustomization.yaml"), toYaml([{ resources: ["all.yaml"], namespace }]));
  return objectsIn(await succeeds(kubectl(["kustomize", folder])));
}

test.runIf(admissionPolicies)("a second install of the same name is refused, and the first stays whole", async () => {
  const own = await generate({ namespace: first });
  const other = await generate({ namespace: second }, `--watch-namespace=${watched}`);
  // From a release that had no policy.
  await succeeds(apply(await generate({ namespace: first, admissionPolicies: false }), "--server-side"));
  await succeeds(apply(own, "--server-side"));
  await until(() => probe(other));
  const shared = toYaml(only(own, /^ClusterRole|Webhook|^CustomResource/));
  const live = async () =>
    JSON.parse(await succeeds(kubectl(["get", "-o=json", "-f", "-"], shared))).items.map(
      ({ metadata, status, ...rest }: any) => rest,
    );
  const before = await live();

  for (const [objects, ...flags] of [
    [other, "--server-side", "--force-conflicts"],
    [await overlaid(second), "--server-side"],
    [other],
  ] as [object[], ...string[]][]) {
    const { code, stderr } = await apply(objects, ...flags);
    expect(code).toBe(1);
    expect(stderr).toContain(
      `this belongs to the install depot in the namespace ${first}. Give a second install its own name`,
    );
    expect(await live()).toEqual(before);
  }
});

test.runIf(admissionPolicies && long)(
  "keelson uninstall removes the refused install, and nothing of the first",
  async () => {
    const labelled = async () => {
      const kinds = [
        "sa,svc,deploy,roles,rolebindings,clusterroles,clusterrolebindings",
        "validatingwebhookconfigurations,mutatingwebhookconfigurations",
      ];
      const columns = "-o=custom-columns=:kind,:metadata.namespace,:metadata.name";
      const table = await succeeds(kubectl(["get", kinds.join(), "-l=app.kubernetes.io/name=depot", columns, "-A"]));
      return table
        .trim()
        .split("\n")
        .map((line) => line.replaceAll(/ +/g, " "))
        .toSorted();
    };
    const conversion = () =>
      succeeds(kubectl(["get", "crd/crates.depot.keelson.dev", "-o=jsonpath={.spec.conversion}"]));
    const converter = await conversion();
    // Only the second has a mutating webhook, so nothing refuses that.
    const flags = [`--watch-namespace=${watched}`, "--pods=all"];
    await apply(await generate({ namespace: second }, ...flags), "--server-side", "--force-conflicts");
    expect(await labelled()).toContain("MutatingWebhookConfiguration <none> depot");

    const uninstall = () => cluster.keelson("uninstall", "-n", second, flags[0]!, "--", flags[1]!);
    expect(await succeeds(uninstall())).toContain(`Deployment ${second}/depot deleted`);
    const own = only(await generate({ namespace: first }), /^Service|Deployment|Role|Webhook/);
    const names = own.map(({ kind, metadata: { namespace = "<none>", name } }) => `${kind} ${namespace} ${name}`);
    expect(await labelled()).toEqual(names.toSorted());
    expect(await conversion()).toBe(converter);
    expect(await uninstall()).toMatchObject({ code: 1, stderr: expect.stringContaining(`an install in ${first}`) });
  },
);

test.runIf(admissionPolicies)("an overlay takes the place of --namespace, but cannot move the install", async () => {
  const folder = await mkdtemp(join(plane.directory, "overlay-"));
  const flags = [
    image,
    "--name=laid",
    "--replicas=0",
    "--no-crds",
    "--cluster-rights",
    "--out",
    join(folder, "deploy"),
  ];
  const applyIn = async (namespace: string, ...more: string[]) => {
    await writeFile(join(folder, "kustomization.yaml"), toYaml([{ resources: ["deploy"], namespace }]));
    return kubectl(["apply", "--server-side", "-k", folder, ...more]);
  };
  const own = await generate({ name: "laid", namespace: first, crds: false }, "--refuse=");
  await succeeds(apply(own, "--server-side"));
  await until(async () => probe(await generate({ name: "laid", namespace: second, crds: false })));

  await succeeds(keelson("manifests", depot, ...flags, "--", "--refuse=", "--secrets"));
  await succeeds(applyIn(first));
  const { stderr } = await applyIn(second, "--dry-run=server");
  expect(stderr).toMatch(new RegExp(`clusterroles\\S* "laid" is forbidden.*in the namespace ${first}`));
});

test.runIf(admissionPolicies)(
  "the first is upgraded, a named one joins it, and once it is uninstalled it can move",
  async () => {
    const upgraded = await generate({ namespace: first }, "--refuse=bad,new");
    await succeeds(apply(upgraded, "--server-side", "--force-conflicts"));
    await succeeds(apply(await generate({ namespace: second, name: "two" }), "--server-side", "--dry-run=server"));
    const removable = upgraded.filter(({ kind }) => kind !== "CustomResourceDefinition");
    await succeeds(kubectl(["delete", "--wait=false", "-f", "-"], toYaml(removable)));
    const moved = await overlaid(second);
    await until(
      async () => (await apply(only(moved, /^CustomResource/), "--server-side", "--force-conflicts")).code === 0,
    );
    await succeeds(apply(moved, "--server-side", "--force-conflicts"));
    await until(() => probe(upgraded));
    await succeeds(apply(moved, "--server-side"));
    // The overlay gives way to the flag, for the same namespace.
    await succeeds(apply(await generate({ namespace: second }), "--server-side"));
  },
);

test("without the policy, the install that has lost its place says so", async () => {
  const options = { name: "bare", crds: false, admissionPolicies: false };
  const own: any[] = await generate({ ...options, namespace: first }, "--convert=false");
  await succeeds(apply(own, "--server-side"));
  await using replica = await cluster.run(first, only(own, /^Deployment$/)[0].spec.template.spec);
  await until(async () => (await replica.readyz()).ok);
  cluster.logs.length = 0;
  await succeeds(apply(await generate({ ...options, namespace: second }, "--convert=false"), "--server-side"));
  const said = `An install in the namespace ${second} has taken the ValidatingWebhookConfiguration bare`;
  await until(() => cluster.logs.some((line) => line.includes(said) && line.includes("error")));
  await until(() => cluster.logs.some((line) => /forbidden/i.test(line)));
});
