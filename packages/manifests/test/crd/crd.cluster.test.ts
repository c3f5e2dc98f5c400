import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { field } from "@keelson/api/field";
import { defineKind, parseSelector } from "@keelson/api";
import type { Kind } from "@keelson/api";
import { sharedControlPlane } from "@keelson/controlplane";
import { rounds, seeded, uniqueName, until } from "@keelson/controlplane/test/support";
import type { Random } from "@keelson/controlplane/test/support";
import { crdOf } from "../../src/crd/crd.ts";

const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const names = () => ({ group: `${uniqueName()}.keelson.dev`, version: "v1", kind: "Thing", scope: "Cluster" }) as const;

/** Installs a kind, and gives a function that creates an object of it as a dry run. */
async function install(kind: Kind) {
  const plane = await sharedControlPlane();
  const crd = crdOf(kind);
  await plane.request("POST", `${crds}?fieldValidation=Strict`, crd);
  onTestFinished(() => plane.request("DELETE", `${crds}/${crd.metadata.name}`));
  const path = `/apis/${kind.apiVersion}/${kind.plural}`;
  await until(() => plane.request("GET", path));
  const envelope = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name: "a" } };
  return (spec: unknown) => plane.request<any>("POST", `${path}?dryRun=All`, { ...envelope, spec });
}

/** A schema, and a source of values on both sides of its limits. */
type Case = readonly [z.ZodType, () => unknown];

function randomCase(random: Random, depth: number): Case {
  const of = (schema: z.ZodType, ...values: unknown[]): Case => [schema, () => random.pick(values)];
  const n = random.int(0, 3);
  const numbers = [-2, -1, 0, 0.25, 0.5, 1, 1.5, 2, 3, 4, "1"];
  const texts = ["", "a", "ab", "AB", "a b", "a\u00a0b", "a\n", "a\r", "ba", "é😀", "a.b", 1];
  if (depth === 0 || random.next() < 0.35) {
    return random.pick([
      of(
        z
          .string()
          .min(n)
          .max(n + 1),
        ...texts,
      ),
      of(z.string().regex(random.pick([/^a.$/u, /^\S+$/, /^AB$/i, /^(?!b)[\w\s]+$/, /\u00e9/, /^[^\S]|b$/])), ...texts),
      of(z.string().startsWith("a").endsWith("b").includes("."), ...texts),
      of(
        z
          .int()
          .gt(n / 2)
          .lt(4),
        ...numbers,
      ),
      of(z.int().multipleOf(2), ...numbers, 2 ** 53),
      of(
        z
          .number()
          .min(n / 2 - 0.5)
          .lt(n + 0.5),
        ...numbers,
      ),
      of(z.number().positive().max(n), ...numbers),
      of(z.boolean(), true, false, "true"),
      of(z.enum(["a", "ab"]).nullable(), null, null, ...texts),
      of(z.union([z.literal(1), z.literal(2)]), ...numbers),
      of(z.union([z.int().min(n), z.literal("a")]), ...numbers, "a", "ab"),
      of(z.union([z.string().max(1), z.string().regex(/b$/)]), ...texts),
      of(field.intOrString(), 1, "a", 1.5, true, 2 ** 31),
      of(field.quantity(), 1, "500m", "1.5Gi", "1K", "", 0.5),
      of(field.duration(), "1h30m", "0", "1d", "1", 1),
      of(z.iso.datetime(), "2024-02-29T00:00:00Z", "2023-02-29T00:00:00Z", "2024-01-01"),
      of(z.hostname(), "a.b", "-a", "", "a.".repeat(130)),
      of(z.url(), "https://example.com/a", "/a", "https://", "a"),
      of(z.email(), "a@example.com", "a@"),
      of(z.base64(), "YQ==", "YQ", ""),
      of(z.unknown(), null, 1, { a: [1] }),
    ]);
  }
  const [inner, value] = randomCase(random, depth - 1);
  const [other, otherValue] = randomCase(random, depth - 1);
  const often = (make: () => unknown) => (random.next() < 0.85 ? make() : undefined);
  const object = () => ({ type: random.pick(["x", "x", "y", "y", "z"]), a: often(value), b: often(otherValue) });
  const list = (make: () => unknown) => () => Array.from({ length: random.int(0, 2) }, make);
  const key = z.enum(["x", "y"]);
  return random.pick<Case>([
    [z.object({ a: inner, b: other.optional() }), object],
    [z.looseObject({ a: inner, type: key.default("x") }), object],
    [z.object({ a: inner }).and(z.object({ b: other })), object],
    [z.object({ a: inner }).nullable(), () => often(object) ?? null],
    [
      z
        .array(inner)
        .min(n % 2)
        .max(2),
      list(value),
    ],
    [field.listMap(z.object({ type: key, a: inner }), "type").max(2), list(object)],
    [field.listSet(key), list(() => object().type)],
    [z.record(z.string(), inner).meta({ maxProperties: 9 }), () => ({ k: value() })],
    [
      z.discriminatedUnion("type", [
        z.object({ type: z.literal("x"), a: inner }),
        z.object({ type: z.literal("y"), b: other }),
      ]),
      () => random.pick([{ type: "x", a: often(value) }, { type: "y", b: often(otherValue) }, { type: "z" }]),
    ],
  ]);
}

test("the server accepts the CRDs of random schemas, and agrees with zod on values", async () => {
  const random = seeded();
  const verdicts = new Set<boolean>();
  for (let round = 0; round < rounds(1, 12); round++) {
    const cases = Array.from({ length: 60 }, () => randomCase(random, 2));
    const shape = Object.fromEntries(cases.map(([schema], at) => [`f${at}`, schema.optional()]));
    const kind = defineKind({ ...names(), spec: z.object(shape) });
    const create = await install(kind);
    // All the values that zod accepts go in one object, and a sample of the others each in its own.
    for (let attempt = 0; attempt < 12; attempt++) {
      const spec = JSON.parse(JSON.stringify(Object.fromEntries(cases.map(([, value], at) => [`f${at}`, value()]))));
      const invalid = new Set(kind.check({ spec }).map(({ field }) => /^spec\.(f\d+)/.exec(field)![1]!));
      const valid = Object.fromEntries(Object.entries(spec).filter(([name]) => !invalid.has(name)));
      expect(kind.check(await create(valid))).toEqual([]);
      verdicts.add(Object.keys(valid).length > 0).add(invalid.size === 0);
      for (const name of [...invalid].filter(() => random.next() < 0.25)) {
        const code = await create({ [name]: spec[name] }).then(
          () => 201,
          (error) => error.status,
        );
        const schema = crdOf(kind).spec.versions[0]!.schema!.openAPIV3Schema!.properties!.spec!.properties![name];
        expect(code, JSON.stringify([spec[name], schema])).toBe(422);
      }
    }
  }
  expect(verdicts.size).toBe(2);
});

test("an embedded pod template keeps its labels and is validated", async () => {
  const create = await install(
    defineKind({ ...names(), spec: z.object({ template: field.embedded("PodTemplateSpec") }) }),
  );
  const container = {
    name: "a",
    resources: { limits: { cpu: "500m" } },
    readinessProbe: { tcpSocket: { port: "http" } },
  };
  const template = { metadata: { labels: { app: "a" } }, spec: { containers: [container] } };
  expect((await create({ template })).spec).toEqual({ template });
  await expect(create({ template: { spec: { containers: [{ name: 1 }] } } })).rejects.toThrow("containers[0].name");
});

test("the server accepts just the label selectors that can be used", async () => {
  const selector = field.labelSelector();
  const create = await install(
    defineKind({ ...names(), spec: z.object({ selector, more: z.array(selector).max(100).optional() }) }),
  );
  const keys = [
    "a",
    "a.b/c_D",
    "",
    "a b",
    "A/b",
    "/a",
    "a/b/c",
    "a".repeat(63),
    "a".repeat(64),
    `${"a".repeat(253)}/b`,
    `${"a".repeat(254)}/b`,
  ];
  const selectors: object[] = [
    {},
    ...keys.flatMap((key) => [{ matchLabels: { [key]: "a" } }, { matchExpressions: [{ key, operator: "Exists" }] }]),
    ...["", "a-b", "-a", "a".repeat(64)].map((a) => ({ matchLabels: { a } })),
    ...["In", "NotIn", "Exists", "DoesNotExist", "in"].flatMap((operator) =>
      [undefined, [], ["a"], ["a b"]].map((values) => ({ matchExpressions: [{ key: "a", operator, values }] })),
    ),
  ];
  const passes = (attempt: () => unknown) =>
    Promise.resolve()
      .then(attempt)
      .then(
        () => true,
        () => false,
      );
  for (const each of selectors) {
    expect(await passes(() => create({ selector: each })), JSON.stringify(each)).toBe(
      await passes(() => parseSelector(each)),
    );
  }
});

test("versions, scale, columns and CEL rules reach the server", async () => {
  const Thing = defineKind({
    ...names(),
    shortNames: [uniqueName()],
    spec: z.object({ replicas: field.rule(z.int().default(1), { rule: "self != 13", message: "unlucky" }) }),
    status: z.object({ replicas: z.int().optional() }),
    scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" },
    columns: [{ name: "Replicas", type: "integer", jsonPath: ".spec.replicas" }],
    versions: { v1alpha1: { kstatus: false, deprecated: "use v1", fields: { job: field.resource().optional() } } },
  });
  const create = await install(Thing);
  expect(await create({})).toMatchObject({ spec: { replicas: 1 }, status: { observedGeneration: -1 } });
  await expect(create({ replicas: 13 })).rejects.toThrow("unlucky");
});

test.each([
  [[], true, ["Ready", "Reason", "Age"]],
  [["Size"], true, ["Ready", "Reason", "Size", "Age"]],
  [["AGE", "Size", "Ready"], true, ["Reason", "AGE", "Size", "Ready"]],
  [["Size"], false, ["Size", "Age"]],
  [[], false, undefined],
])("the columns %j add to the usual ones", (own, kstatus, printed) => {
  const columns = own.map((name) => ({ name, type: "string" as const, jsonPath: ".metadata.name" }));
  const [version] = crdOf(defineKind({ ...names(), kstatus, columns })).spec.versions;
  expect(version!.additionalPrinterColumns?.map(({ name }) => name)).toEqual(printed);
});

test.each([
  [z.date(), "is a date"],
  [z.tuple([z.string()]), "is a tuple"],
  [z.string().refine(() => true), "has a refinement"],
  [z.string().regex(/a(?=b)/), "has a pattern with a lookahead"],
  [z.string().trim(), "rewrites its value"],
  [z.string().transform(Number), "is a transform"],
  [z.union([z.string(), z.boolean()]), "is a union of boolean and string"],
  [z.int().min(2).default(1), "has a default that its own schema refuses"],
  [z.record(z.string().min(2), z.string()), "limits its keys"],
])("what no CRD can express is an error that names the field: %#", (schema, message) => {
  const kind = defineKind({ ...names(), spec: z.object({ list: z.array(z.object({ a: schema })) }) });
  expect(() => crdOf(kind)).toThrow(`Thing v1: spec.list[*].a ${message}`);
});

test("recursion is refused, and refinements are left out only where they are enforced", () => {
  const tree: z.ZodType = z.lazy(() => z.object({ next: tree.optional() }));
  expect(() => crdOf(defineKind({ ...names(), spec: tree }))).toThrow("spec.next contains itself");
  const refined = z.object({}).refine(() => true);
  const options = { enforcedVersions: ["v1"] };
  expect(crdOf(defineKind({ ...names(), spec: refined }), options).spec.versions).toHaveLength(1);
  expect(() => crdOf(defineKind({ ...names(), status: refined }), options)).toThrow("status has a refinement");
});
