// A kind goes from v1 to v2 by `kubectl apply` of generated manifests alone, with two replicas as real processes, the
// garbage collector, and clients that never stop. The long form adds rollbacks, kills and 2,000 objects.
import { readdir } from "node:fs/promises";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { findCondition } from "keelson";
import { connect } from "keelson/client";
import { sharedControlPlane } from "keelson/controlplane";
import { ConfigMap, CustomResourceDefinition, Namespace } from "keelson/kinds";
import { exchange, long, rounds, seeded, uniqueName, until } from "../../packages/controlplane/test/support.ts";
import type { Stage } from "../fixtures/widgets/releases.ts";
import { Clients } from "./clients.ts";
import { Rollouts } from "./rollouts.ts";

const timeout = rounds(60_000, 1_200_000);

/** Each stage but the last is rolled back, and then taken again. */
const withRollbacks: Stage[] = [
  ...(["v2 introduced", "v2 served", "v2 introduced", "v1 only"] as const),
  ...(["v2 introduced", "v2 served", "v2 stored", "v2 served"] as const),
  ...(["v2 stored", "v1 retired", "v2 stored", "v1 retired", "v1 gone"] as const),
];
const forward: Stage[] = ["v2 served", "v2 stored", "v1 retired", "v1 gone"];
const journeys = [
  { count: 24, how: long ? "and rollbacks" : "going forward", path: long ? withRollbacks : forward },
  ...(long ? [{ count: 2000, how: "going forward", path: forward }] : []),
];

test.for(journeys)(
  "a kind changes its version with no failed request and no lost field: $count objects $how",
  { timeout: rounds(300_000, 3_600_000) },
  async ({ count, path }) => {
    const [group, namespace] = [`${uniqueName("widgets")}.test`, uniqueName("shop")];
    const random = seeded();
    const plane = await sharedControlPlane();
    await using admin = await connect({ kubeconfig: plane.kubeconfig, env: {} });
    await using rollouts = await Rollouts.open(plane, group, long && count < 100 ? 5 : 100);
    const crd = async () => (await admin.get(CustomResourceDefinition, { name: `widgets.${group}` }))!;
    /** How far the migration of the CRD, as it is now, has come. */
    const phase = async () => {
      const { metadata, spec, status } = await crd();
      const { reason, message = "" } = findCondition(status?.conditions ?? [], "Migrated") ?? {};
      if (spec.versions.length === 1) return "Migrated";
      return new RegExp(`generation ${metadata.generation}\\b`).test(message) ? reason : "Waiting";
    };
    const clients = new Clients(admin, group, namespace, random);
    const { v1, v2 } = clients.kinds;
    const children = async () =>
      (await admin.list(ConfigMap, { namespace, metadataOnly: true })).items.filter(
        ({ metadata }) => metadata.ownerReferences,
      );

    await rollouts.apply("v1 only");
    await rollouts.replace();
    await admin.create(Namespace, { metadata: { name: namespace } });
    await clients.populate(count);
    await until(async () => (await children()).length === count, { timeout, interval: Math.max(250, count) });
    // No controller applies this child, so only migration can mend its reference.
    const { uid } = (await admin.get(v1, { namespace, name: "w0" }))!.metadata;
    const ownerReferences = [{ apiVersion: v1.apiVersion, kind: "Widget", name: "w0", uid }];
    await admin.create(ConfigMap, { metadata: { namespace, name: "made-once", ownerReferences } });

    await using _traffic = clients.start();
    for (const stage of path) {
      const began = performance.now();
      const served = (await rollouts.crdOf(stage)).spec.versions.filter((each) => each.served).map(({ name }) => name);
      await clients.use(clients.versions.filter((version) => served.includes(version)));
      // Without the stage before it, a new version works only once the rollout has ended.
      const sudden = rollouts.stage === "v1 only" && stage === "v2 served";
      await rollouts.apply(stage);
      if (sudden) await rollouts.replace();
      for (const kind of [v1, v2])
        if (served.includes(kind.version)) await until(() => admin.list(kind, { namespace: "default" }));
      await clients.use(served);
      if (!sudden) await rollouts.replace();
      expect(clients.failures, `the rollout of ${stage}`).toEqual([]);
      let killedWhile: string | undefined;
      if (long) {
        await until(async () => (await phase()) !== "Waiting", { timeout }).catch(rollouts.explain);
        const at = performance.now() + random.int(0, count * 10);
        await until(async () => (killedWhile = await phase()) === "Migrated" || performance.now() > at, { timeout });
        await rollouts.killLeader(async (kill) => {
          await clients.use([]);
          await kill();
          await clients.use(served);
        });
      }
      await until(async () => (await phase()) === "Migrated", { timeout, interval: 200 }).catch(rollouts.explain);
      await clients.keepGoing(10);
      expect(clients.failures, stage).toEqual([]);
      const seconds = Math.round((performance.now() - began) / 1000);
      if (long)
        console.info(`${stage}: ${seconds} s, killed while ${killedWhile}, ${clients.requests} requests so far`);
    }
    await clients.use([]);
    expect(clients.failures).toEqual([]);
    expect(await clients.differences()).toEqual([]);

    // The manager that made each object as v1 still has its fields, so it can change them unforced, and remove them.
    const key = { namespace, name: `w${count - 1}` };
    const applied = await admin.apply(
      v2,
      { metadata: key, spec: { image: "nginx:new" } },
      { fieldManager: "maker", force: false },
    );
    expect([applied.spec.image, applied.spec.comment]).toEqual(["nginx:new", undefined]);
    // Left alone, the garbage collector learns of the new versions within 30 s.
    if (!long) await plane.refreshGarbageCollector();
    await admin.delete(v2, { namespace, name: "w0" });
    await until(async () => !(await children()).some(({ metadata }) => ["w0", "made-once"].includes(metadata.name)), {
      timeout: 120_000,
      interval: 250,
    });
    expect(await children()).toHaveLength(count - 1);

    // The name of etcd's data folder has the port on which it tells its peers where clients reach it.
    const peerPort = /etcd-(\d+)/.exec((await readdir(dirname(plane.descriptor))).join())![1];
    const tls = { ca: plane.ca, ...plane.servingCertificate };
    const members = (await exchange(`https://127.0.0.1:${peerPort}/members`, tls)) as { clientURLs: string[] }[];
    const etcd = members[0]!.clientURLs[0];
    const stored = async (prefix: string) => {
      const range = { key: btoa(`${prefix}/`), range_end: btoa(`${prefix}0`) };
      const reply = await exchange(`${etcd}/v3/kv/range`, { method: "POST", ...tls }, range);
      return (reply as { kvs: { value: string }[] }).kvs.map(({ value }) => atob(value));
    };
    const values = [
      ...(await stored(`/registry/${group}/widgets`)),
      ...(await stored(`/registry/configmaps/${namespace}`)),
    ];
    expect(values.filter((value) => value.includes(v2.apiVersion))).toHaveLength(2 * (count - 1));
    expect(values.filter((value) => value.includes(v1.apiVersion))).toEqual([]);
    expect((await crd()).spec.conversion).toEqual({ strategy: "None" });
  },
);
