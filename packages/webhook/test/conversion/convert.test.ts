import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { z } from "zod";
import { copy, defineKind } from "@keelson/api";
import { field } from "@keelson/api/field";
import { convert } from "../../src/conversion/convert.ts";
import { Converter } from "../../src/conversion/converter.ts";
import { parseBody } from "../../src/json/parse.ts";
import { stringify } from "../../src/json/stringify.ts";

type Func = (spec: any) => unknown;
const same: Func = (spec) => spec;

/** A kind with two versions, and the ways up to v2 and down to v1. */
function between(v1: z.ZodType, v2: z.ZodType, toV2 = same, toV1 = same) {
  const Thing = defineKind({ group: "a.test", version: "v2", kind: "Thing", spec: v2, versions: { v1: { spec: v1 } } });
  const converter = new Converter();
  converter.add(Thing, {
    kind: Thing.versions.v1,
    toHub: ({ spec }) => ({ spec: toV2(spec) }),
    fromHub: ({ spec }) => ({ spec: toV1(spec) }),
  });
  const to = (version: string) => (object: any, exact?: Map<number, string>) =>
    JSON.parse(JSON.stringify(convert(converter, object, `a.test/${version}`, exact)));
  const [up, down] = [to("v2"), to("v1")];
  /** The v2 spec after a client has edited it as v1. */
  const edited = (spec: unknown, edit: (spec: any) => unknown) => {
    const old = down(thing("v2", spec));
    edit(old.spec);
    return up(old).spec;
  };
  return { converter, up, down, edited };
}
const thing = (version: string, spec: unknown) => ({
  apiVersion: `a.test/${version}`,
  kind: "Thing",
  metadata: { name: "a" },
  spec,
});
const text = z.string().optional();

test("a field that one version lacks survives, and leaves no trace in its own", () => {
  const { up, down, edited } = between(z.object({ a: text, old: text }), z.object({ a: text, b: text }));
  const [v1, v2] = [thing("v1", { a: "1", old: "x" }), thing("v2", { a: "1", b: "2" })];
  expect([down(v2).spec, up(v1).spec]).toEqual([{ a: "1" }, { a: "1" }]);
  expect([up(down(v2)), down(up(v1))]).toEqual([v2, v1]);
  expect(edited(v2.spec, (spec) => Object.assign(spec, { a: "3", old: "y" }))).toEqual({ a: "3", b: "2" });
  expect(down(thing("v2", { a: "1" })).metadata).toEqual({ name: "a" });
});

test("an edit wins over what was saved for the same field", () => {
  const { edited } = between(
    z.object({ image: text, size: z.int().optional() }),
    z.object({ images: z.array(z.string()).optional(), size: z.int().optional() }),
    ({ image, size }) => ({ images: image && [image], size }),
    ({ images, size }) => ({ image: images?.[0], size }),
  );
  const spec = { images: ["a", "b"] };
  expect(edited(spec, (old) => (old.size = 1))).toEqual({ images: ["a", "b"], size: 1 });
  expect(edited(spec, (old) => (old.image = "c"))).toEqual({ images: ["c"] });
  expect(edited(spec, (old) => delete old.image)).toEqual({});
});

test("an edit wins over a saved field that would hide it, and over the saved members of what it removed", () => {
  const { edited } = between(
    z.object({ git: text, tls: z.object({ secret: text }).optional() }),
    z.object({ type: text, git: text, oci: text, tls: z.object({ secret: text, mode: text }).optional() }),
    ({ git, tls }) => ({ type: "git", git, tls }),
    ({ type, git, tls }) => ({ git: type === "git" ? git : undefined, tls }),
  );
  const spec = { type: "oci", oci: "x", tls: { secret: "s", mode: "strict" } };
  expect(edited(spec, () => {})).toEqual(spec);
  expect(edited(spec, (old) => (old.git = "g"))).toMatchObject({ type: "git", git: "g", tls: spec.tls });
  expect(edited(spec, (old) => delete old.tls)).toEqual({ type: "oci", oci: "x" });
});

test.each([
  ["a list map", (item: any) => field.listMap(item, "port"), "port"],
  ["a list of named items", (item: any) => z.array(item), "name"],
  ["a plain list", (item: any) => z.array(item), "port"],
])("in %s, what is saved follows its item", (_title, list, key) => {
  const item = { [key]: z.string(), note: text };
  const { edited } = between(
    z.object({ all: list(z.object(item)) }),
    z.object({ all: list(z.object({ ...item, extra: text })) }),
  );
  const [a, b, c] = [{ [key]: "a", extra: "1" }, { [key]: "b", extra: "2" }, { [key]: "c" }];
  const after = (edit: (all: any[]) => unknown) => edited({ all: [a, b] }, ({ all }) => edit(all)).all;
  expect(after((all) => all.reverse())).toEqual([b, a]);
  expect(after((all) => all.unshift(c))).toEqual([c, a, b]);
  expect(after((all) => all.push(c) && all.shift())).toEqual([b, c]);
  expect(after((all) => (all[1].note = "n"))).toEqual([a, { ...b, note: "n" }]);
});

test("items that a version cannot show, and an order that it cannot keep, come back", () => {
  const { edited } = between(
    z.object({ env: z.record(z.string(), z.string()) }),
    z.object({ env: field.listMap(z.object({ name: z.string(), value: text, from: text }), "name") }),
    ({ env }) => ({ env: Object.entries(env).map(([name, value]) => ({ name, value })) }),
    ({ env }) => ({ env: Object.fromEntries(env.map(({ name, value }: any) => [name, value])) }),
  );
  const env = [
    { name: "z", value: "1" },
    { name: "m", from: "secret" },
    { name: "a", value: "2" },
  ];
  expect(edited({ env }, (old) => (old.env.a = "3")).env).toEqual([env[0], env[1], { name: "a", value: "3" }]);
  expect(edited({ env }, (old) => (old.env.m = "4")).env).toContainEqual({ name: "m", value: "4" });
});

test("a whole object gets the target's defaults", () => {
  const { up } = between(z.object({ a: text }), z.object({ a: text, tier: z.string().default("basic") }));
  expect(up(thing("v1", {})).spec).toEqual({ tier: "basic" });
});

test("a partial object gives the fields that its own lead to, and no others", () => {
  const { up } = between(
    z.object({
      image: z.object({ repo: z.string(), tag: z.string() }),
      url: z.url(),
      hosts: z.array(z.string()).default([]),
      mode: z.enum(["a", "b", "c"]),
      ofC: text,
      size: z.int().default(1),
    }),
    z.looseObject({}),
    ({ image, url, hosts, mode, ofC, size }) => ({
      image: `${image.repo}:${image.tag}`,
      host: new URL(url).href,
      hosts: hosts.map((host: string) => host.toUpperCase()),
      c: mode === "c" ? ofC : undefined,
      bytes: size * 1024,
    }),
  );
  const keys = (spec: unknown) => Object.keys(up({ apiVersion: "a.test/v1", kind: "Thing", spec }).spec ?? {});
  expect([keys(undefined), keys(null), keys({ image: null })]).toEqual([[], [], []]);
  expect(keys({ size: 1 })).toEqual(["bytes"]);
  expect(keys({ image: { repo: "1" } })).toEqual(["image"]);
  expect(keys({ hosts: ["a"], ofC: "x" })).toEqual(["c", "hosts"]);
});

test("a damaged or forged annotation is ignored", () => {
  const { up, down } = between(z.object({ a: text }), z.object({ a: text, b: z.int().optional() }));
  const old = down(thing("v2", { a: "1", b: 2 }));
  const key = "v2.conversion.keelson.dev/saved";
  const forged = [
    '{"fields":{"spec":{"fields":{"b":{"value":"text"}}}}}',
    '{"fields":{"kind":{"value":"Pod"},"metadata":{"value":1}}}',
  ];
  for (const saved of ["", "{", "null", "AAAA", '{"items":7}', '{"fields":{"spec":null}}', ...forged]) {
    const object = copy(old);
    object.metadata.annotations[key] = saved;
    expect(up(object), saved).toEqual(thing("v2", { a: "1" }));
  }
});

test("thousands of lost fields fit, and more than annotations hold are refused", () => {
  const { up, down } = between(z.object({}), z.object({ data: z.record(z.string(), z.string()) }));
  const many = thing("v2", {
    data: Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`key-${at}`, "value"])),
  });
  expect(up(down(many))).toEqual(many);
  expect(() => down(thing("v2", { data: { a: randomBytes(300_000).toString("base64") } }))).toThrow("256 KiB");
});

test("a saved integer beyond 2^53 keeps its digits", () => {
  const { converter } = between(z.object({}), z.object({ id: z.number() }));
  const through = (json: string, version: string) => {
    const { value, exact: found } = parseBody(Buffer.from(json));
    const exact = new Map(found);
    return stringify(convert(converter, value as any, `a.test/${version}`, exact), exact);
  };
  const json = JSON.stringify(thing("v2", { id: 1 })).replace(":1}", ":9007199254740993}");
  expect(through(through(json, "v1"), "v2")).toContain('"id":9007199254740993');
});

test("a manager's fields are carried to where the conversion puts them", async () => {
  const ports = field.listMap(z.object({ name: z.string(), port: z.int(), note: text }), "name");
  const pod = field.embedded("PodSpec");
  const { converter, up } = between(
    z.object({ picture: z.string(), size: z.int().default(1), ports, pod, old: text }),
    z.object({ image: z.string(), scale: z.object({ replicas: z.int() }), net: z.object({ ports }), template: pod }),
    ({ picture, size, ports, pod }) => ({ image: picture, scale: { replicas: size }, net: { ports }, template: pod }),
    ({ image, scale, net, template }) => ({ picture: image, size: scale.replicas, ports: net.ports, pod: template }),
  );
  const items = [
    { name: "a", port: 1, note: "n" },
    { name: "b", port: 2 },
  ];
  const object = up(
    thing("v1", { picture: "p", size: 2, ports: items, pod: { containers: [{ name: "c" }] }, old: "o" }),
  );
  const carry = (spec: object) =>
    converter.declare("/")[0]!.convertFields!(object, { "f:spec": spec as {} }, "a.test/v1");
  const made = { 'k:{"name":"b"}': { ".": {}, "f:name": {}, "f:port": {} } };
  const touched = { 'k:{"name":"a"}': { "f:note": {} } };
  const containers = { "f:containers": { 'k:{"name":"c"}': { ".": {}, "f:name": {} } } };
  expect(await carry({ "f:picture": {}, "f:ports": made, "f:pod": containers })).toEqual({
    fields: { "f:spec": { "f:image": {}, "f:net": { "f:ports": made }, "f:template": containers } },
    complete: true,
  });
  expect(await carry({ "f:size": {}, "f:ports": touched, "f:old": {} })).toEqual({
    fields: { "f:spec": { "f:scale": { "f:replicas": {} }, "f:net": { "f:ports": touched } } },
    complete: false,
  });
});

test("a field that is absent stays so, though the other version has a default for it", () => {
  const { up, down } = between(z.object({ size: z.int().optional() }), z.object({ size: z.int().default(1) }));
  const stored = up(thing("v1", {}));
  expect([stored.spec, down(stored).spec]).toEqual([{ size: 1 }, {}]);
  expect(down({ ...stored, spec: { size: 2 } }).spec).toEqual({ size: 2 });
});
