// It searches every kind in the cluster, and so has one of its own.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { defineKind, z } from "keelson";
import { connect } from "keelson/client";
import { startControlPlane } from "keelson/controlplane";
import { Secret } from "keelson/kinds";
import { crdOf, install } from "keelson/manifests";
import { long, until } from "../../packages/controlplane/test/support.ts";
import { keelson } from "../support/cli.ts";

const spec = z.object({});
const names = { group: "owners.test", kind: "Note", version: "v2", spec } as const;
const Note = defineKind({ ...names, versions: { v1: { spec } } });
const Tag = defineKind({ group: "others.test", kind: "Tag", version: "v1", spec });

test.runIf(long)(
  "deploy and migrate mend references to a retired version, in kinds that the operator may not read",
  async () => {
    const plane = await startControlPlane();
    onTestFinished(() => plane.stop());
    await using admin = await connect({ kubeconfig: plane.kubeconfig });
    const project = await mkdtemp(join(import.meta.dirname, "../fixtures/keelson-versions-"));
    onTestFinished(() => rm(project, { recursive: true }));
    await mkdir(join(project, "src"));
    await writeFile(
      join(project, "src/operator.ts"),
      `import { defineKind, defineOperator, z } from "keelson";
     const spec = z.object({});
     const Note = defineKind({ group: "owners.test", kind: "Note", version: "v2", spec, versions: { v1: { spec, served: false } } });
     export default defineOperator({ name: "notes", installs: [Note], setup() {} });`,
    );
    await install(admin, [crdOf(Note), crdOf(Tag)]);
    await plane.refreshGarbageCollector();
    const key = { namespace: "default", name: "a" };
    const { uid } = (await admin.create(Note, { metadata: key, spec: {} })).metadata;
    const ownerReferences = [{ apiVersion: "owners.test/v1", kind: "Note", name: "a", uid }];
    const run = async (...args: string[]) => {
      const { code, stdout, stderr } = await keelson(...args, `--kubeconfig=${plane.kubeconfig}`);
      expect(code, stdout + stderr).toBe(0);
      return stdout;
    };

    await admin.create(Tag, { metadata: { ...key, ownerReferences }, spec: {} });
    expect(await run("migrate", "notes.owners.test", "--dry-run")).toContain("Tag default/a would be pointed");
    expect(await run("migrate", "notes.owners.test")).toContain("Tag default/a pointed at its Note in v2");

    await admin.create(Secret, { metadata: { ...key, ownerReferences } });
    const deployed = await run("deploy", project, "--image=registry.example.com/notes:1", "--replicas=0");
    expect(deployed).toContain("Secret default/a pointed at its Note in v2");
    expect(deployed).not.toContain("Warning");
    expect((await admin.get(Secret, key))!.metadata.ownerReferences).toMatchObject([
      { apiVersion: "owners.test/v2", uid },
    ]);

    await admin.delete(Note, key);
    await until(async () => !(await admin.get(Secret, key)) && !(await admin.get(Tag, key)), { timeout: 60_000 });
  },
);
