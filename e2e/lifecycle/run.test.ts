import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { sharedControlPlane } from "keelson/controlplane";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../packages/controlplane/test/support.ts";

async function start(args: string[], { cluster = true, fixture = "run-operator" } = {}) {
  const main = fileURLToPath(new URL(`../fixtures/${fixture}.ts`, import.meta.url));
  const KUBECONFIG = cluster ? (await sharedControlPlane()).kubeconfig : undefined;
  const env = { HOME: "/nonexistent", NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE, KUBECONFIG };
  const child = spawn(process.execPath, ["--no-warnings", main, ...args], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  return {
    child,
    ended: once(child, "close").then(([code]) => ({ code, ...output })),
    says: (text: string) => until(() => output.stderr.includes(text), { timeout: 60_000 }),
    lines: () =>
      output.stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
  };
}

const stack = /(\n|\\n) +at /;

test.each(["SIGTERM", "SIGINT"] as const)(
  "%s lets work finish and exits 0, whatever timers are left",
  async (signal) => {
    const { child, ended, says, lines } = await start(["-greeting", "ahoy"]);
    await says('"greeting":"ahoy"');
    child.kill(signal);
    expect(await ended).toMatchObject({ code: 0, stdout: "" });
    expect(lines()).toContainEqual(expect.objectContaining({ msg: "drained" }));
  },
);

test("a second signal exits at once", async () => {
  const { child, ended, says } = await start(["--fault=stuck", "--drain-timeout=10m"]);
  await says("working");
  child.kill("SIGTERM");
  await says("draining");
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining("A second signal") });
});

test("a signal during set-up exits 0", async () => {
  const { child, ended, says } = await start(["--fault=slow-setup"], { cluster: false });
  await says("setting up");
  child.kill("SIGTERM");
  expect((await ended).code).toBe(0);
});

test("a runnable that stops the manager exits 0", async () => {
  const { ended } = await start(["--fault=stop"]);
  expect(await ended).toMatchObject({ code: 0, stderr: expect.stringContaining('"greeting":"hello"') });
});

test("a runnable that throws is named, and exits 1", async () => {
  const { ended, lines } = await start(["--fault=throw"]);
  expect((await ended).code).toBe(1);
  expect(lines().at(-1)).toMatchObject({ level: "fatal", msg: expect.stringMatching(/worker.*cannot go on/) });
  expect(lines().at(-1).err.stack).toContain("run-operator.ts");
});

test.each([
  ["rejection", "Unhandled rejection"],
  ["exception", "Uncaught exception"],
])("a stray %s is logged with the work that it came from, and ends in an orderly stop", async (fault, msg) => {
  const { ended, lines } = await start([`--fault=${fault}`]);
  expect((await ended).code).toBe(1);
  const stray = lines().find((line) => line.msg === msg);
  expect(stray).toMatchObject({ reconcileID: "r-1", err: { stack: expect.stringContaining("run-operator.ts") } });
  expect(lines()).toContainEqual(expect.objectContaining({ msg: "drained" }));
});

test("a rejection that a reconcile forgot is logged with that reconcile, even after it has ended", async () => {
  const { ended, lines } = await start([], { fixture: "stray-operator" });
  expect((await ended).code).toBe(1);
  const { reconcileID } = lines().find(({ msg, name }) => msg === "reconciling" && name === "culprit");
  expect(lines().find(({ msg }) => msg === "Unhandled rejection")).toMatchObject({
    controller: "careless",
    namespace: "shop",
    name: "culprit",
    reconcileID,
    err: { message: "forgotten promise" },
  });
});

test("--help needs no cluster", async () => {
  const { ended } = await start(["--help"], { cluster: false });
  expect(await ended).toEqual({
    code: 0,
    stderr: "",
    stdout: expect.stringMatching(/--fault none\|[^]*--greeting[^]*--kubeconfig/),
  });
});

test.each([
  ["--greting=x", 2, "faulty: unknown flag --greting. Did you mean --greeting?"],
  ["--config=/nonexistent", 1, "faulty: /nonexistent: cannot read the configuration: no such file"],
  ["--fault=bundle", 1, "/nonexistent/bundle.yaml"],
  ["--controllers=wroker", 1, "worker"],
  ["--fault=none", 1, "kubeconfig"],
])("a user's mistake gets one message and no stack: %s", async (arg, code, message) => {
  const result = await (await start([arg], { cluster: arg.startsWith("--controllers") })).ended;
  expect(result).toEqual({ code, stdout: "", stderr: expect.stringContaining(message) });
  expect(result.stderr.trim().split("\n")).toHaveLength(1);
  expect(result.stderr).not.toMatch(stack);
});

test("a bug in set-up keeps its stack", async () => {
  const { ended } = await start(["--fault=bug"], { cluster: false });
  expect(await ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/TypeError[^]*run-operator\.ts/) });
});
