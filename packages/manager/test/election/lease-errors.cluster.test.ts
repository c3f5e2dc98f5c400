import { expect, test } from "vitest";
import { sharedControlPlane } from "@keelson/controlplane";
import { uniqueName, until } from "@keelson/controlplane/test/support";
import { periodic } from "../../src/index.ts";
import { actor, testManager } from "../managers.ts";
import { manualClock } from "@keelson/api/test/manual-clock";

test("a Lease in a namespace that does not exist is reported, and so is what waits for it", async () => {
  const { kubeconfig } = await sharedControlPlane();
  const { manager, run, logs } = testManager({ kubeconfig, namespace: uniqueName(), leaderElect: true });
  manager.add(actor("work", []));
  void run();
  await until(() => logs.some(({ level, msg }) => level === "warn" && msg === "Cannot take the Lease"));
  const metrics = await manager.metrics.registry.metrics();
  expect(metrics).toContain('keelson_lease_error{name="test"} 1');
  expect(metrics).toContain('keelson_runnable_not_running{runnable="work",state="waiting"} 1');
});

test("a periodic call that hangs or fails is reported", async () => {
  const { kubeconfig } = await sharedControlPlane();
  const clock = manualClock();
  const { manager, run, logs } = testManager({ kubeconfig, clock });
  const call = Promise.withResolvers<void>();
  const shows = (line: string) => until(async () => (await manager.metrics.registry.metrics()).includes(line));
  manager.add(periodic("sweep", "1h", () => call.promise));
  void run();
  await until(() => clock.timers.size === 1);
  await clock.advance(30_000);
  await shows('keelson_periodic_slow{runnable="sweep"} 1');
  expect(logs.at(-1)).toMatchObject({ level: "warn", runnable: "sweep", msg: expect.stringContaining("30s") });
  call.reject(new Error("boom"));
  await shows('keelson_periodic_slow{runnable="sweep"} 0');
  await shows('keelson_periodic_error{runnable="sweep"} 1');
});
