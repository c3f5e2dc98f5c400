import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { resolveBinaries, sharedControlPlane, startControlPlane } from "../../src/index.ts";
import { freePort } from "../../src/host/ports.ts";
import { freshNamespace, uniqueName, until } from "../support.ts";

vi.mock("../../src/host/ports.ts", { spy: true });

const run = promisify(execFile);
const missing = (request: Promise<unknown>) =>
  request.then(
    () => false,
    (error) => error.status === 404,
  );
const mentions = async (text: string) =>
  (await run("ps", ["-Aww", "-o", "args="])).stdout.split("\n").filter((line) => line.includes(text));

test("kubeconfigs sign in as the administrator, a ServiceAccount or a user, under RBAC", async () => {
  const plane = await sharedControlPlane();
  const { kubectl } = await resolveBinaries(["kubectl"]);
  const list = (kubeconfig: string) => run(kubectl, ["--kubeconfig", kubeconfig, "get", "--raw", "/api/v1/nodes"]);
  const serviceAccount = { namespace: "default", name: "default" };
  expect((await list(plane.kubeconfig)).stdout).toContain("NodeList");
  await expect(list(await plane.writeKubeconfig({ serviceAccount }))).rejects.toThrow(
    '"system:serviceaccount:default:default" cannot list',
  );
  await expect(list(await plane.writeKubeconfig({ user: "zoë" }))).rejects.toThrow('"zoë" cannot list');
  await list(await plane.writeKubeconfig({ user: "zoë", groups: ["a", "system:masters"] }));
});

test("after a refresh, what a new kind owns is collected without the 30 s wait", async () => {
  const plane = await sharedControlPlane();
  const namespace = await freshNamespace(plane);
  const group = `${uniqueName()}.keelson.dev`;
  const schema = { openAPIV3Schema: { type: "object" } };
  await plane.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", {
    metadata: { name: `owners.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Owner", plural: "owners" },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  });
  const [owners, children] = [
    `/apis/${group}/v1/namespaces/${namespace}/owners`,
    `/api/v1/namespaces/${namespace}/configmaps`,
  ];
  const type = { apiVersion: `${group}/v1`, kind: "Owner" };
  const { metadata } = await until(() => plane.request<any>("POST", owners, { ...type, metadata: { name: "a" } }));
  await plane.request("POST", children, {
    metadata: { name: "a", ownerReferences: [{ ...type, name: "a", uid: metadata.uid }] },
  });

  await plane.refreshGarbageCollector();
  await plane.request("DELETE", `${owners}/a`);
  await until(() => missing(plane.request("GET", `${children}/a`)), { timeout: 25_000 });
});

test("a private control plane survives a lost port, a compaction and a restart, and leaves nothing", async () => {
  const taken = await freePort();
  const squatter = createServer((socket) => socket.destroy()).listen(taken, "127.0.0.1");
  onTestFinished(() => void squatter.close());
  vi.mocked(freePort).mockResolvedValueOnce(taken);
  await using plane = await startControlPlane({ controllerManager: false, apiServerFlags: ["--watch-cache=false"] });

  const path = "/api/v1/namespaces/default/configmaps";
  const { metadata } = await plane.request<any>("POST", path, { metadata: { name: "a" } });
  await plane.request("POST", path, { metadata: { name: "b" } });
  await plane.compact();
  await plane.compact();
  const old = `${path}?resourceVersion=${metadata.resourceVersion}&resourceVersionMatch=Exact`;
  await expect(plane.request("GET", old)).rejects.toMatchObject({ status: 410 });
  await expect(plane.refreshGarbageCollector()).rejects.toThrow("controllerManager: false");

  await plane.stopApiServer();
  await expect(plane.request("GET", path)).rejects.toThrow("ECONNREFUSED");
  await plane.startApiServer();
  expect(await plane.request("GET", `${path}/a`)).toMatchObject({ metadata: { uid: metadata.uid } });

  await plane.stop();
  expect(existsSync(plane.directory)).toBe(false);
  await until(async () => (await mentions(plane.directory)).length === 0);
  await expect(plane.startApiServer()).rejects.toThrow("has been stopped");
});

test("a flag that the API server refuses is reported with its log", async () => {
  await expect(startControlPlane({ apiServerFlags: ["--no-such-flag"] })).rejects.toThrow(
    /kube-apiserver ended while starting[^]*unknown flag: --no-such-flag/,
  );
});

test("a process shares one control plane, which ends when the process is killed", async () => {
  const script = `
    import { sharedControlPlane } from ${JSON.stringify(new URL("../../src/index.ts", import.meta.url).href)};
    const planes = await Promise.all([sharedControlPlane(), sharedControlPlane()]);
    process.once("beforeExit", () => {
      console.log(JSON.stringify(planes.map(({ url, descriptor }) => ({ url, descriptor }))));
      process.stdin.resume();
    });`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
    env: { ...process.env, KEELSON_CONTROL_PLANE: "" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  // The line comes at beforeExit, which shows that the control plane does not keep its process alive.
  const [first, second] = JSON.parse((await once(createInterface(child.stdout), "line"))[0]);
  expect(second).toEqual(first);
  const directory = dirname(first.descriptor);
  expect((await mentions(directory)).join("\n")).toContain("kube-controller-manager");

  child.kill("SIGKILL");
  await until(async () => !existsSync(directory) && (await mentions(directory)).length === 0);
  await expect(once(connect(Number(new URL(first.url).port), "127.0.0.1"), "connect")).rejects.toThrow("ECONNREFUSED");

  vi.stubEnv("KEELSON_CONTROL_PLANE", first.descriptor);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(sharedControlPlane()).rejects.toThrow(/not a running control plane.*Unset it/);
});
