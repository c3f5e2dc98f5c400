import { findCondition } from "keelson";
import type { InputOf, KubeObject } from "keelson";
import type { ManageOptions } from "keelson/builder";
import { explore, startOperator } from "keelson/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { rounds, seeded } from "../../packages/controlplane/test/support.ts";
import { Cloud, Volume, volumeOperator } from "./cloud.ts";
import type { Style } from "./cloud.ts";

const safeStyles = ["name", "key", "tag"] as const;
const note = "notes.keelson.dev/external-volume";

async function start(style: Style, options?: Partial<ManageOptions>) {
  const cloud = new Cloud();
  const t = await startOperator(volumeOperator(() => cloud, style, options));
  onTestFinished(() => t.stop());
  const ready = async (name = "a") => {
    await t.settled();
    return findCondition((await t.get(Volume, name)).status?.conditions, "Ready")!;
  };
  const create = async (spec: InputOf<typeof Volume>["spec"] = {}, name = "a") => {
    await t.create(Volume, { metadata: { name }, spec });
    return ready(name);
  };
  const pass = async (time: string) => {
    await t.settled();
    t.clock.advance(time);
    await t.settled();
  };
  /** Deletes an object, and says whether it has gone. */
  const remove = async (name = "a") => {
    await t.delete(Volume, name);
    await t.settled();
    return !(await t.exists(Volume, name));
  };
  const sizes = () => [...cloud.volumes.values()].map(({ size }) => size);
  return { t, cloud, ready, create, pass, remove, sizes };
}

const loseReply = (perform: () => string): never => {
  perform();
  throw new Error("connection reset");
};

test.each(safeStyles)("a resource is made, mended, made again, restored and deleted (%s)", async (style) => {
  const { t, cloud, ready, create, pass, remove, sizes } = await start(style);
  expect(await create({ size: 2 })).toMatchObject({ status: "True" });
  await t.patch(Volume, "a", { spec: { size: 3 } });
  await t.settled();
  for (const volume of cloud.volumes.values()) volume.size *= 10;
  expect([sizes(), await t.writesDuring(() => pass("70s")), sizes()]).toEqual([[30], [], [3]]);

  cloud.volumes.clear();
  await pass("70s");
  const { id } = (await t.get(Volume, "a")).status!;
  await t.restore(await t.backup());
  expect([(await ready()).status, (await t.get(Volume, "a")).status!.id, cloud.made]).toEqual(["True", id, 2]);
  expect([await remove(), sizes()]).toEqual([true, []]);
});

test.each(safeStyles)("a create whose reply is lost makes one resource, also across a restore (%s)", async (style) => {
  const { t, cloud, ready, pass } = await start(style);
  let backup: KubeObject[] = [];
  cloud.nextCreate = async (perform) => {
    backup = await t.backup();
    return loseReply(perform);
  };
  await t.create(Volume, { metadata: { name: "a" }, spec: {} });
  await pass("1s");
  expect((await ready()).status).toBe("True");
  await t.restore(backup);
  expect([(await ready()).status, cloud.made]).toEqual(["True", 1]);
});

test.each(safeStyles)("a create that times out and lands later is neither repeated nor leaked (%s)", async (style) => {
  const { t, cloud, pass, sizes } = await start(style, { timeout: "10s" });
  const sent = Promise.withResolvers<() => string>();
  const answer = Promise.withResolvers<string>();
  cloud.nextCreate = (perform) => (sent.resolve(perform), answer.promise);
  await t.create(Volume, { metadata: { name: "a" }, spec: {} });
  const land = await sent.promise;
  await t.delete(Volume, "a");
  t.clock.advance("10s");
  answer.reject(new Error("aborted"));
  await pass("15s");
  land();
  await pass("6s");
  expect([await t.exists(Volume, "a"), sizes(), cloud.made]).toEqual([false, [], 1]);
});

test("a search that lags is waited for, and a twin that lands later still is deleted", async () => {
  const { cloud, create, ready, pass, sizes } = await start("tag");
  let land!: () => string;
  cloud.nextCreate = (perform) => {
    land = perform;
    throw new Error("bad gateway");
  };
  await create();
  await pass("20s");
  expect([await ready(), cloud.made]).toMatchObject([
    { reason: "Creating", message: expect.stringContaining("bad gateway") },
    0,
  ]);
  cloud.hidden.add("vol-1");
  await pass("11s");
  await pass("20s");
  expect([(await ready()).reason, cloud.made]).toEqual(["Creating", 1]);
  cloud.hidden.clear();
  land();
  await pass("6s");
  expect([(await ready()).status, sizes(), cloud.volumes.has("vol-1")]).toEqual(["True", [1], true]);
});

test("with neither key nor tag, a create of unknown end stalls until a person has looked", async () => {
  const { t, cloud, create, ready, pass, remove, sizes } = await start("nothing");
  cloud.nextCreate = loseReply;
  await create();
  await pass("1h");
  expect([await ready(), cloud.made]).toMatchObject([
    { reason: "CreateUnconfirmed", message: expect.stringContaining(note) },
    1,
  ]);
  await t.patch(Volume, "a", { spec: { adopt: "vol-1" } });
  expect([(await ready()).status, await remove(), sizes()]).toEqual(["True", true, []]);

  expect(await create({ size: 101 })).toMatchObject({ reason: "TooLarge" });
  await t.patch(Volume, "a", { spec: { size: 5 } });
  expect([(await ready()).status, sizes()]).toEqual(["True", [5]]);
});

test("a stranger's resource is changed or deleted only once it is adopted, and never by an observer", async () => {
  const { t, cloud, create, ready, remove, sizes } = await start("name");
  cloud.volumes.set("a", { size: 9 });
  expect([(await create()).reason, await remove(), sizes()]).toEqual(["NameTaken", true, [9]]);
  await create({ policy: "Observe" });
  expect([(await t.get(Volume, "a")).status!.size, await remove(), sizes()]).toEqual([9, true, [9]]);
  expect([(await create({ policy: "Observe", name: "b" })).reason, await remove()]).toEqual(["NotFound", true]);
  expect([(await create({ adopt: "a", policy: "Retain" })).status, await remove(), sizes()]).toEqual([
    "True",
    true,
    [1],
  ]);

  await create({ name: "c", size: 2 });
  await t.patch(Volume, "a", { spec: { name: "d" } });
  expect([(await ready()).reason, await remove(), sizes()]).toEqual(["IdChanged", true, [1]]);
});

test("adopt takes no resource of another object, and makes a free one the object's own", async () => {
  const { t, cloud, create, ready, remove, sizes } = await start("tag");
  await create({ size: 7 });
  cloud.volumes.set("free", { size: 1 });
  expect((await create({ adopt: "free" }, "first")).status).toBe("True");
  for (const adopt of ["vol-1", "free"]) {
    for (const policy of ["Delete", "Observe"] as const) {
      const { reason } = await create({ adopt, policy, size: 2 }, "rival");
      expect([reason, await remove("rival"), sizes()]).toEqual(["NameTaken", true, [7, 1]]);
    }
  }

  await t.patch(Volume, "first", { spec: { adopt: "vol-1" } });
  expect((await ready("first")).reason).toBe("IdChanged");
  await t.patch(Volume, "first", { spec: { adopt: null } });
  expect([(await ready("first")).status, cloud.made, await remove("first"), sizes()]).toEqual(["True", 1, true, [7]]);
});

test("a copy of an object gets a resource of its own", async () => {
  const { t, create, ready, remove, sizes } = await start("tag");
  await create({ size: 7 });
  await t.create(Volume, {
    metadata: { name: "copy", annotations: (await t.get(Volume, "a")).metadata.annotations },
    spec: {},
  });
  await ready("copy");
  expect([sizes(), await remove("copy"), sizes()]).toEqual([[7, 1], true, [7]]);
});

test.each(safeStyles)("a forged note gives no hold on another object's resource (%s)", async (style) => {
  const { t, create, ready, remove, sizes } = await start(style);
  await create({ size: 7, name: "shared" });
  const { of, value } = JSON.parse((await t.get(Volume, "a")).metadata.annotations![note]!);
  const annotations = { [note]: JSON.stringify({ of: of.replace(/a$/, "b"), value: { ...value, until: 0 } }) };
  await t.create(Volume, { metadata: { name: "b", annotations }, spec: { name: "shared" } });
  expect([(await ready("b")).reason, sizes()]).toEqual(["NameTaken", [7]]);
  expect([await remove("b"), sizes(), (await ready()).status]).toEqual([true, [7], "True"]);
});

test("a copied object that names the same id leaves the original's resource alone", async () => {
  const { t, create, ready, remove, sizes } = await start("name");
  await create({ size: 7, name: "shared" });
  const { metadata, spec } = await t.get(Volume, "a");
  await t.create(Volume, { metadata: { name: "copy", annotations: metadata.annotations }, spec: { ...spec, size: 1 } });
  expect([(await ready("copy")).reason, await remove("copy"), sizes()]).toEqual(["NameTaken", true, [7]]);
});

test("a clone that has the tag outlives the object, also if the provider takes its time to delete", async () => {
  const { t, cloud, create, pass, remove } = await start("tag");
  await create();
  await pass("1m");
  cloud.volumes.set("clone", { ...cloud.volumes.get("vol-1")! });
  const deletes = vi.spyOn(cloud.volumes, "delete").mockReturnValue(true);
  expect(await remove()).toBe(false);
  deletes.mockRestore();
  cloud.volumes.delete("vol-1");
  await pass("6s");
  expect([await t.exists(Volume, "a"), [...cloud.volumes.keys()]]).toEqual([false, ["clone"]]);
});

test("without credentials, only an object that has a resource to delete waits for them", async () => {
  const { t, cloud, create, remove } = await start("key");
  await create({}, "made");
  await create({ policy: "Retain" }, "retained");
  cloud.credentials = false;
  await create({}, "never");
  expect([await remove("never"), await remove("retained"), await remove("made")]).toEqual([true, true, false]);
  cloud.credentials = true;
  await t.operator.restart();
  expect([await t.exists(Volume, "made"), [...cloud.volumes.keys()]]).toEqual([false, ["vol-2"]]);
});

test("a dry run makes nothing, and leaves no doubt behind", async () => {
  const { t, cloud, ready } = await start("nothing");
  await t.operator.restart({ args: ["--dry-run"] });
  await t.create(Volume, { metadata: { name: "a" }, spec: {} });
  await t.settled();
  expect(cloud.made).toBe(0);
  await t.operator.restart();
  expect((await ready()).status).toBe("True");
});

test("the provider's rate limit is shared by all objects", async () => {
  const { t, cloud, create } = await start("name", { rateLimit: { qps: 1 / 60, burst: 3 }, poll: "24h" });
  const began = t.clock.now();
  await create();
  await t.create(Volume, { metadata: { name: "b" }, spec: {} });
  await t.eventually(async () => {
    t.clock.advance("20s");
    return (await t.get(Volume, "b")).status?.id === "b";
  });
  // Observe, create and observe again, with the burst used up.
  expect([cloud.made, t.clock.now() - began >= 180_000]).toEqual([2, true]);
});

test.each(safeStyles)("no fault makes a second resource, leaks one or needs a person (%s)", async (style) => {
  let cloud = new Cloud();
  const { passed } = await explore(
    volumeOperator(() => cloud, style),
    async (t) => {
      await t.create(Volume, { metadata: { name: "a" }, spec: {} });
      await t.settled();
      await t.patch(Volume, "a", { spec: { size: 2 } });
      await t.create(Volume, { metadata: { name: "b" }, spec: { size: 3 } });
      await t.settled();
      await t.delete(Volume, "b");
    },
    {
      before: () => void (cloud = new Cloud()),
      state: () => [...cloud.volumes.values()].map(({ size }) => size),
      invariants: { "each object gets one volume": () => cloud.made <= 2 },
      // Which of the two is first is open.
      ignore: ["Volume a: status.id"],
      sample: rounds(2, 25),
      seed: seeded().seed,
      onProgress: () => {},
    },
  );
  expect(passed.length).toBeGreaterThan(0);
});

test("explore does not take an object that has gone for one that still fails, while another polls", async () => {
  let cloud = new Cloud();
  const only = "lost reply to patch volumes.external.keelson.dev b #4";
  const { passed } = await explore(
    volumeOperator(() => cloud, "name"),
    async (t) => {
      for (const name of ["a", "b"]) await t.create(Volume, { metadata: { name }, spec: {} });
      await t.settled();
      await t.delete(Volume, "b");
    },
    { before: () => void (cloud = new Cloud()), only, onProgress: () => {} },
  );
  expect(passed).toEqual([only]);
});
