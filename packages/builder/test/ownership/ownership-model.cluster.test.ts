// Random histories of owners and every sort of child. The owners are ConfigMaps, which the garbage collector knows at once.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { controllerOf } from "@keelson/api";
import type { Kind, KubeObject } from "@keelson/api";
import {
  ClusterRole,
  ConfigMap,
  Lease,
  LimitRange,
  NetworkPolicy,
  Role,
  Secret,
  ServiceAccount,
} from "@keelson/api/kinds";
import { isApiError } from "@keelson/client";
import { freshNamespace, rounds, seeded, until } from "@keelson/controlplane/test/support";
import { bySameName, byLabel, controller } from "../../src/index.ts";
import { collectorHasSeen, erase, recreate } from "../past.ts";
import { rig } from "../rig.ts";

const appliedKinds = [Secret, ClusterRole, Role, NetworkPolicy];
const childKinds: Kind[] = [...appliedKinds, Lease, LimitRange];
const builtIn = ["default", "kube-root-ca.crt"];
const rules = (value: string) => [{ apiGroups: [""], resources: ["pods"], verbs: ["get"], resourceNames: [value] }];
const namesIn = (owner: ConfigMap) => owner.data?.names?.split(",").filter(Boolean) ?? [];

/** The value that was generated for a child. For one that is created once, that is its name. */
function valueOf(child: any): string {
  return (
    child.data?.password ??
    child.rules?.[0].resourceNames[0] ??
    child.spec?.podSelector?.matchLabels.id ??
    child.metadata.name
  );
}

/** An owner wants the names in its data and those that ServiceAccounts ask for. Each is written the obvious way. */
function operator(home: string, far: string) {
  const owners = controller("owners")
    .for(ConfigMap, { namespace: home })
    .watches(ServiceAccount, byLabel("owner"))
    .owns([Secret, Lease, ClusterRole])
    .owns([Role, LimitRange], { crossNamespace: true })
    .reconcile(async (owner, ctx) => {
      const me = owner.metadata.name;
      const requests = await ctx.list(ServiceAccount, { labelSelector: `owner=${me}` });
      for (const each of new Set([...namesIn(owner), ...requests.map(({ metadata }) => metadata.labels!.name)])) {
        const name = `${home}-${me}-${each}`;
        const password = (await ctx.get(Secret, name))?.data?.password ?? btoa(randomUUID());
        await ctx.apply(Secret, { metadata: { name }, data: { password } });
        const global = (await ctx.children(ClusterRole)).find(({ metadata }) => metadata.name === name);
        await ctx.apply(ClusterRole, { metadata: { name }, rules: rules(global ? valueOf(global) : randomUUID()) });
        const [role] = await ctx.list(Role, { namespace: far, labelSelector: `id=${name}` });
        const metadata = { namespace: far, name, labels: { id: name } };
        await ctx.apply(Role, { metadata, rules: rules(role ? valueOf(role) : randomUUID()) });
      }
      const generateName = `${home}-${me}-once-`;
      if ((await ctx.children(Lease)).length === 0) await ctx.create(Lease, { metadata: { generateName } });
      if ((await ctx.children(LimitRange)).length === 0) {
        await ctx.create(LimitRange, { metadata: { namespace: far, generateName }, spec: { limits: [] } });
      }
      for (const kind of [Secret, ClusterRole, Role]) await ctx.prune(kind);
    });
  const keys = controller("keys")
    .forKeys()
    .watches(ConfigMap, bySameName, { namespace: home })
    .owns(NetworkPolicy)
    .reconcile(async (key, ctx) => {
      const owner = await ctx.get(ConfigMap, key);
      if (!owner || owner.metadata.deletionTimestamp) return;
      for (const each of namesIn(owner)) {
        const name = `${home}-${key.name}-${each}`;
        const known = await ctx.get(NetworkPolicy, name);
        const podSelector = { matchLabels: { id: known ? valueOf(known) : randomUUID() } };
        await ctx.apply(NetworkPolicy, { metadata: { name }, spec: { podSelector } });
      }
      await ctx.prune(NetworkPolicy);
    });
  return [owners, keys];
}

interface OwnerModel {
  state: "absent" | "live" | "orphaned";
  names: string[];
  requests: string[];
}

test("through any history no child goes without a reason, none that should go stays, and no generated value changes", async () => {
  const random = seeded();
  const t = await rig();
  const { admin, namespace: home } = t;
  const [far, third] = [await freshNamespace(t.plane), await freshNamespace(t.plane)];
  const history: string[] = [];

  let model: Record<string, OwnerModel> = {
    a: { state: "absent", names: [], requests: [] },
    b: { state: "absent", names: [], requests: [] },
  };
  /** By `KIND OWNER-NAME`, the children that nothing has given a reason to delete, with their values. */
  let values = new Map<string, string>();
  let copies: { kind: Kind; object: KubeObject }[] = [];
  let backup: { model: typeof model; values: typeof values; objects: typeof copies } | undefined;
  /** The owners whose children the operator may not have had the time to take back or mend. */
  const unsettled = new Set<string>();
  let up = false;

  const start = async () => {
    if (!up) await t.start(operator(home, far), { watchNamespaces: [home, far, third] });
    up = true;
  };
  const stop = async () => {
    t.proxy.heal();
    await t.stop();
    up = false;
  };
  const lag = () => {
    const held = [ConfigMap, ServiceAccount, ...childKinds]
      .filter(() => random.next() < 0.5)
      .map(({ plural }) => plural);
    history.push(`  lag ${held.join()}`);
    t.proxy.holdWatches(({ resource }) => held.includes(resource ?? ""));
  };
  const objectsOf = async (kinds: Kind[]) => {
    const lists = kinds.flatMap((kind) =>
      (kind.scope === "Cluster" ? [undefined] : [home, far, third]).map(async (namespace) =>
        (await admin.list(kind, { namespace })).items.map((object) => ({ kind, object })),
      ),
    );
    return (await Promise.all(lists))
      .flat()
      .filter(({ object: { metadata } }) =>
        metadata.namespace ? !builtIn.includes(metadata.name) : metadata.name.includes(home),
      );
  };
  const isCopy = ({ metadata }: KubeObject) => metadata.namespace === third || metadata.name.startsWith("copy-");
  const children = async () => (await objectsOf(childKinds)).filter(({ object }) => !isCopy(object));
  const slotOf = ({ kind, metadata }: KubeObject) =>
    `${kind} ${metadata.name.slice(home.length + 1).replace(/(?<=once)-.*/, "")}`;
  const ownerOf = (slot: string) => slot.split(" ")[1]![0]!;
  const wanted = (owner: string) => {
    const { names, requests } = model[owner]!;
    const applied = appliedKinds.flatMap(({ kind }) =>
      [...new Set([...names, ...(kind === "NetworkPolicy" ? [] : requests)])].map((name) => `${kind} ${owner}-${name}`),
    );
    return [...applied, `Lease ${owner}-once`, `LimitRange ${owner}-once`];
  };
  const allowPruning = (owner: string) => {
    const still = model[owner]!.state === "live" ? wanted(owner) : [...values.keys()];
    for (const slot of values.keys()) if (ownerOf(slot) === owner && !still.includes(slot)) values.delete(slot);
  };
  const setNames = async (owner: string, names: string[]) => {
    await t.edit(ConfigMap, owner, { data: { names: names.join() } });
    model[owner]!.names = names;
    allowPruning(owner);
  };
  const setRequest = async (owner: string, name: string, present: boolean) => {
    const { requests } = model[owner]!;
    if (present === requests.includes(name)) return;
    if (present) await t.create(ServiceAccount, `${owner}-${name}`, { metadata: { labels: { owner, name } } });
    else await t.remove(ServiceAccount, `${owner}-${name}`);
    model[owner]!.requests = present ? [...requests, name] : requests.filter((each) => each !== name);
    allowPruning(owner);
  };
  const someNames = () => ["x", "y"].filter(() => random.next() < 0.65);

  const steps: Record<string, (owner: string) => Promise<false | void>> = {
    async create(owner) {
      if (unsettled.has(owner) || (await t.get(ConfigMap, owner))) return false;
      const names = someNames();
      await t.create(ConfigMap, owner, { data: { names: names.join() } });
      Object.assign(model[owner]!, { state: "live", names });
      allowPruning(owner);
      unsettled.add(owner);
    },
    edit: async (owner) => model[owner]!.state === "live" && setNames(owner, someNames()),
    request: (owner) => setRequest(owner, random.pick(["x", "y"]), random.next() < 0.5),
    /** The child is wanted at every moment, though a lagging watch says otherwise. */
    async move(owner) {
      const { state, names, requests } = model[owner]!;
      const name = random.pick([...names, ...requests, undefined]);
      if (state !== "live" || !name) return false;
      if (up) lag();
      if (names.includes(name)) {
        await setRequest(owner, name, true);
        await setNames(
          owner,
          names.filter((each) => each !== name),
        );
      } else {
        await setNames(owner, [...names, name]);
        await setRequest(owner, name, false);
      }
    },
    async delete(owner) {
      if (model[owner]!.state !== "live" || unsettled.has(owner)) return false;
      await admin.delete(
        ConfigMap,
        { namespace: home, name: owner },
        { propagationPolicy: random.pick(["Background", "Foreground"] as const) },
      );
      model[owner]!.state = "absent";
      for (const slot of values.keys())
        if (ownerOf(slot) === owner && !slot.startsWith("NetworkPolicy")) values.delete(slot);
    },
    async orphan(owner) {
      if (model[owner]!.state !== "live" || unsettled.has(owner)) return false;
      await admin.delete(ConfigMap, { namespace: home, name: owner }, { propagationPolicy: "Orphan" });
      await until(async () => !(await t.get(ConfigMap, owner))?.metadata.finalizers?.includes("orphan"));
      model[owner]!.state = "orphaned";
    },
    async copy() {
      const found = random.pick([...(await children()), undefined]);
      if (!found) return false;
      const { kind, object } = found;
      const place =
        kind.scope === "Cluster" || random.next() < 0.3
          ? { name: `copy-${object.metadata.name}` }
          : { namespace: third };
      const copy = await recreate(admin, kind, object, place, "replicator").catch(unlessExists);
      if (copy) copies.push({ kind, object: copy });
    },
    async strip(owner) {
      if (model[owner]!.state !== "live" || unsettled.has(owner)) return false;
      for (const { kind, object } of await children()) {
        if (!values.has(slotOf(object)) || ownerOf(slotOf(object)) !== owner || random.next() < 0.4) continue;
        await admin.patch(kind, object.metadata, { merge: { metadata: { labels: null } } });
      }
    },
    async restore() {
      if (!backup) return false;
      await stop();
      for (const kinds of [[ConfigMap, ServiceAccount], childKinds]) {
        await Promise.all((await objectsOf(kinds)).map(({ kind, object }) => erase(admin, kind, object)));
      }
      const order = backup.objects.map((each) => ({ ...each, at: random.next() })).sort((a, b) => a.at - b.at);
      const labelled = random.next() < 0.5;
      if (labelled) history.push("  by Velero");
      if (random.next() < 0.6) {
        history.push("  with the operator up");
        await start();
        if (random.next() < 0.5) lag();
        // Only Velero's label tells an owner that comes before its children from a new one, and a mere key has none.
        const early = (kind: Kind) => Number(labelled ? kind === NetworkPolicy : kind !== ConfigMap);
        order.sort((a, b) => early(b.kind) - early(a.kind));
      }
      [model, values, copies] = [structuredClone(backup.model), new Map(backup.values), []];
      for (const { kind, object } of order) {
        const labels = labelled && kind === ConfigMap && { labels: { "velero.io/restore-name": "restore" } };
        const restored = await recreate(admin, kind, object, labels || {});
        if (isCopy(object)) copies.push({ kind, object: restored });
      }
      // Stands for the end of the wait.
      for (const { kind, object } of labelled ? order : []) {
        if (kind === ConfigMap) await t.edit(kind, object.metadata.name, { metadata: { labels: null } });
      }
      for (const owner of Object.keys(model)) unsettled.add(owner);
    },
    stop: async () => up && stop(),
    lag: async () => up && lag(),
  };

  async function check() {
    t.proxy.heal();
    await start();
    await t.settled();
    const explain = `after:\n${history.slice(-25).join("\n")}`;
    const found = await until(
      async () => {
        const owners = new Map(
          (await objectsOf([ConfigMap])).map(({ object }) => [object.metadata.name, object.metadata.uid]),
        );
        const all = (await children()).map(({ object }) => object);
        for (const [owner, { state }] of Object.entries(model)) {
          expect(owners.has(owner)).toBe(state === "live");
          const own = all.filter((child) => ownerOf(slotOf(child)) === owner);
          const collected = own.filter(({ kind }) => kind !== "NetworkPolicy");
          if (state === "absent") expect(collected.map(slotOf)).toEqual([]);
          if (state !== "live") continue;
          expect(own.map(slotOf).sort()).toEqual(wanted(owner).sort());
          for (const child of collected) {
            expect(child.metadata.labels?.["keelson.dev/owner-uid"], slotOf(child)).toBe(owners.get(owner));
            expect(controllerOf(child)?.uid).toBe(
              ["Secret", "Lease"].includes(child.kind) ? owners.get(owner) : undefined,
            );
          }
        }
        return new Map(all.map((child) => [slotOf(child), valueOf(child)]));
      },
      { what: `the children that are wanted, ${explain}` },
    );
    expect(Object.fromEntries(found), explain).toMatchObject(Object.fromEntries(values));
    for (const { kind, object } of copies) expect(await admin.get(kind, object.metadata), explain).toEqual(object);
    expect(
      t.logs.filter((line) => line.includes('"level":"error"')),
      explain,
    ).toEqual([]);
    await Promise.all([Secret, Lease].map((kind) => collectorHasSeen(admin, kind)));
    values = found;
    unsettled.clear();
  }

  for (const owner of Object.keys(model)) await steps.create!(owner);
  for (let round = 0; round < rounds(14, 200); round++) {
    await check();
    if (!backup || random.next() < 0.4) {
      history.push("back up");
      backup = {
        model: structuredClone(model),
        values: new Map(values),
        objects: await objectsOf([ConfigMap, ServiceAccount, ...childKinds]),
      };
    }
    history.push("-");
    if (random.next() < 0.5) await steps[random.pick(["stop", "lag"])]!("");
    if (!up) history.push("stop");
    for (let left = random.int(1, 3); left > 0;) {
      const [name, owner] = [random.pick(["create", "create", ...Object.keys(steps)]), random.pick(Object.keys(model))];
      history.push(`${name} ${owner}`);
      if ((await steps[name]!(owner)) === false) history.pop();
      else left--;
      // Any pause is a valid history. This one lets the operator act on what it sees.
      if (up) await sleep(random.int(0, 150));
    }
  }
  await check();
  await stop();
  await t.writes();
  await start();
  expect(await t.writes()).toEqual([]);
});

function unlessExists(error: unknown): undefined {
  if (!isApiError(error, "AlreadyExists")) throw error;
}
