import { existsSync, globSync } from "node:fs";
import { chmod, cp, mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { resolveBinaries, sharedControlPlane, startControlPlane } from "keelson/controlplane";
import type { ControlPlane } from "keelson/controlplane";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { blocksOf, brokenLinks } from "../../hack/checks/markdown.ts";
import { freePort, long, toolFolder, until, versionFlags } from "../../packages/controlplane/test/support.ts";
import { startDev } from "../docs/dev.ts";
import { openPage } from "../docs/page.ts";
import type { Page } from "../docs/page.ts";
import { startPod } from "../docs/pod.ts";
import { keelsonCommand, startNode } from "../support/cli.ts";
import type { Running } from "../support/cli.ts";
import { install, pack, repository, runIn } from "../support/install.ts";

// These install and compile whole projects, which takes minutes on a busy machine.
vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

const { kubectl } = await resolveBinaries(["kubectl"]);
const scratch = await mkdtemp(join(tmpdir(), "keelson-scaffold-"));
await chmod(scratch, 0o755);
afterAll(() => rm(scratch, { recursive: true }));

async function edit(path: string, from: string, to: string) {
  const text = await readFile(path, "utf8");
  expect(text).toContain(from);
  await writeFile(path, text.replace(from, to));
}

const dependencyOf = async (project: string) =>
  JSON.parse(await readFile(join(project, "package.json"), "utf8")).dependencies.keelson;

/**
 * A flag by which Node takes on the image's user and variables. Only root can become another user, and anyone else is
 * not root already. Node does it, as it may be in root's home. The variables follow, since the compile cache is a user's.
 */
function asInImage({ user, env }: { user: string; env: object }) {
  const [uid, gid] = user.split(":").map(Number);
  expect(uid).toBeGreaterThan(0);
  const become = process.getuid?.() === 0 ? `process.setgroups([]);process.setgid(${gid});process.setuid(${uid});` : "";
  return `--import=data:text/javascript,${encodeURIComponent(`${become}Object.assign(process.env,${JSON.stringify(env)})`)}`;
}

/** Follows a Dockerfile's steps in clean directories, each standing for `/app`, and gives what the last stage would start. */
async function followDockerfile(project: string) {
  const stages = new Map<string, string>();
  const ignored = (await readFile(join(project, ".dockerignore"), "utf8")).split("\n").filter(Boolean);
  const image = { directory: "", user: "", env: {} as Record<string, string>, entrypoint: [] as string[] };
  for (const line of (await readFile(join(project, "Dockerfile"), "utf8")).split("\n")) {
    const [step, ...words] = line.split(" ");
    if (step === "FROM") {
      image.directory = await mkdtemp(join(scratch, "stage-"));
      await chmod(image.directory, 0o755);
      stages.set(`--from=${words[2]}`, image.directory);
    } else if (step === "COPY") {
      const context = stages.get(words[0]!) ?? project;
      const paths = words.filter((word) => !word.startsWith("--")).map((word) => word.replace("/app/", ""));
      const target = paths.pop()!;
      for (const source of paths.flatMap((path) => (path.includes("*") ? globSync(path, { cwd: context }) : [path]))) {
        await cp(join(context, source), join(image.directory, target === "./" ? source : target), {
          recursive: true,
          verbatimSymlinks: true,
          filter: (path) => !ignored.some((name) => path === join(project, name)),
        });
      }
      const owner = /--chown=(\S+)/.exec(line)?.[1];
      if (owner && process.getuid?.() === 0) await runIn(image.directory, "chown", "-R", owner, target);
    } else if (step === "RUN" && image.user) {
      expect(words[0]).toBe("node");
      await runIn(image.directory, "env", "-u", "NODE_COMPILE_CACHE", "node", asInImage(image), ...words.slice(1));
    } else if (step === "RUN") await runIn(image.directory, "sh", "-c", words.join(" "));
    else if (step === "ENV")
      for (const [, name, bare, quoted] of line.matchAll(/(\w+)=(?:([^\s"]+)|"(.*?)")/g))
        image.env[name!] = (bare ?? quoted!).replace(/^\/app/, image.directory);
    else if (step === "USER") image.user = words[0]!;
    else if (step === "ENTRYPOINT") image.entrypoint = JSON.parse(words.join(" "));
    else expect(line).toMatch(/^(?:#.*|WORKDIR \/app|)$/);
  }
  return image;
}

/** Builds the project's image, and gives the command with which it starts, as its user. */
async function buildImage(project: string) {
  const { directory, user, env, entrypoint } = await followDockerfile(project);
  expect(await readdir(directory)).toEqual(["dist"]);
  expect(globSync("*/*", { cwd: env.NODE_COMPILE_CACHE }).length).toBeGreaterThan(5);
  expect(entrypoint[0]).toBe("node");
  return { directory, command: [asInImage({ user, env }), ...entrypoint.slice(1)] };
}

async function expectImageToRun(project: string) {
  const [plane, image, name] = [await sharedControlPlane(), await buildImage(project), basename(project)];
  const yaml = join(image.directory, "install.yaml");
  await writeFile(
    yaml,
    (await runIn(project, "keelson", "manifests", "--image", "newcomer:1", ...versionFlags)).stdout,
  );
  await runIn(project, kubectl, "--kubeconfig", plane.kubeconfig, "apply", "--server-side", "-f", yaml);
  await using pod = await startPod(plane, { namespace: `${name}-system`, name }, image);
  expect(await pod.interrupt()).toBe(0);
}

describe("a project made from the packed package", () => {
  const project = join(scratch, "newcomer");
  const run = (program: string, ...args: string[]) => runIn(project, program, ...args);
  let tutorial: Page;
  let plane: ControlPlane | undefined;
  let dev: Running | undefined;
  let pod: Running | undefined;
  let image: Awaited<ReturnType<typeof buildImage>>;

  beforeAll(async () => {
    // npx would keep its install in npm's cache for ever, so only the downloads are shared.
    const cache = join(scratch, "npm");
    await mkdir(cache);
    const downloads = join((await runIn(scratch, "npm", "config", "get", "cache")).stdout.trim(), "_cacache");
    await mkdir(downloads, { recursive: true });
    await symlink(downloads, join(cache, "_cacache"));
    const explainPort = await freePort();
    tutorial = await openPage("docs/tutorial.md", {
      empty: true,
      kubeconfig: join(scratch, "never-read"),
      tools: ["helm"],
      env: { KEELSON: (await pack()).tarball, npm_config_cache: cache },
      instead: {
        "npm run dev": async () => void (dev = await startDev(tutorial, explainPort)),
        async "kubectl apply -f samples/signed.yaml"(command) {
          // The first reload may have come between two edits.
          await dev!.next(/greeter is reloaded/);
          await until(() => tutorial.run(command), { timeout: 60_000 });
        },
        "npx keelson explain": `npx keelson explain --port ${explainPort}`,
        "docker build": async () => void (image = await buildImage(tutorial.directory)),
        "docker push": async () => {},
        async "kubectl rollout status"(command) {
          pod = await startPod(plane!, { namespace: "greeter-system", name: "greeter" }, image);
          await tutorial.run(command);
        },
      },
    });
    await tutorial.follow("Make a project");
    await tutorial.run(`npx keelson init ${project} --no-install`);
    await symlink(join(tutorial.directory, "node_modules"), join(project, "node_modules"));
    await cp(join(tutorial.directory, "package-lock.json"), join(project, "package-lock.json"));
  });

  test("goes through the tutorial, to an image that runs under its chart as a user other than root", async () => {
    expect(await dependencyOf(tutorial.directory)).toMatch(/^file:vendor\//);
    await tutorial.follow("Change it");
    expect(await dev!.interrupt()).toBe(0);
    await tutorial.follow("Test it");

    plane = await startControlPlane();
    await tutorial.run(`export KUBECONFIG=${plane.kubeconfig}`);
    const readme = await readFile(join(tutorial.directory, "README.md"), "utf8");
    const commands = blocksOf(readme).flatMap(({ code }) => code.trim().split("\n"));
    expect((await readFile(join(repository, "docs/tutorial.md"), "utf8")).split("\n")).toEqual(
      expect.arrayContaining(commands),
    );
    await tutorial.follow();
    expect(await pod!.interrupt()).toBe(0);
    await tutorial.run("kubectl get greeting/signed configmap/signed");
    tutorial.expectFollowed();
  });

  afterAll(async () => {
    await Promise.all([dev?.[Symbol.asyncDispose](), pod?.[Symbol.asyncDispose]()]);
    await plane?.stop();
    await tutorial?.close();
  });

  test("has a workflow that actionlint accepts", async () => {
    await run(join(await toolFolder("actionlint"), "actionlint"), ".github/workflows/ci.yaml");
  });

  test.runIf(long)("has a workflow that fails on a change that breaks the last release", async () => {
    const { steps } = parse(await readFile(join(project, ".github/workflows/ci.yaml"), "utf8")).jobs.test;
    const check = () => run("env", `RUNNER_TEMP=${join(scratch, "runner")}`, "bash", "-e", "-c", steps.at(-1).run);
    const commit = "git -c user.name=test -c user.email=test@localhost commit --quiet --no-gpg-sign --all -m change";
    await run("sh", "-c", `git init --quiet && git add --all && ${commit} && git tag v1`);
    expect((await check()).stdout).toContain("no earlier release");

    await edit(join(project, "src/api/widget.ts"), ".min(1)", ".min(2)");
    await run("sh", "-c", `${commit} && ${commit} --allow-empty`);
    await expect(check()).rejects.toMatchObject({ code: 1, stdout: expect.stringContaining("(bound-tightened)") });
    await run("git", "checkout", "v1", "--", "src");
  });

  test("passes its own checks after every add, also into an edited operator", async () => {
    await edit(
      join(project, "src/operator.ts"),
      "setup(manager) {\n    manager.add",
      "setup: async (mgr) => {\n    // Mine: }\n    mgr.add",
    );
    const additions = [
      "api Gadget --cluster-scoped",
      "controller Gadget",
      "controller Namespace",
      "webhook Widget",
      "webhook Ingress",
      "runnable janitor",
      "version Gadget v1",
    ];
    for (const addition of additions) await run("keelson", "add", ...addition.split(" "));
    await run("npm", "run", "check");
    expect((await run("npm", "test")).stdout).toMatch(/pass 11\n. fail 0/);
  });

  test.runIf(long)(
    "runs under dev, which reloads on a save, waits out a syntax error and leaves nothing behind",
    async () => {
      const [temporary, explainPort] = [join(scratch, "tmp"), await freePort()];
      await mkdir(temporary);
      const env = { ...process.env, TMPDIR: temporary, KUBECONFIG: join(scratch, "never-read") };
      await using dev = startNode(
        ["node_modules/.bin/keelson", "dev", "--kubelet", "--", `--explain-port=${explainPort}`],
        { cwd: project, env },
      );
      const [, kubeconfig] = await dev.next(/export KUBECONFIG=(\S+)\n/);
      const [, suggested] = await dev.next(/kubectl (apply -f samples)\n/);
      const cluster = async (command: string) =>
        (await run(kubectl, "--kubeconfig", kubeconfig!, ...command.split(" "))).stdout;
      const message = () => cluster("get configmap sample -o jsonpath={.data.message}");

      await expect.poll(() => cluster(suggested!), { timeout: 10_000 }).toContain("widget");
      await cluster("wait --for=condition=Ready widget/sample gadget/sample");
      expect(await cluster("get widget sample --show-labels")).toContain("example.com/tier=standard");
      expect(await message()).toBe("Hello");
      await cluster("create deployment web --image=web");
      await cluster("wait --for=condition=Available deployment/web");

      const controller = join(project, "src/controllers/widget.ts");
      await edit(controller, "data: { message }", "data: { message: ] }");
      await dev.next(/controllers\/widget\.ts:\d+[^]*until you save again/);
      // The new code also needs new RBAC.
      await edit(controller, "import { ConfigMap }", "import { ConfigMap, Secret }");
      await edit(controller, ".owns(ConfigMap)", ".owns(ConfigMap).reads(Secret)");
      await edit(controller, "message: ]", "message: `${message} to ${(await ctx.list(Secret)).length} Secrets`");
      await dev.next(/newcomer is reloaded/);
      await expect.poll(message, { timeout: 20_000 }).toBe("Hello to 0 Secrets");

      const server = (await cluster("config view -o jsonpath={.clusters[0].cluster.server}")).replace("https", "http");
      expect(await dev.interrupt()).toBe(0);
      expect(existsSync(dirname(kubeconfig!))).toBe(false);
      expect((await readdir(temporary)).filter((name) => name !== "node-compile-cache")).toEqual([]);
      for (const url of [server, `http://127.0.0.1:${explainPort}`]) {
        await expect(fetch(url)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } });
      }
    },
  );
});

/** Installs keelson with pnpm, makes a project with it, and gives the project. */
async function initUnderPnpm(name: string, specifier: string, allowBuilds = {}) {
  const [tools, project] = [await mkdtemp(join(scratch, "tools-")), join(scratch, name)];
  await writeFile(join(tools, "package.json"), "{}");
  await writeFile(
    join(tools, "pnpm-workspace.yaml"),
    JSON.stringify({ allowBuilds: { esbuild: false, ...allowBuilds } }),
  );
  await runIn(tools, "pnpm", "add", specifier);
  await runIn(tools, "pnpm", "exec", "keelson", "init", project, "--kind", "Class");
  expect(existsSync(join(project, "pnpm-lock.yaml"))).toBe(true);
  return project;
}

test.runIf(long)("under pnpm, a new project passes its checks", async () => {
  const project = await initUnderPnpm("under-pnpm", (await pack()).tarball);
  await runIn(project, "pnpm", "run", "check");
  expect((await runIn(project, "pnpm", "test")).stdout).toMatch(/pass 3\n/);
  await expectImageToRun(project);
});

describe.runIf(long)("a new project passes its tests", () => {
  test("from a git install", async () => {
    const [{ git }, project] = [await pack(), join(scratch, "from-git")];
    await using tools = await install(git);
    await tools.run("keelson", "init", project);
    expect(await dependencyOf(project)).toBe(git);
    expect((await runIn(project, "npm", "test")).stdout).toMatch(/pass 3\n/);
    await expectImageToRun(project);
  });

  test("from a git install under pnpm", async () => {
    const { git } = await pack();
    const commit = (await runIn(scratch, "git", "ls-remote", git.replace("git+", ""), "HEAD")).stdout.slice(0, 40);
    const project = await initUnderPnpm("git-under-pnpm", git, { [`keelson@${git}#${commit}`]: true });
    expect((await runIn(project, "pnpm", "test")).stdout).toMatch(/pass 3\n/);
  });

  test("from a checkout", async () => {
    const project = join(scratch, "from-checkout");
    await runIn(scratch, process.execPath, keelsonCommand, "init", project, "--package-manager=npm");
    expect(brokenLinks(join(project, "node_modules/keelson/README.md"))).toEqual([]);
    expect((await runIn(project, "npm", "test")).stdout).toMatch(/pass 3\n/);
  });
});
