import { configMapStore, controller, defineOperator, z } from "keelson";
import { ConfigMap, ServiceAccount } from "keelson/kinds";
import { startOperator } from "keelson/testing";
import { expect, test } from "vitest";

test("a changed setting runs again the keys whose last run took a snapshot of it, and no others", async () => {
  const runs: string[] = [];
  const operator = defineOperator({
    name: "live-settings",
    setup(manager) {
      const schema = z.object({ image: z.string().default("a") });
      const settings = configMapStore({ name: "settings", schema, startup: "defaults" });
      const accounts = controller("accounts", { finalizer: false })
        .for(ServiceAccount, { labelSelector: "follows" })
        .reconcile(({ metadata: { name, labels } }, ctx) => {
          runs.push(`${name} ${(labels?.follows === "yes" ? ctx.snapshot(settings) : settings.current).image}`);
        });
      manager.add(accounts, { when: [settings.ready] });
    },
  });
  await using t = await startOperator(operator);
  const runsAfter = async (write: Promise<unknown>) => {
    await write;
    await t.settled();
    return runs.splice(0);
  };
  const account = (name: string, follows: string) =>
    t.create(ServiceAccount, { metadata: { name, labels: { follows } } });

  expect(await runsAfter(account("one", "yes"))).toEqual(["one a"]);
  expect(await runsAfter(account("two", "no"))).toEqual(["two a"]);
  const created = t.create(ConfigMap, { metadata: { name: "settings" }, data: { image: "b" } });
  expect(await runsAfter(created)).toEqual(["one b"]);
  expect(await runsAfter(t.patch(ConfigMap, "settings", { data: { _note: "the same value" } }))).toEqual([]);

  const unfollowed = t.patch(ServiceAccount, "one", { metadata: { labels: { follows: "no" } } });
  expect(await runsAfter(unfollowed)).toEqual(["one b"]);
  expect(await runsAfter(t.patch(ConfigMap, "settings", { data: { image: "c" } }))).toEqual([]);
});
