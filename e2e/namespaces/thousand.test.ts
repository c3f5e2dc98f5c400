import { startControlPlane } from "keelson/controlplane";
import { Namespace } from "keelson/kinds";
import { expect, onTestFinished, test } from "vitest";
import { long, until } from "../../packages/controlplane/test/support.ts";
import { Locker, tenants } from "./tenants.ts";

test.runIf(long)("a thousand namespaces are served, pass to a standby, and leave", async () => {
  const count = 1000;
  // Its own, since a controller manager would work on every namespace, and so would other tests' operators.
  const plane = await startControlPlane({ controllerManager: false });
  onTestFinished(() => plane.stop());
  const t = await tenants({ plane });
  const namespaces = Array.from({ length: count }, (_, at) => `${t.name}-${at}`);
  const forEach = async (work: (namespace: string) => Promise<unknown>) => {
    const queue = namespaces.values();
    await Promise.all(
      Array.from({ length: 16 }, async () => {
        for (const each of queue) await work(each);
      }),
    );
  };
  await forEach(async (namespace) => {
    await t.client.create(Namespace, { metadata: { name: namespace, labels: { [t.name]: "on" } } });
    await t.client.create(Locker, { metadata: { namespace, name: "a" }, spec: { text: "first" } });
  });
  const leader = await t.start({ leaderElect: true });
  await leader.settled();
  expect(t.reconciled.toSorted()).toEqual(namespaces.map((each) => `${each}/a`).sort());
  // One line for each kind, and not for each namespace.
  expect(leader.manager.inspect().watches.length).toBeLessThan(10);

  const standby = await t.start({ leaderElect: true });
  await until(standby.isReady, { timeout: 120_000 });
  await leader.stop();
  const last = namespaces.at(-1)!;
  await t.edit(last, "second");
  await until(async () => (await t.textIn(last)) === "second", { timeout: 120_000 });

  await forEach(t.unlabel);
  await standby.settled();
  expect(["lockers", "configmaps"].map(standby.cached)).toEqual([0, 0]);
  await t.deleteLocker(last);
  expect([t.finalized.length, t.complaints()]).toEqual([1, []]);
});
