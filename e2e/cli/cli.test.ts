import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sharedControlPlane } from "keelson/controlplane";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { freePort, freshNamespace, uniqueName } from "../../packages/controlplane/test/support.ts";
import { keelson, keelsonCommand, startNode } from "../support/cli.ts";
import type { Running } from "../support/cli.ts";
import { startForwardingNode } from "../support/port-forward.ts";

const restless = join(import.meta.dirname, "../fixtures/restless");
const extras = join(restless, "extras");
const plane = await sharedControlPlane();
const scratch = await mkdtemp(join(tmpdir(), "keelson-cli-"));
await symlink(join(import.meta.dirname, "../node_modules"), join(scratch, "node_modules"));
await writeFile(join(scratch, "package.json"), '{"type": "module"}');
afterAll(() => rm(scratch, { recursive: true }));

async function projectWith(operator: string) {
  const directory = join(scratch, uniqueName());
  await mkdir(join(directory, "src"), { recursive: true });
  await writeFile(join(directory, "src/operator.ts"), operator);
  return directory;
}

test.concurrent.each(["init", "add", "dev", "manifests", "build", "compat", "docs", "migrate", "import", "explain"])(
  "%s --help has an example, and the reference has each of its flags",
  async (name) => {
    const { code, stdout } = await keelson(name, "--help");
    expect(code).toBe(0);
    expect(stdout).toContain(`Examples:\n  keelson ${name}`);
    const reference = await readFile(join(import.meta.dirname, "../../docs/cli.md"), "utf8");
    const section = reference.split(/^## /m).find((each) => each.startsWith(`keelson ${name}`))!;
    const flagsIn = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]);
    expect(flagsIn(section, /^\| `(--[\w-]+)/gm)).toEqual(flagsIn(stdout, /^ {2}(?:-\w, )?(--[\w-]+)/gm));
  },
);

test.concurrent.each([
  [["manifest"], 2, "Did you mean manifests?"],
  [["manifests", "--replica", "2"], 2, "Did you mean --replicas?"],
  [["manifests", "--image"], 2, "--image needs a value"],
  [["manifests", scratch], 1, "keelson init"],
  [["add", "controler", "A"], 2, "Did you mean controller?"],
  [["add", "controller", "Deploymnet", "--dir", restless], 2, "Did you mean Deployment?"],
  [["add", "runnable", "2nd", "--dir", restless], 2, "cannot name a runnable"],
  [["dev", restless, "--apply", join(scratch, "absent")], 1, "There is no"],
  [
    ["dev", restless, "--kubeconfig", plane.kubeconfig, "--", "--explain-port=0", "--mood=calm", "--mod=1"],
    2,
    "--mood",
  ],
  [["explain", "site"], 2, "KIND/NAME"],
  [["import", join(restless, "src/main.ts"), "--out", join(scratch, "unmade")], 1, "main.ts"],
  [["init", join(scratch, "unmade/My_Shop")], 2, "Try --name my-shop"],
  [["init", join(scratch, "unmade"), "--kind", "my-kind"], 2, "Try MyKind"],
  [["init", join(scratch, "unmade"), "--group", "nodot"], 2, "group"],
  [["init", join(scratch, "unmade"), "--group", "apps.k8s.io"], 2, "reserves"],
])("%j fails with advice, no stack trace and nothing written", async (args, code, advice) => {
  const ended = await keelson(...args);
  expect(ended).toEqual({ code, stdout: "", stderr: expect.stringContaining(advice) });
  expect(ended.stderr).not.toMatch(/^\s+at /m);
  expect(existsSync(join(scratch, "unmade"))).toBe(false);
});

test.concurrent.each([
  ["\nconst a = ;", /operator\.ts:2: .*\n.*const a = ;/s],
  ["\n\nthrow new Error('Boom');", /operator\.ts:3: Boom\n$/],
  ["export const operator = 1;", /export default defineOperator/],
  ["await new Promise(() => {});", /exited .* while it loaded/],
])("a mistake in the operator, %j, is shown with its place", async (source, message) => {
  const { code, stderr } = await keelson("manifests", await projectWith(source));
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(message) });
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("init writes nothing where one of its files exists", async () => {
  const directory = await projectWith("mine");
  expect(await keelson("init", directory)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("src/operator.ts"),
  });
  expect(await readdir(directory, { recursive: true })).toEqual(["src", "src/operator.ts"]);
});

test("add says what to write where it cannot edit the operator, and loses nothing", async () => {
  const source = 'export { default } from "./elsewhere.ts";\n';
  const directory = await projectWith(source);
  const { code, stderr } = await keelson("add", "runnable", "janitor", "--dir", directory);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("manager.add(janitorRunnable);") });
  expect(await readFile(join(directory, "src/operator.ts"), "utf8")).toBe(source);
  expect(existsSync(join(directory, "src/runnables/janitor.ts"))).toBe(true);
});

describe("with dev running an operator in a cluster named by flag", () => {
  let dev: Running;
  let port: number;
  const chores = "/apis/restless.keelson.dev/v1/namespaces/restless/chores";

  beforeAll(async () => {
    port = await freePort();
    const flags = ["--kubeconfig", plane.kubeconfig, "--apply", extras, "--", "--mood=calm", `--explain-port=${port}`];
    dev = startNode([keelsonCommand, "dev", restless, ...flags]);
    await dev.next(/restless is running/);
    return () => dev[Symbol.asyncDispose]();
  });

  test("the extra objects are there before it starts, and it starts again after it exits", async () => {
    await plane.request("POST", chores, {
      apiVersion: "restless.keelson.dev/v1",
      kind: "Chore",
      metadata: { name: "rest" },
    });
    await dev.next(/exited \(0\)/);
    await dev.next(/Started calm/);
    expect(dev.output().match(/Started calm, with its ConfigMap/g)).toHaveLength(2);
  });

  test("it prints the URL of the live page", async () => {
    const [, url] = /the live page is at (\S+)/.exec(dev.output())!;
    const objects = async () => (await fetch(`${url}api/objects`)).text();
    await expect.poll(objects, { timeout: 20_000 }).toContain("NoBroom");
  });

  test("explain says why an object ran, and lists the operator's parts", async () => {
    const explain = (...args: string[]) => keelson("explain", "--port", String(port), ...args);
    await expect
      .poll(async () => (await explain("chore/sweep", "-n", "restless")).stdout, { timeout: 20_000 })
      .toMatch(/restless\/sweep runs again on a change[^]*read +ConfigMap restless\/broom[^]*waiting: NoBroom/);
    expect((await explain()).stdout).toMatch(/^restless is running, and leads[^]*Watches[^]*chores[^]*Queues/);
    expect(JSON.parse((await explain("--json")).stdout)).toMatchObject({ operator: "restless", leading: true });
    expect(await explain("chore/dust")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("knows no chore/dust"),
    });
  });

  test("explain reaches a Pod through the API server's port-forward", async () => {
    const [namespace, nodeName] = [await freshNamespace(plane), uniqueName("node")];
    await using _node = await startForwardingNode(plane, nodeName, port);
    const explain = (...args: string[]) =>
      keelson("explain", "--kubeconfig", plane.kubeconfig, "--operator-namespace", namespace, ...args);
    const { stdout } = await keelson("manifests", restless, "--", "--mood=calm", `--explain-port=${port}`);
    const { metadata } = parseAllDocuments(stdout).at(-1)!.toJS().spec.template;
    const pods = `/api/v1/namespaces/${namespace}/pods`;
    const spec = { nodeName, containers: [{ name: "operator", image: "restless" }] };
    await expect
      .poll(() => plane.request("POST", pods, { metadata: { ...metadata, name: "one" }, spec }), { timeout: 20_000 })
      .toBeDefined();
    await plane.request("PATCH", `${pods}/one/status`, { status: { phase: "Running" } });

    const found = await explain("chores/sweep", "-n", "restless");
    expect(found).toEqual({ code: 0, stderr: "", stdout: expect.stringMatching(`^Pod ${namespace}/one\n[^]*NoBroom`) });
    expect(await explain("--operator", "restles")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Did you mean restless?"),
    });
    await plane.request("DELETE", `${pods}/one?gracePeriodSeconds=0`);
  });

  test("import gives a module that installs the CRD, from a file or the cluster, and replaces only its own files", async () => {
    const directory = await projectWith(`
      import { defineOperator } from "keelson";
      import { Chore } from "./FILE";
      export default defineOperator({ name: "importer", installs: [Chore], setup() {} });
    `);
    const out = join(directory, "src");
    expect((await keelson("import", extras, "--out", out)).code).toBe(0);
    const file = (await readdir(out)).find((name) => name !== "operator.ts")!;
    await writeFile(join(out, "operator.ts"), (await readFile(join(out, "operator.ts"), "utf8")).replace("FILE", file));
    const fromCluster = ["import", "--from-cluster", "--kubeconfig", plane.kubeconfig, "--out", out];
    expect(await keelson(...fromCluster, "restless.keelson.dev")).toMatchObject({ code: 0 });
    const { stdout } = await keelson("manifests", directory);
    expect(stdout).toContain("description: Something to do.");
    expect(stdout).not.toMatch(/resourceVersion|managedFields|acceptedNames/);

    expect((await keelson(...fromCluster, "chore.restless.keelson.dev")).stderr).toContain(
      "Did you mean chores.restless.keelson.dev?",
    );
    await writeFile(join(out, file), "mine");
    expect((await keelson("import", extras, "--out", out)).code).toBe(1);
    expect(await readFile(join(out, file), "utf8")).toBe("mine");
  });

  test("Ctrl-C removes its rights from that cluster, and keeps the objects", async () => {
    const role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/restless";
    await plane.request("GET", role);
    expect(await dev.interrupt()).toBe(0);
    await expect(plane.request("GET", role)).rejects.toMatchObject({ status: 404 });
    await plane.request("GET", `${chores}/sweep`);
    expect((await keelson("explain", "--port", String(port))).stderr).toContain("No operator listens");
  });
});
