// Server-side apply through a conversion, which the server also calls for objects that it is pruning.
import { afterAll, beforeAll, expect, test } from "vitest";
import { controller, defineKind, defineOperator, z } from "keelson";
import { ConfigMap, CustomResourceDefinition } from "keelson/kinds";
import { crdOf, install } from "keelson/manifests";
import { startOperator } from "keelson/testing";
import type { Harness } from "keelson/testing";
import { uniqueName } from "../../packages/controlplane/test/support.ts";
import { release, widgets } from "../fixtures/widgets/releases.ts";

const image = { repo: "nginx", tag: "1" };

for (const stage of ["v2 served", "v2 stored"] as const) {
  const group = `${uniqueName("widgets")}.test`;
  const { v1, v2 } = widgets(group);
  let t: Harness;
  beforeAll(async () => void (t = await startOperator(release(group, stage))));
  afterAll(() => t.stop());
  const apply = async (
    kind: typeof v1 | typeof v2,
    fieldManager: string,
    name: string,
    spec: any,
    labels?: Record<string, string>,
  ) => {
    await t.client.apply(kind, { metadata: { ...t.key(name), labels }, spec }, { fieldManager, force: false });
    return (await t.get(kind, name)).spec;
  };

  test(`${stage}: one manager applies in one version, then in the other`, async () => {
    await apply(v1, "a", "one", { image, note: "n", size: 3 }, { team: "a" });
    expect(await apply(v2, "a", "one", { image: "nginx:2", tier: "gold" }, { team: "a" })).toEqual({
      image: "nginx:2",
      tier: "gold",
      replicas: 1,
      zone: "any",
    });
    expect(await apply(v1, "a", "one", { image, size: 2 })).toEqual({ image, size: 2 });
    expect((await t.get(v2, "one")).spec.tier).toBeUndefined();
  });

  test(`${stage}: managers in both versions keep their own fields, and remove those that they drop`, async () => {
    const web = { name: "web", port: 80 };
    await apply(v1, "old", "two", { image, size: 3, legacy: "l", ports: [web] }, { team: "a" });
    await apply(v2, "new", "two", {
      tier: "gold",
      zone: "east",
      comment: "c",
      ports: [{ name: "web", protocol: "TCP" }],
    });
    expect(await apply(v1, "old", "two", { image, legacy: "m", ports: [web] })).toEqual({
      image,
      size: 1,
      note: "c",
      legacy: "m",
      ports: [web],
    });
    const rest = { image: "nginx:1", replicas: 1 };
    expect((await t.get(v2, "two")).spec).toEqual({
      ...rest,
      tier: "gold",
      zone: "east",
      comment: "c",
      ports: [{ ...web, protocol: "TCP" }],
    });
    expect(await apply(v2, "new", "two", { zone: "east" })).toEqual({ ...rest, zone: "east", ports: [web] });
    expect(await apply(v2, "new", "two", { tier: "tin" })).toEqual({ ...rest, zone: "any", tier: "tin", ports: [web] });
    expect(await apply(v1, "old", "two", { image })).toEqual({ image, size: 1 });
    expect((await t.get(v2, "two")).spec).toEqual({ ...rest, zone: "any", tier: "tin" });
  });

  test(`${stage}: a field that only v2 has survives an update as v1`, async () => {
    await t.create(v2, { metadata: { name: "three" }, spec: { image: "nginx:1", tier: "gold" } });
    await t.settled();
    const old = await t.get(v1, "three");
    await t.client.update(v1, { ...old, spec: { ...old.spec, size: 5 } });
    expect((await t.get(v2, "three")).spec).toEqual({ image: "nginx:1", replicas: 5, tier: "gold", zone: "any" });
  });
}

test("a child that was applied in a version which its CRD has dropped is updated", async () => {
  const names = { group: `${uniqueName("parts")}.test`, kind: "Part" };
  const spec = z.object({ value: z.string(), extra: z.string().optional() });
  const Both = defineKind({ ...names, version: "v2", spec, versions: { v1: { spec } } });
  const Part = defineKind({ ...names, version: "v2", spec });
  const operatorFor = (kind: typeof Part, extra?: string) =>
    defineOperator({
      name: "parts",
      setup: (manager) =>
        manager.add(
          controller("parts")
            .for(ConfigMap)
            .owns(kind)
            .reconcile(async ({ metadata: { name }, data }, ctx) => {
              if (data?.value) await ctx.apply(kind, { metadata: { name }, spec: { value: data.value, extra } });
            }),
        ),
    });
  await using t = await startOperator(operatorFor(Both.versions.v1 as unknown as typeof Part, "x"), {
    args: ["--leader-elect"],
    install: [Both],
  });
  await t.create(ConfigMap, { metadata: { name: "a" }, data: { value: "1" } });
  await t.settled();
  await install(t.client, [crdOf(Part)]);
  await t.eventually(
    async () =>
      !(await t.client
        .discover({ apiVersion: `${names.group}/v1`, kind: "Part" })
        .then((kind) => kind && t.exists(kind, "a"))
        .catch(() => false)),
  );
  expect((await t.get(CustomResourceDefinition, { name: `parts.${names.group}` })).spec.versions).toHaveLength(1);
  await t.upgrade(operatorFor(Part));
  await t.eventually(async () => expect((await t.get(Part, "a")).spec).toEqual({ value: "1" }));
});
