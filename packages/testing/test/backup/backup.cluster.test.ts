import { expect, test } from "vitest";
import { z } from "zod";
import { controllerOf, defineKind } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { ConfigMap, Deployment, Job, Namespace, Pod, Secret, Service } from "@keelson/api/kinds";
import { controller } from "@keelson/builder";
import { defineOperator } from "@keelson/manager";
import { markJobComplete, markRolledOut, startOperator } from "../../src/index.ts";
import type { Harness } from "../../src/index.ts";
import { group, Note, notes } from "../operators.ts";

const titles = (objects: readonly KubeObject[]) => objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
const containers = [{ name: "app", image: "app" }];
const writeNote = (t: Harness, name = "a") => t.create(Note, { metadata: { name }, spec: { text: "x" } });

test.concurrent("a backup holds the data and not the installation, and a restore gives each object a new identity", async () => {
  await using t = await startOperator(notes, {
    config: { webhooks: true },
    before: (each) => each.create(Secret, { metadata: { name: "of-the-cluster" } }),
  });
  const fixture = await t.get(Secret, "of-the-cluster");
  await writeNote(t);
  await t.create(Secret, { metadata: { name: "leaving", finalizers: ["example.com/hold"] } });
  await t.delete(Secret, "leaving");
  await t.settled();
  const backup = JSON.parse(JSON.stringify(await t.backup())) as KubeObject[];
  expect(titles(backup)).toEqual(["ConfigMap a", "Note a"]);

  await writeNote(t, "later");
  await t.settled();
  await t.operator.stop();
  await t.restore(backup);
  expect(t.operator.state).toBe("stopped");
  const restored = await t.backup();
  expect(titles(restored)).toEqual(titles(backup));
  expect(await t.list(Secret)).toEqual([fixture]);
  for (const [at, { metadata, ...content }] of restored.entries()) {
    const { metadata: old, status: _status, ...oldContent } = backup[at] as KubeObject & { status?: unknown };
    // That status is the default of the CRD.
    expect(content).toEqual({ ...oldContent, ...(content.kind === "Note" && { status: { observedGeneration: -1 } }) });
    expect(metadata.uid).not.toBe(old.uid);
    expect(metadata.ownerReferences).toBeUndefined();
    for (const field of ["labels", "annotations", "finalizers", "managedFields"] as const) {
      expect(metadata[field]).toEqual(old[field]);
    }
  }

  await t.operator.start();
  expect(controllerOf(await t.get(ConfigMap, "a"))?.uid).toBe((await t.get(Note, "a")).metadata.uid);
  await expect(t.create(Note, { metadata: { name: "b" }, spec: { text: "" } })).rejects.toThrow("denied");
});

test.concurrent("a running operator sees a restore arrive, owners last unless told otherwise, and finalizes nothing", async () => {
  const Tenant = defineKind({ group, version: "v1", kind: "Tenant", spec: z.object({}) });
  const seen: string[] = [];
  const tenants = controller("tenant")
    .for(Tenant)
    .owns(Namespace)
    .finalize(() => void seen.push("finalized"))
    .reconcile(async ({ metadata }, ctx) => {
      const name = `${metadata.namespace}-home`;
      seen.push((await ctx.get(Namespace, name)) ? "found" : "missing");
      await ctx.apply(Namespace, { metadata: { name } });
    });
  await using t = await startOperator(
    defineOperator({ name: "tenants", installs: [Tenant], setup: (manager) => manager.add(tenants) }),
  );
  const key = { namespace: `${t.namespace}-home`, name: "data" };
  await t.create(Tenant, { metadata: { name: "a" }, spec: {} });
  await t.settled();
  await t.create(Secret, { metadata: key, stringData: { keep: "this" } });
  const backup = await t.backup();

  for (const [order, first] of [
    [undefined, "found"],
    [[Secret, Tenant], "missing"],
  ] as const) {
    seen.length = 0;
    await t.restore(backup, { order });
    await t.settled();
    expect(seen[0]).toBe(first);
    expect(seen).not.toContain("finalized");
    expect((await t.get(Secret, key)).data).toEqual({ keep: btoa("this") });
    expect((await t.get(Namespace, key.namespace)).status?.phase).toBe("Active");
  }
});

test.concurrent("a restore drops what the server allotted, skips finished Jobs, and brings Pods back", async () => {
  await using t = await startOperator(notes, { start: false });
  const ports = [80, 81].map((port) => ({ name: `p${port}`, port }));
  await t.create(Service, { metadata: { name: "headless" }, spec: { clusterIP: "None", ports } });
  const { spec } = await t.create(Service, { metadata: { name: "web" }, spec: { type: "NodePort", ports } });
  const [asked, allotted] = spec.ports!.map(({ nodePort }) => nodePort);
  await t.client.apply(Service, { metadata: t.key("web"), spec: { ports: [{ ...ports[0]!, nodePort: asked }] } });
  for (const name of ["done", "running"]) {
    await t.create(Job, { metadata: { name }, spec: { template: { spec: { restartPolicy: "Never", containers } } } });
  }
  await markJobComplete(t.client, t.key("done"));
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { containers } };
  await t.create(Deployment, { metadata: { name: "web" }, spec: { selector: { matchLabels: labels }, template } });
  await markRolledOut(t.client, t.key("web"));
  const backup = await t.backup();
  expect(backup.map(({ kind }) => kind).join()).toBe("Pod,ReplicaSet,Service,Service,Deployment,Job,Job");

  // Another Service has the old address and port by now.
  await t.delete(Service, "web");
  await using other = await startOperator(notes, { start: false });
  const taken = { type: "NodePort", clusterIP: spec.clusterIP, ports: [{ port: 80, nodePort: allotted }] } as const;
  await other.eventually(() => other.create(Service, { metadata: { name: "squatter" }, spec: taken }));

  await t.restore(backup);
  expect((await t.get(Service, "web")).spec.ports?.[0]?.nodePort).toBe(asked);
  expect((await t.get(Service, "headless")).spec.clusterIP).toBe("None");
  expect(titles(await t.list(Job))).toEqual(["Job running"]);
  await t.eventually(async () => expect(titles((await t.list(Pod)).filter(controllerOf))).toHaveLength(1));
});

test.concurrent("a backup that cannot be restored is refused by name, and a malformed one before anything is removed", async () => {
  await using t = await startOperator(notes, { config: { webhooks: true } });
  const note = await writeNote(t);
  await expect(t.restore(t.backup() as never)).rejects.toThrow("needs a list of objects");
  await expect(t.restore([note, { kind: "Note" } as never])).rejects.toThrow("Object 2 of the backup needs");
  await expect(t.restore([{ ...note, kind: "Unknown" }])).rejects.toThrow(/Unknown .*\/a: .* Install its CRD/);
  expect((await t.get(Note, "a")).metadata.uid).toBe(note.metadata.uid);

  await expect(t.restore([{ ...note, spec: { text: "" } } as Note])).rejects.toThrow(
    /Cannot restore Note .*\/a: .*denied/,
  );
});

type Note = Awaited<ReturnType<typeof writeNote>>;
