import { expect, test } from "vitest";
import { z } from "zod";
import { defineKind, type Kind } from "@keelson/api";
import { field } from "@keelson/api/field";
import { ConfigMap, Deployment, Job, PersistentVolumeClaim, Pod, Secret, StatefulSet } from "@keelson/api/kinds";
import { certificates, webhookServer } from "@keelson/webhook";
import { callWebhook } from "../../src/index.ts";

const rule = { rule: "self == oldSelf" };
const Disk = defineKind({
  group: "example.com",
  version: "v1",
  kind: "Disk",
  spec: z.object({ zone: field.rule(z.string(), rule).optional(), size: z.int().optional() }),
});

/** The paths that `edit` gets to patch in an update. */
async function update(kind: Kind, old: any, object: any, edit: (draft: any) => unknown) {
  const hooks = webhookServer({ certs: certificates() }).mutate(kind, (draft) => void edit(draft));
  const { patch, warnings, allowed } = await callWebhook(hooks, "mutate", { kind, old, object });
  expect(allowed).toBe(true);
  return { paths: patch.map(({ path }) => path), warnings };
}

const metadata = { labels: { team: "a" } };
const web = { name: "web", image: "web:1" };
const pod = { spec: { containers: [web] } };
const job = { spec: { template: pod } };
const inject = (draft: any) => {
  (draft.metadata.annotations ??= {}).injected = "true";
  if (draft.spec.containers.length === 1) draft.spec.containers.push({ name: "sidecar" });
};

test.each<[string, boolean, Kind, object, (draft: any) => unknown]>([
  ["a Pod's sidecar", false, Pod, pod, inject],
  ["a Pod's scheduling gate", false, Pod, pod, ({ spec }) => (spec.schedulingGates = [{ name: "a" }])],
  ["a Pod's image", true, Pod, pod, ({ spec }) => (spec.containers[0].image = "mirror/web:1")],
  ["a Pod's toleration", true, Pod, pod, ({ spec }) => (spec.tolerations = [{ key: "a" }])],
  ["a Pod's empty list", true, Pod, pod, ({ spec }) => (spec.volumes = [])],
  ["a Job's template", false, Job, job, ({ spec }) => (spec.template.spec.nodeSelector = { a: "b" })],
  [
    "a suspended Job's nodes",
    true,
    Job,
    { spec: { ...job.spec, suspend: true } },
    ({ spec }) => (spec.template.spec.nodeSelector = { a: "b" }),
  ],
  ["a Deployment's template", true, Deployment, job, ({ spec }) => spec.template.spec.containers.push({})],
  ["a Deployment's selector", false, Deployment, job, ({ spec }) => (spec.selector = { matchLabels: {} })],
  ["a StatefulSet's claims", false, StatefulSet, job, ({ spec }) => (spec.volumeClaimTemplates = [{}])],
  [
    "a claim's class",
    false,
    PersistentVolumeClaim,
    { spec: { storageClassName: "a" } },
    ({ spec }) => (spec.storageClassName = "b"),
  ],
  ["a ConfigMap's data", true, ConfigMap, {}, (map) => (map.data = { a: "b" })],
  ["an immutable Secret's data", false, Secret, { immutable: true }, (secret) => (secret.stringData = { a: "b" })],
  ["a field under self == oldSelf", false, Disk, { spec: { zone: "a" } }, ({ spec }) => (spec.zone = "b")],
  ["such a field that was unset", true, Disk, { spec: {} }, ({ spec }) => (spec.zone = "b")],
])("when an object is labelled, %s is patched: %s", async (_, patched, kind, old, edit) => {
  const { paths, warnings } = await update(kind, old, { ...old, metadata }, edit);
  expect([paths.length, warnings.length]).toEqual(patched ? [1, 0] : [0, 1]);
});

test("what the request itself changes is still mutated", async () => {
  const object = { spec: { containers: [{ ...web, image: "web:2" }] }, metadata: {} };
  const { paths } = await update(Pod, { ...pod, metadata }, object, (draft) => {
    inject(draft);
    draft.metadata.labels = { team: "a" };
    draft.spec.containers[0].image = "mirror/web:2";
  });
  expect(paths).toEqual(["/metadata/labels", "/spec/containers/0/image"]);
});

test("a replacement that lacks an earlier mutation gets it again", async () => {
  const { paths } = await update(Pod, { spec: { containers: [web, { name: "sidecar" }] } }, pod, inject);
  expect(paths).toContain("/spec/containers/1");
});
