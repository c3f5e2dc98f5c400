// What the release's README and docs show still works, with today's package as a user installs it.
//
// The samples are used as they are: no step of CHANGELOG.md concerns one. A step that does belongs here too.
import { copyFile, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { defineOperator, dynamicKind } from "keelson";
import { connect, parseManifests } from "keelson/client";
import { freePort, startControlPlane } from "keelson/controlplane";
import type { ControlPlane } from "keelson/controlplane";
import { ConfigMap, Secret, ValidatingWebhookConfiguration } from "keelson/kinds";
import { loadOperator } from "keelson/manager";
import { install as applyAll } from "keelson/manifests";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { blocksOf } from "../../hack/checks/markdown.ts";
import manifest from "../../package.json" with { type: "json" };
import { freshNamespace, until, versionFlags } from "../../packages/controlplane/test/support.ts";
import { keelson, startNode } from "../support/cli.ts";
import { install, pack, repository } from "../support/install.ts";
import type { Project } from "../support/install.ts";
import { hasRelease, readFromRelease, readReleaseDocs } from "./release.ts";

const pages = (await hasRelease()) ? await readReleaseDocs() : new Map<string, string>();
const samples = new Map(
  [...pages].flatMap(([page, text]) =>
    blocksOf(text)
      .filter(({ language }) => language === "ts")
      .map(({ code }, at) => [`${page}-${at + 1}`, code] as const),
  ),
);
/** The samples that are a whole operator, which runs until it is stopped. */
const operators = ["README-1", "configuration-1"];

/** The first cell of each row that describes flags, under a heading of a page. */
function flagCells(page: string, heading: string): string[] {
  const [section] = pages.get(page)!.split(`\n## ${heading}\n`)[1]!.split("\n## ");
  return Array.from(section!.matchAll(/^\| (`--.*?) \|/gm), ([, cell]) => cell!);
}

describe.skipIf(pages.size === 0)("the release's samples", () => {
  let project: Project;
  let plane: ControlPlane;
  const inProject = (...path: string[]) => join(project.directory, ...path);
  const start = (name: string, ...args: string[]) =>
    startNode([inProject("samples", `${name}.ts`), `--kubeconfig=${plane.kubeconfig}`, "--explain-port=0", ...args]);

  beforeAll(async () => {
    project = await install((await pack()).tarball, `@types/node@${manifest.devDependencies["@types/node"]}`);
    await mkdir(inProject("samples"));
    for (const [name, code] of samples) await writeFile(inProject("samples", `${name}.ts`), code);
    await copyFile(join(repository, "e2e/fixtures/release-docs/run-sample.ts"), inProject("run-sample.ts"));
    // They use fixed names and watch the whole cluster, so they get a control plane of their own.
    plane = await startControlPlane();
    vi.stubEnv("KEELSON_CONTROL_PLANE", plane.descriptor);
  }, 600_000);

  afterAll(async () => {
    vi.unstubAllEnvs();
    await plane?.stop();
    await project?.[Symbol.asyncDispose]();
  });

  test("compile under the settings of the release's new project", async () => {
    expect(samples.size).toBe(25);
    const settings = await readFromRelease("packages/cli/templates/tsconfig.json.tmpl");
    await writeFile(inProject("tsconfig.json"), settings.replace('["src", "test"]', '["samples"]'));
    await project.run(join(repository, "node_modules/.bin/tsc"));
  });

  test("the README's operator mirrors and validates, under its generated RBAC", async () => {
    await mkdir(inProject("src"));
    // The command wants the operator as a default export. The sample itself is what runs.
    const asModule = samples.get("README-1")!.replace("await run(", "export default Object(");
    await writeFile(inProject("src/operator.ts"), asModule);
    const port = await freePort();
    const { stdout } = await project.run(
      "keelson",
      "manifests",
      ...versionFlags,
      `--webhook-url=https://localhost:${port}`,
    );
    await using client = await connect({ kubeconfig: plane.kubeconfig });
    await applyAll(client, parseManifests(stdout, "the manifests"));
    const serviceAccount = { namespace: "mirror-operator-system", name: "mirror-operator" };
    const flags = [`--kubeconfig=${await plane.writeKubeconfig({ serviceAccount })}`, `--webhook-port=${port}`];
    await using operator = start("README-1", ...flags, "--health-probe-bind-address=0");

    const Mirror = dynamicKind({ apiVersion: "example.com/v1", kind: "Mirror" });
    const metadata = { namespace: await freshNamespace(plane), name: "a" };
    await client.create(ConfigMap, { metadata, data: { greeting: "hello" } });
    await until(() => client.apply(Mirror, { metadata, spec: { source: "a" } }));
    expect((await until(() => client.get(Secret, metadata))).data).toEqual({ greeting: btoa("hello") });
    await expect(client.apply(Mirror, { metadata, spec: { source: "kube-a" } })).rejects.toThrow("Kubernetes' own");
    await client.delete(Mirror, metadata);
    expect(await operator.interrupt(), operator.output()).toBe(0);
    // Another sample writes Mirrors too.
    await client.delete(ValidatingWebhookConfiguration, { name: "mirror-operator" });
  });

  test("the configured operator reads its settings", async () => {
    await using operator = start("configuration-1", "--region=north", "--probes-address=127.0.0.1:0");
    await operator.next(/"region":"north","sweepMs":30000/);
    await operator.next(/Started|Starting/);
    expect(await operator.interrupt(), operator.output()).toBe(0);
  });

  test.for([...samples.keys()].filter((name) => !operators.includes(name)))("%s runs", async (name) => {
    await project.run(process.execPath, "run-sample.ts", name);
  });
});

describe.skipIf(pages.size === 0)("the release's command lines", () => {
  // A command stops at the first flag that it cannot take. If that is this last one, it took the others, and did nothing.
  const accepts = async (args: string[]) => {
    const { stderr } = await keelson(...args, "--the-end");
    expect(stderr, `keelson ${args.join(" ")}`).toContain("--the-end is not a flag");
  };

  test.for(["init", "add", "dev", "manifests", "import", "explain"])("keelson %s takes its flags", async (name) => {
    const cells = flagCells("cli", `keelson ${name}`);
    expect(cells.length).toBeGreaterThan(3);
    const args = cells.flatMap((cell) => {
      const [flag, value, short] = /^`([\w-]+)(?: ([^`]+))?`(?:, `(-\w)`)?$/.exec(cell)!.slice(1);
      return [flag, value, short, short && value].filter((word) => word !== undefined);
    });
    await accepts([name, ...args]);
  });

  test("every command that the docs show is accepted", async () => {
    const shown = /(?:^|`|\$ |npx )keelson ((?:init|add|dev|manifests|import|explain) [^`|\n[]+)/gm;
    const lines = [...pages.values()].flatMap((text) => Array.from(text.matchAll(shown), ([, line]) => line!.trim()));
    expect(lines.length).toBeGreaterThan(15);
    // One mentions a flag, and is no command line.
    for (const line of lines) if (line !== "manifests --secret-env") await accepts(line.split(/ +/));
  });

  test("an operator takes every standard flag", async () => {
    const values: Record<string, string> = {
      kubeconfig: "/etc/kubeconfig",
      context: "staging",
      namespace: "shop",
      "leader-elect": "true",
      "health-probe-bind-address": ":8081",
      "metrics-bind-address": ":8443",
      "metrics-secure": "false",
      "explain-port": "0",
      "webhook-port": "9444",
      "webhook-cert-path": "/etc/certs",
      "watch-namespace": "a,b",
      "watch-label-selector": "shard=a",
      controllers: "*,-foo",
      "dry-run": "false",
      "shutdown-delay": "1s",
      "drain-timeout": "2s",
      "log-level": "silent",
    };
    const documented = flagCells("configuration", "Standard flags")
      .join()
      .match(/(?<=`--)[\w-]+/g);
    expect(Object.keys(values)).toEqual(documented);
    const args = Object.entries(values).map(([flag, value]) => `--${flag}=${value}`);
    const operator = defineOperator({ name: "shop", setup: (manager) => manager.add(async function foo() {}) });
    const { options } = (await loadOperator(operator, { args, env: {} })).describe();
    expect(options).toMatchObject({ watchNamespaces: ["a", "b"], webhookPort: 9444, drainTimeout: 2000 });
  });
});
