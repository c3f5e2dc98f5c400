// The tools that must cope with a conversion that goes away: Helm, and keelson dev.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "keelson/client";
import { freePort, sharedControlPlane } from "keelson/controlplane";
import { CustomResourceDefinition } from "keelson/kinds";
import { toYaml } from "keelson/manifests";
import { long, toolFolder, uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { widgets } from "../fixtures/widgets/releases.ts";
import type { Stage } from "../fixtures/widgets/releases.ts";
import { execute, keelsonCommand, startNode } from "../support/cli.ts";
import { Rollouts } from "./rollouts.ts";

async function folder(parent: string): Promise<string> {
  await mkdir(parent, { recursive: true });
  const directory = await mkdtemp(join(parent, "keelson-versions-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  return directory;
}

test.runIf(long)("Helm removes a conversion whose caBundle the operator has set", async () => {
  const plane = await sharedControlPlane();
  const name = uniqueName("widgets");
  await using admin = await connect({ kubeconfig: plane.kubeconfig, env: {} });
  await using rollouts = await Rollouts.open(plane, `${name}.test`);
  const [chart, helm] = [await folder(tmpdir()), join(await toolFolder("helm"), "helm")];
  await mkdir(join(chart, "templates"));
  await writeFile(join(chart, "Chart.yaml"), `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`);
  const upgrade = async (stage: Stage) => {
    await writeFile(join(chart, "templates/all.yaml"), toYaml(await rollouts.manifestsOf(stage)));
    const ended = await execute(helm, ["--kubeconfig", plane.kubeconfig, "upgrade", "--install", name, chart]);
    expect(ended.code, ended.stderr).toBe(0);
    rollouts.stage = stage;
  };
  const crd = async () => (await admin.get(CustomResourceDefinition, { name: `widgets.${name}.test` }))!;

  await upgrade("v1 retired");
  await rollouts.replace();
  await until(async () => (await crd()).status?.conditions?.some(({ reason }) => reason === "Migrated"));
  expect((await crd()).spec.conversion?.webhook?.clientConfig?.caBundle).toBeDefined();
  await upgrade("v1 gone");
  expect((await crd()).spec.conversion).toEqual({ strategy: "None" });
});

test.runIf(long)("keelson dev leaves a converted kind working, and drops a version on a save", async () => {
  const plane = await sharedControlPlane();
  const group = `${uniqueName("widgets")}.test`;
  const { v1, v2 } = widgets(group);
  await using admin = await connect({ kubeconfig: plane.kubeconfig, env: {} });
  const project = await folder(join(import.meta.dirname, "../fixtures"));
  await mkdir(join(project, "src"));
  const save = (stage: Stage) =>
    writeFile(
      join(project, "src/operator.ts"),
      `import { release } from "../../widgets/releases.ts";\nexport default release("${group}", "${stage}");\n`,
    );
  await save("v2 stored");
  await writeFile(
    join(project, "src/main.ts"),
    'import { run } from "keelson";\nimport operator from "./operator.ts";\nawait run(operator);\n',
  );
  const port = await freePort();
  const args = [
    keelsonCommand,
    "dev",
    project,
    "--kubeconfig",
    plane.kubeconfig,
    "--webhook-url",
    `https://127.0.0.1:${port}`,
  ];
  const metadata = { namespace: "default", name: "a" };
  const apply = (replicas: number) =>
    admin.apply(v2, { metadata, spec: { image: "nginx:1", replicas } }, { fieldManager: "me" });

  await using first = startNode([...args, "--", `--webhook-port=${port}`]);
  await first.next(/is running/);
  await until(() =>
    admin.apply(v1, { metadata, spec: { image: { repo: "nginx", tag: "1" }, note: "n" } }, { fieldManager: "me" }),
  );
  expect(await first.interrupt(), first.output()).toBe(0);
  expect(first.output()).toContain("is served only as v2");
  expect((await apply(2)).spec).toEqual({ image: "nginx:1", replicas: 2, zone: "any" });

  await using second = startNode([...args, "--", `--webhook-port=${port}`]);
  await second.next(/is running/);
  await until(() => admin.patch(v1, metadata, { merge: { spec: { size: 3 } } }));
  await save("v1 gone");
  await second.next(/is reloaded/);
  expect((await apply(4)).spec.replicas).toBe(4);
  expect(await second.interrupt()).toBe(0);
});
