import { expect, onTestFinished, test } from "vitest";
import { controllerOf, ownerReference, type KubeObject } from "@keelson/api";
import { ConfigMap, Secret } from "@keelson/api/kinds";
import { defineIndex } from "@keelson/cache";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { byIndex, controller } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

const uidLabel = "keelson.dev/owner-uid";
/** Larger than all that a cache keeps of objects that nobody has asked for. */
const bulk = { bulk: ".".repeat(1_048_400) };

/** A namespace whose ConfigMaps are mostly others' bytes, so that none is kept without cause. */
async function crowded() {
  const tools = await rig();
  const { admin, namespace, create } = tools;
  onTestFinished(() => admin.deleteAll(ConfigMap, { namespace }));
  await Promise.all([1, 2, 3].map((at) => create(ConfigMap, `bulk-${at}`, { data: bulk })));
  return tools;
}

const version = (object: KubeObject | undefined) =>
  object && `${object.metadata.name}@${object.metadata.resourceVersion}`;

test("among others' objects, every read and wake-up is as the server's state demands", async () => {
  const random = seeded();
  const { admin, namespace, proxy, start, stop, settled, create, widget, edit, remove } = await crowded();
  const names = Array.from({ length: 12 }, (_, at) => `map-${at}`);
  const colours = ["red", "green", "blue"];
  const byShade = defineIndex(ConfigMap, ({ data }) => [data?.shade ?? ""]);
  const seen = new Map<string, unknown>();
  const runs = new Map<string, number>();
  // Each Widget makes one read, so that no other wakes it by chance.
  const operator = controller("reader")
    .for(Widget)
    .owns(ConfigMap)
    .reconcile(async ({ metadata: { name }, spec }, ctx) => {
      const [read, argument = ""] = spec.names!;
      const labelSelector = `colour=${argument}`;
      const objects =
        read === "get"
          ? [await ctx.get(ConfigMap, argument)]
          : read === "children"
            ? await ctx.children(ConfigMap)
            : await ctx.list(ConfigMap, { labelSelector, index: read === "index" ? [byShade, "dark"] : undefined });
      seen.set(
        name,
        objects.flatMap((object) => (object ? `${version(object)} ${object.data?.shade}` : [])),
      );
      runs.set(name, (runs.get(name) ?? 0) + 1);
    });
  const anyRead = () =>
    random.pick([
      ["get", random.pick(names)],
      ["get", random.pick(names)],
      [random.pick(["list", "index"]), random.pick(colours)],
    ]);
  const owners = await Promise.all(["a", "b"].map((name) => widget(name, { names: ["children"] })));
  const readers = ["c", "d", "e"];
  // This one waits for an object that is absent at the start of each round.
  await widget("f", { names: ["get", "awaited"] });
  for (const name of readers) await widget(name, { names: anyRead() });

  /** Without a name, any change to any object. With one, it becomes a stranger that no list or owner wants. */
  const change = async (stranger?: string) => {
    const name = stranger ?? random.pick(names);
    if (!stranger && random.next() < 0.2) return remove(ConfigMap, name);
    const owner = !stranger && random.next() < 0.4 ? random.pick(owners) : undefined;
    const labels = {
      colour: stranger ? "none" : random.pick([...colours, "none"]),
      ...(owner && random.next() < 0.5 && { [uidLabel]: owner.metadata.uid }),
    };
    const ownerReferences = owner && [ownerReference(owner, { controller: true })];
    // Large ones do not fit among the spare objects, and small ones do.
    const data = {
      shade: random.pick(["dark", "light"]),
      pad: !stranger && random.next() < 0.3 ? "" : ".".repeat(random.pick([30_000, 100_000])),
    };
    const old = await admin.get(ConfigMap, { namespace, name }, { metadataOnly: true });
    const metadata = { namespace, name, labels, ownerReferences, resourceVersion: old?.metadata.resourceVersion };
    return old ? admin.update(ConfigMap, { metadata, data }) : create(ConfigMap, name, { metadata, data });
  };
  const truth = async () => {
    const { items } = await admin.list(ConfigMap, { namespace, labelSelector: "colour" });
    const { items: widgets } = await admin.list(Widget, { namespace });
    return new Map(
      widgets.map(({ metadata: { name, uid }, spec }) => {
        const [read, argument] = spec.names!;
        const matches = items.filter((map) => {
          if (read === "get") return map.metadata.name === argument;
          if (read === "children") return controllerOf(map)?.uid === uid;
          return map.metadata.labels?.colour === argument && (read === "list" || map.data?.shade === "dark");
        });
        return [name, matches.map((map) => `${version(map)} ${map.data?.shade}`)];
      }),
    );
  };

  await start(operator);
  // This takes nearly all the room for spare objects, and must change to be kept again after a restart.
  const fill = () =>
    admin.apply(ConfigMap, {
      metadata: { namespace, name: "fill" },
      data: { [random.int(0, 1e9)]: ".".repeat(1_020_000) },
    });
  await fill();
  for (let round = 0; round < rounds(12, 48); round++) {
    const event = round % 6;
    if (event === 2) await stop();
    const release = event >= 4 ? proxy.holdWatches() : undefined;
    for (let step = 0; step < 5; step++) {
      await change();
      if (random.next() < 0.3) await edit(Widget, random.pick(readers), { spec: { names: anyRead() } });
    }
    if (random.next() < 0.8) await change("awaited");
    if (event === 2) await start(operator).then(fill);
    if (event === 4) proxy.breakWatches("expire");
    release?.();
    // Settling catches up, which could repair a cache, so it must first get there unaided.
    await expect.poll(() => seen, { timeout: 30_000 }).toEqual(await truth());
    await settled();
    const [before, rested] = [await truth(), new Map(runs)];
    await change();
    await remove(ConfigMap, "awaited");
    const after = await truth();
    await expect.poll(() => seen, { timeout: 30_000 }).toEqual(after);
    await settled();
    // Only a changed answer is a reason to run.
    const woken = readers.filter((name) => runs.get(name) !== rested.get(name));
    expect(woken).toEqual(readers.filter((name) => String(before.get(name)) !== String(after.get(name))));
  }
});

test("among others' objects a new object takes one run and two writes, and none after a restart", async () => {
  const { start, stop, widget, create, writes, proxy } = await crowded();
  await create(ConfigMap, "source", { data: { a: "1" } });
  let runs = 0;
  const operator = controller("copier")
    .for(Widget)
    .owns(ConfigMap)
    .reports("Ready")
    .reconcile(async ({ metadata: { name } }, ctx) => {
      runs++;
      await ctx.apply(ConfigMap, { metadata: { name }, data: (await ctx.get(ConfigMap, "source"))?.data });
      await ctx.prune(ConfigMap);
    });
  await start(operator);
  await widget("a");
  await expect.poll(() => runs).toBe(1);
  expect(proxy.requests.filter(({ method, name }) => method === "GET" && name === "a")).toEqual([]);
  expect([await writes(), runs]).toEqual([["PATCH configmaps/a", "PATCH widgets/a/status"], 1]);
  await stop();
  await start(operator);
  expect([await writes(), runs]).toEqual([[], 2]);
});

test("a mapper's lookup finds objects that were left out, and never sees only some of them", async () => {
  const { start, widget, create, settled, logs } = await crowded();
  await create(ConfigMap, "route", { metadata: { labels: { route: "s" } }, data: { widget: "a" } });
  await widget("a");
  const [answers, runs] = [[] as number[], [] as string[]];
  await start(
    controller("router")
      .for(Widget)
      .reads(ConfigMap)
      .watches(Secret, ({ metadata }, lookup) => {
        const routes = lookup.list(ConfigMap, { labelSelector: `route=${metadata.name}` });
        answers.push(routes.length);
        return routes.map(({ data }) => data!.widget!);
      })
      .reconcile(({ metadata }) => void runs.push(metadata.name)),
  );
  await create(Secret, "s");
  await settled();
  expect([answers, runs]).toEqual([[1], ["a", "a"]]);
  expect(logs.join("")).not.toContain("mapper");
});

test("with only metadata cached, a list by an index on another field runs again when a match appears", async () => {
  const { start, widget, create, edit, settled } = await rig();
  const byShade = defineIndex(ConfigMap, ({ data }) => [data?.shade ?? ""]);
  const chain = controller("shades").for(Widget).reads(ConfigMap, { cache: "metadata" });
  let found = -1;
  await widget("a");
  await start(
    chain.reconcile(async (_, ctx) => void (found = (await ctx.list(ConfigMap, { index: [byShade, "dark"] })).length)),
  );
  await create(ConfigMap, "m", { data: { shade: "dark" } });
  await settled();
  expect(found).toBe(1);
  await edit(ConfigMap, "m", { data: { shade: "light" } });
  await settled();
  expect(found).toBe(0);

  const mapped = chain.watches(
    Secret,
    byIndex(byShade, ({ metadata }) => metadata.name),
  );
  expect(() => mapped.reconcile(() => {})).toThrow('an index of ConfigMap reads "data", but mappers see only');
});
