// A rollout by kubectl, Helm or a GitOps tool, in which a replica meets the webhook configurations of another release.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { systemClock } from "keelson/api";
import { Pod, ValidatingWebhookConfiguration } from "keelson/kinds";
import { install, operatorManifests, toYaml } from "keelson/manifests";
import { afterAll, expect, test } from "vitest";
import { admissionPolicies, freshNamespace, until } from "../../packages/controlplane/test/support.ts";
import operator from "../fixtures/depot/src/operator.ts";
import { startCluster, succeeds } from "./cluster.ts";

const cluster = await startCluster();
afterAll(() => cluster.close());
const { admin, plane, kubectl, verdict } = cluster;

/** Installs the release with `--refuse=bad`, and runs one replica of it. */
async function running(name: string, more: string[] = []) {
  const namespace = await freshNamespace(plane);
  const release = (args: string[], webhookUrl?: string) =>
    operatorManifests(operator, {
      name,
      webhookUrl,
      admissionPolicies,
      args: [`--watch-namespace=${namespace}`, "--convert=false", "--metrics-secure=false", ...args],
    });
  const first = await release([]);
  await install(
    admin,
    first.filter(({ kind }) => !/Webhook|Deployment/.test(kind)),
    { fieldManager: "kubectl" },
  );
  const time = { ahead: 0 };
  const clock = { ...systemClock, now: () => systemClock.now() + time.ahead };
  const pod = (first.find(({ kind }) => kind === "Deployment")!.spec as any).template.spec;
  const replica = await cluster.run(`${name}-system`, pod, more, { clock, leaderElect: false });
  await until(async () => (await replica.readyz()).ok);
  const apply = async (...args: string[]) => {
    const objects = await release(args, `https://127.0.0.1:${replica.webhookPort}`);
    for (const { webhooks } of more.length > 0 ? objects : [])
      for (const { clientConfig } of (webhooks ?? []) as any[]) clientConfig.caBundle = btoa(plane.ca);
    await succeeds(kubectl(["apply", "--server-side", "-f", "-"], toYaml(objects)));
  };
  await apply();
  await until(async () => (await verdict(namespace, "bad")).includes("no bad here"));
  return { ...replica, namespace, time, apply };
}

/** What kubectl says of a dry run. */
async function tried(namespace: string, object: object) {
  const { stdout, stderr } = await kubectl(["create", "-n", namespace, "--dry-run=server", "-f-"], toYaml([object]));
  return stderr + stdout;
}
const metadata = { name: "a" };
const crate = { apiVersion: "depot.keelson.dev/v1", kind: "Crate", metadata, spec: { item: "good" } };
const pod = { apiVersion: "v1", kind: Pod.kind, metadata, spec: { containers: [{ name: "c", image: "c" }] } };

test("a webhook that only the other release has is skipped aloud, and only for as long as a rollout can last", async () => {
  await using replica = await running("own");
  const { namespace } = replica;
  // The second is the operator's first mutating webhook, so its configuration is new too.
  await replica.apply("--refuse=bad,new", "--pods=all");
  await until(async () => /webhook new.depot.keelson.dev was skipped.*created/s.test(await tried(namespace, crate)));
  await until(async () => /webhook mutate.pod.v1.core was skipped.*created/s.test(await tried(namespace, pod)));
  expect(await verdict(namespace, "bad")).toContain("no bad here");
  expect(cluster.logs.join("")).toContain("a webhook that this release does not have");
  const metrics = await (await fetch(`http://127.0.0.1:${replica.metricsPort}/metrics`)).text();
  expect(metrics).toMatch(/^keelson_webhook_skipped_total [1-9]/m);

  replica.time.ahead = 601_000;
  expect(await verdict(namespace, "good")).toContain("are of different releases");
});

test("a webhook that moves to another path is enforced at every moment", async () => {
  await using replica = await running("moving");
  const value = `https://127.0.0.1:${replica.webhookPort}/elsewhere`;
  const json = [
    { op: "replace" as const, path: "/webhooks/0/clientConfig/url", value },
    // Only the moved entry is called for this label, which shows when the API server has the change.
    { op: "add" as const, path: "/webhooks/0/objectSelector", value: { matchLabels: { moved: "yes" } } },
  ];
  await admin.patch(ValidatingWebhookConfiguration, { name: "moving" }, { json });
  await until(async () => (await verdict(replica.namespace, "bad")) === "admitted");
  const labelled = { ...crate, metadata: { ...metadata, labels: { moved: "yes" } } };
  expect(await tried(replica.namespace, { ...labelled, spec: { item: "bad" } })).toContain("no bad here");
  expect(await tried(replica.namespace, labelled)).toMatch(/^crate.* created/);
});

test("a webhook that takes the place of another does not turn that one off", async () => {
  await using replica = await running("renamed");
  await replica.apply("--refuse=other");
  await until(async () => /other.depot.keelson.dev.*no bad here/s.test(await verdict(replica.namespace, "bad")));
  expect(await tried(replica.namespace, crate)).toMatch(/^crate.* created/);
});

test("with a mounted certificate, only a kind's default path is skipped", async () => {
  await writeFile(join(plane.directory, "tls.crt"), plane.servingCertificate.cert);
  await writeFile(join(plane.directory, "tls.key"), plane.servingCertificate.key);
  await using replica = await running("mounted", [`--webhook-cert-path=${plane.directory}`]);
  await replica.apply("--refuse=bad,new", "--pods=all");
  // The replica that a rollout replaces has run for long.
  replica.time.ahead = 86_400_000;
  await until(async () =>
    /webhook at \/mutate--v1-pod was skipped.*created/s.test(await tried(replica.namespace, pod)),
  );
  await until(async () => (await verdict(replica.namespace, "good")).includes("no webhook is served at this path"));
  replica.time.ahead += 601_000;
  expect(await tried(replica.namespace, pod)).toContain("are of different releases");
});
