import { expect, test } from "vitest";
import { Secret } from "@keelson/api/kinds";
import { controller, generatedSecret, generationChanged } from "../../src/index.ts";
import { erase, recreate } from "../past.ts";
import { rig, Widget } from "../rig.ts";

async function logins(regenerate: boolean) {
  const t = await rig();
  const given = new Set<string>();
  const runnable = controller("logins")
    .for(Widget, { on: [generationChanged] })
    .owns(Secret)
    .reports("Ready")
    .reconcile(async ({ spec }, ctx) => {
      if (spec.value === "off") return ctx.prune(Secret);
      const values = await generatedSecret(ctx, {
        metadata: { name: "login" },
        keys: ["password", ...(spec.names ?? [])],
        stringData: ({ password }) => ({ uri: `db://app:${password}@db` }),
        rotation: spec.value,
        regenerate,
      });
      given.add(values.password!);
    });
  await t.widget("w");
  await t.start(runnable);
  const change = async (patch: object) => (await t.edit(Widget, "w", patch), t.settled());
  const stored = async (key: string) => atob((await t.get(Secret, "login"))!.data![key]!);
  return { ...t, given, runnable, change, stored };
}

test("a generated value outlasts restarts and new keys, and changes once for each rotation", async () => {
  const t = await logins(false);
  const first = await t.stored("password");
  expect([first, await t.stored("uri")]).toEqual([expect.stringMatching(/^[\da-f]{40}$/), `db://app:${first}@db`]);
  await t.stop();
  await t.writes();
  await t.start(t.runnable);
  expect(await t.writes()).toEqual([]);
  await t.change({ spec: { names: ["token"] } });
  expect([await t.stored("token"), [...t.given]]).toEqual([expect.stringMatching(/^\w{40}$/), [first]]);

  for (const value of ["1", null, "1"]) await t.change({ spec: { value } });
  await t.edit(Secret, "login", { metadata: { annotations: { "keelson.dev/rotation": null } } });
  await t.settled();
  expect([...t.given]).toEqual([first, await t.stored("password")]);
  expect(JSON.stringify(await t.get(Widget, "w"))).not.toContain(await t.stored("password"));
});

test.each([false, true])(
  "an owner that is restored before its Secret waits for it (regenerate: %s)",
  async (regenerate) => {
    const t = await logins(regenerate);
    await t.stop();
    const [widget, secret] = [(await t.get(Widget, "w"))!, (await t.get(Secret, "login"))!];
    await erase(t.admin, Secret, secret);
    await erase(t.admin, Widget, widget);
    await recreate(t.admin, Widget, widget);
    await t.start(t.runnable);
    expect([(await t.condition("w"))!.reason, await t.get(Secret, "login")]).toEqual(["SecretLost", undefined]);
    await recreate(t.admin, Secret, secret);
    await t.settled();
    expect([(await t.condition("w"))!.status, t.given.size]).toEqual(["True", 1]);

    await t.remove(Secret, "login");
    await t.settled();
    expect([(await t.condition("w"))!.reason, t.given.size]).toEqual(
      regenerate ? ["Reconciled", 2] : ["SecretLost", 1],
    );
    await t.change({ metadata: { annotations: { "notes.keelson.dev/secret-login": null } } });
    expect([(await t.condition("w"))!.status, t.given.size]).toEqual(["True", 2]);
  },
);

test("a Secret that the reconcile has pruned is not missed when it is wanted again", async () => {
  const t = await logins(false);
  await t.change({ spec: { value: "off" } });
  expect(await t.get(Secret, "login")).toBeUndefined();
  await t.change({ spec: { value: null } });
  expect([(await t.condition("w"))!.status, t.given.size]).toEqual(["True", 2]);
});

test("a password that earlier code applied is kept until the rotation changes", async () => {
  const t = await rig();
  const chain = controller("logins").for(Widget).owns(Secret);
  const metadata = { name: "login" };
  const stored = async () => atob((await t.get(Secret, "login"))!.data!.password!);
  await t.widget("w");
  await t.edit(Widget, "w", { spec: { value: "1" } });
  await t.start(
    chain.reconcile(async (_, ctx) => {
      await ctx.apply(Secret, { metadata, data: { password: btoa("old") } });
    }),
  );
  await t.stop();
  await t.start(
    chain.reconcile(async ({ spec }, ctx) => {
      await generatedSecret(ctx, { metadata, keys: ["password"], rotation: spec.value });
    }),
  );
  expect(await stored()).toBe("old");
  await t.edit(Widget, "w", { spec: { value: "2" } });
  await t.settled();
  expect(await stored()).toMatch(/^[\da-f]{40}$/);
});
