import { expect, test } from "vitest";
import { aborted } from "@keelson/api";
import { freePort, sharedControlPlane } from "@keelson/controlplane";
import type { Inspection } from "../../src/index.ts";
import { testManager } from "../managers.ts";

test("inspect keeps a report's values, and /explain publishes them as redacted JSON, each by itself", async () => {
  const { kubeconfig } = await sharedControlPlane();
  const { manager, run, settled, report } = testManager({ kubeconfig, explainPort: await freePort() });
  class Login {
    password = "hunter22";
  }
  const cycle: { self?: unknown } = {};
  cycle.self = cycle;
  const plain = { error: undefined, at: new Date(0), sizes: new Map([["a", 1]]), token: "abc" };
  for (const [name, value] of Object.entries({ plain, instance: new Login(), big: { n: 1n }, cycle })) {
    manager.add((context) => (context.expose({ inspect: () => value }), aborted(context.signal)), { name });
  }
  void run();
  await settled();
  expect(report("plain")!.report).toStrictEqual({ ...plain, token: "[redacted]" });
  expect(report("instance")!.report).toEqual({ password: "[redacted]" });

  const { explainPort } = await manager.started;
  const { runnables } = (await (await fetch(`http://127.0.0.1:${explainPort!}/explain`)).json()) as Inspection;
  expect(runnables.map((each) => each.report)).toEqual([
    { at: "1970-01-01T00:00:00.000Z", sizes: {}, token: "[redacted]" },
    { password: "[redacted]" },
    { error: expect.stringContaining("BigInt") },
    { error: expect.any(String) },
  ]);
});
