// Random desired states and outside edits of one Deployment, checked against what the server makes of a real apply.
import { expect, test } from "vitest";
import { copy, ownerReference } from "@keelson/api";
import { Deployment } from "@keelson/api/kinds";
import { retryOnConflict } from "@keelson/client";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import type { Random } from "@keelson/controlplane/test/support";
import { controller } from "../../src/index.ts";
import { rig, Widget } from "../rig.ts";

const handlers = [{ httpGet: { port: 80 } }, { tcpSocket: { port: 80 } }, { exec: { command: ["true"] } }];
const sources = [{ emptyDir: {} }, { configMap: { name: "c" } }, { secret: { secretName: "s" } }];
const values = [{ value: "1" }, { value: "2" }, { valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }];

function generate(random: Random): any {
  const some = <T>(items: T[]) =>
    items
      .flatMap((item) => (random.next() < 0.6 ? [{ item, at: random.next() }] : []))
      .sort((a, b) => a.at - b.at)
      .map(({ item }) => item);
  const maybe = <T>(...choices: T[]) => random.pick([...choices, undefined]);
  const map = (keys: string[]) => Object.fromEntries(some(keys).map((key) => [key, random.pick(["1", "2"])]));
  const container = {
    name: "main",
    image: "main",
    args: maybe([], ["a"], ["b", "a"]),
    env: some(["A", "B", "C", "A"]).map((name) => ({ name, ...random.pick(values) })),
    ports: some([{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }, { containerPort: 80, name: "http" }]),
    livenessProbe: maybe(...handlers),
  };
  return {
    metadata: { name: "child", labels: map(["one", "two"]) },
    spec: {
      paused: true,
      replicas: maybe(2, 3),
      selector: { matchLabels: { app: "web" } },
      strategy: maybe<object>({ type: "Recreate" }, { type: "RollingUpdate", rollingUpdate: { maxSurge: 2 } }),
      template: {
        metadata: { labels: { app: "web" }, annotations: map(["one", "two"]) },
        spec: {
          nodeSelector: maybe({ disk: "ssd" }, { disk: "hdd", zone: "a" }),
          initContainers: some(["first", "second", "third"]).map((name) => ({ name, image: name })),
          containers: [container],
          volumes: some(["data", "cache"]).map((name) => ({ name, ...random.pick(sources) })),
        },
      },
    },
  };
}

/** The same, as the container would see it: the last variable of a name wins. */
function merged(desired: any) {
  const result = JSON.parse(JSON.stringify(desired));
  const [container] = result.spec.template.spec.containers;
  container.env = container.env.filter(
    (each: any, at: number) => at === container.env.findLastIndex(({ name }: any) => name === each.name),
  );
  return result;
}

test("a child ends with what the reconcile named, others' fields stay, and at rest nothing is written", async () => {
  const random = seeded();
  const t = await rig();
  const { namespace, admin } = t;
  for (let life = 0; life < rounds(2, 20); life++) {
    const history: string[] = [];
    const key = { namespace, name: `child-${life}` };
    const next = () => {
      const { metadata, spec } = generate(random);
      return { metadata: { ...metadata, ...key }, spec };
    };
    let desired = next();
    let names = { operator: "op", controller: "web" };
    const start = () =>
      t.start(
        controller(names.controller)
          .for(Widget, { names: [key.name] })
          .owns(Deployment)
          .reports("Ready")
          .reconcile(async (_widget, ctx) => {
            await ctx.apply(Deployment, desired);
          }),
        { name: names.operator },
      );
    const poke = () => t.edit(Widget, key.name, { metadata: { annotations: { poke: `${random.next()}` } } });
    const read = async () => copy((await admin.get(Deployment, key))!) as any;
    const update = (edit: (pod: any) => void) =>
      retryOnConflict(async () => {
        const whole = await read();
        edit(whole.spec.template.spec);
        await admin.update(Deployment, whole, { fieldManager: "editor" });
      });
    const main = (pod: any) => pod.containers.find(({ name }: any) => name === "main");

    const owner = await t.widget(key.name);
    const theirs = { env: [] as string[], containers: [] as string[], labels: [] as string[] };
    if (life % 2 === 0) {
      history.push("a predecessor that used update");
      const first = merged(desired);
      first.metadata.ownerReferences = [ownerReference(owner, { controller: true })];
      first.metadata.labels.legacy = "x";
      theirs.labels.push("legacy");
      await admin.create(Deployment, first, { fieldManager: "manager" });
    }
    let replicas = 1;
    /** Fields that an editor took, and that stay until the reconcile names others in their place. */
    let probeIsTheirs = false;

    const edits: Record<string, () => Promise<unknown>> = {
      "swap containers": () => update((pod) => pod.initContainers?.reverse()),
      "swap variables": () => update((pod) => main(pod).env?.reverse()),
      "repeat a variable": () =>
        update((pod) =>
          main(pod).env?.push(
            ...merged(desired)
              .spec.template.spec.containers[0].env.slice(0, 1)
              .map(({ name }: any) => ({ name, value: "again" })),
          ),
        ),
      "remove an item": () => update((pod) => pod.initContainers?.pop()),
      "change values": () =>
        update((pod) => {
          main(pod).image = "edited";
          if (desired.spec.template.spec.containers[0].args) (main(pod).args ??= []).push("extra");
          if (pod.nodeSelector) pod.nodeSelector.extra = "x";
        }),
      "choose another volume source": () =>
        update((pod) => (pod.volumes &&= pod.volumes.map(({ name }: any) => ({ name, hostPath: { path: "/x" } })))),
      "choose another probe": () =>
        update((pod) => {
          main(pod).livenessProbe = { grpc: { port: 81 } };
          probeIsTheirs = true;
        }),
      async "add by update"() {
        const name = `THEIRS_${theirs.env.length}`;
        theirs.env.push(name);
        await update((pod) => (main(pod).env = [{ name, value: "x" }, ...(main(pod).env ?? [])]));
      },
      async "add by apply"() {
        const name = `sidecar-${theirs.containers.length}`;
        theirs.containers.push(name);
        theirs.labels.push(name);
        const sidecar = {
          metadata: { ...key, labels: { [name]: "x" } },
          spec: { template: { spec: { containers: [{ name, image: name }] } } },
        };
        await admin.apply(Deployment, sidecar as never, { fieldManager: name });
      },
      async scale() {
        replicas = random.int(4, 9);
        await admin.subresource(Deployment, key, "scale", {
          patch: { merge: { spec: { replicas } } },
          fieldManager: "autoscaler",
        });
      },
    };

    await start();
    for (let round = 0; round < rounds(6, 12); round++) {
      await t.settled();
      replicas = desired.spec.replicas ?? replicas;
      const explain = `after ${history.join(", ")}, with ${JSON.stringify(desired)}`;
      expect(await t.condition(key.name), explain).toMatchObject({ message: "", status: "True" });
      const [live, wanted] = [await read(), merged(desired)];
      const applied = await admin.apply(Deployment, wanted, { dryRun: true, fieldManager: "witness" });
      expect(live.spec, explain).toEqual(applied.spec);

      const [pod, named] = [live.spec.template.spec, wanted.spec.template.spec];
      const namesOf = (items: any[] = []) => items.map(({ name }): string => name).sort();
      probeIsTheirs &&= !main(named).livenessProbe;
      expect(
        {
          replicas: live.spec.replicas,
          labels: Object.keys(live.metadata.labels)
            .filter((label) => !label.startsWith("keelson.dev/"))
            .sort(),
          annotations: live.spec.template.metadata.annotations ?? {},
          strategy: live.spec.strategy.type,
          nodeSelector: pod.nodeSelector,
          initContainers: (pod.initContainers ?? []).map(({ name }: any) => name),
          containers: namesOf(pod.containers),
          volumes: namesOf(pod.volumes),
          args: main(pod).args ?? [],
          env: namesOf(main(pod).env),
          ports: main(pod).ports?.length ?? 0,
          probe: main(pod).livenessProbe !== undefined,
        },
        explain,
      ).toEqual({
        replicas,
        labels: [...Object.keys(wanted.metadata.labels), ...theirs.labels].sort(),
        annotations: wanted.spec.template.metadata.annotations,
        strategy: wanted.spec.strategy?.type ?? "RollingUpdate",
        nodeSelector: named.nodeSelector,
        initContainers: named.initContainers.map(({ name }: any) => name),
        containers: ["main", ...theirs.containers].sort(),
        volumes: namesOf(named.volumes),
        args: main(named).args ?? [],
        env: [...namesOf(main(named).env), ...theirs.env].sort(),
        ports: main(named).ports.length,
        probe: probeIsTheirs || main(named).livenessProbe !== undefined,
      });

      await t.stop();
      await t.writes();
      await start();
      await poke();
      expect(await t.writes(), explain).toEqual([]);

      const choice = random.pick(["edit", "edit", "desire", "desire", "desire", "rename"]);
      if (choice === "edit") {
        const down = random.next() < 0.5;
        if (down) await t.stop();
        history.push(random.pick(Object.keys(edits)));
        await edits[history.at(-1)!]!();
        if (down) await start();
      } else if (choice === "desire") {
        history.push(`desire other than ${JSON.stringify(desired)}`);
        desired = next();
        await poke();
      } else {
        await t.stop();
        names = { ...names, [random.pick(["operator", "controller"])]: `name-${round}` };
        history.push(`rename to ${names.operator}/${names.controller}`);
        if (random.next() < 0.5) desired = next();
        await start();
      }
    }
    await t.stop();
  }
});
