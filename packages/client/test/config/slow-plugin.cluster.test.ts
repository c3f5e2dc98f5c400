import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { systemClock, type Logger } from "@keelson/api";
import { Namespace } from "@keelson/api/kinds";
import { sharedControlPlane } from "@keelson/controlplane";
import { until } from "@keelson/controlplane/test/support";
import { connect } from "../../src/index.ts";
import { failure, folder, kubeconfigOf } from "../support.ts";

const plane = await sharedControlPlane();
const apiVersion = "client.authentication.k8s.io/v1";
const key = { name: "default" };

/** A client whose plugin ends when it is told to, with a clock that moves only when it is told to. */
async function setUp() {
  const timers = new Set<{ due: number; callback: () => void }>();
  let elapsed = 0;
  const clock = {
    ...systemClock,
    monotonic: () => elapsed,
    after(ms: number, callback: () => void) {
      const timer = { due: elapsed + ms, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
  };
  const pass = async (seconds: number) => {
    await until(() => [...timers].some(({ due }) => due === 600_000));
    for (let second = 0; second < seconds; second++) {
      elapsed += 1000;
      for (const timer of Array.from(timers)) if (timer.due <= elapsed && timers.delete(timer)) timer.callback();
    }
  };
  const directory = folder({ out: { apiVersion, kind: "ExecCredential", status: { token: plane.token } } });
  const args = ["-c", 'until [ -e "$0/done" ]; do sleep 0.05; done; cat "$0/out"', directory];
  const cluster = { server: plane.url, "certificate-authority-data": btoa(plane.ca) };
  const [warnings, codes] = [[] as string[], [] as number[]];
  const client = await connect({
    kubeconfig: kubeconfigOf(cluster, { exec: { apiVersion, command: "sh", args } }),
    clock,
    log: { warn: (message: string) => void warnings.push(message) } as Logger,
    onResponse: ({ code }) => void codes.push(code),
  });
  return { client, pass, warnings, codes, finish: () => writeFileSync(`${directory}/done`, "") };
}

test("a call waits for a login that takes over a minute, which is logged meanwhile", async () => {
  const t = await setUp();
  await using client = t.client;
  const [patient, hurried] = [client.get(Namespace, key), failure(client.get(Namespace, key, { timeout: "5s" }))];
  await t.pass(65);
  expect((await hurried).message).toContain("the time ran out while waiting for the credential plugin sh");
  expect(t.warnings).toEqual(
    [30, 60].map((s) => `Every request has been waiting for the credential plugin sh for ${s} s`),
  );
  t.finish();
  expect((await patient)?.metadata.name).toBe("default");
  expect(t.codes).toEqual([0, 200]);
});

test("a plugin that never ends is stopped, and runs again for the next call", async () => {
  const t = await setUp();
  await using client = t.client;
  const first = failure(client.get(Namespace, key));
  await t.pass(600);
  expect((await first).message).toContain("The credential plugin sh did not finish");
  t.finish();
  expect(await client.get(Namespace, key)).toBeDefined();
});
