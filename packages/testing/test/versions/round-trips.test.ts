import { expect, test } from "vitest";
import { z } from "zod";
import { defineKind, parseDuration } from "@keelson/api";
import { field } from "@keelson/api/field";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { certificates, webhookServer } from "@keelson/webhook";
import { checkRoundTrips } from "../../src/index.ts";

type Func = (spec: any) => any;
const same: Func = (spec) => spec;
const text = z.string().optional();

function check(v1: z.ZodType, v2: z.ZodType, up = same, down = same) {
  const Thing = defineKind({ group: "a.test", version: "v2", kind: "Thing", spec: v2, versions: { v1: { spec: v1 } } });
  const hooks = webhookServer({ certs: certificates() }).convert(Thing, Thing.versions.v1, {
    toHub: ({ spec }) => ({ spec: up(spec) }),
    fromHub: ({ spec }) => ({ spec: down(spec) }),
  });
  return () => checkRoundTrips(hooks, Thing, { runs: 30, seed: 1 });
}

test("objects of every sort of schema survive lossy conversions between three versions", () => {
  const shared = {
    name: z
      .string()
      .min(3)
      .max(12)
      .regex(/^[a-z][a-z0-9-]*$/),
    size: field.quantity().default("1Gi"),
    ratio: z.number().gt(0).lt(1).nullable().optional(),
    even: z
      .int()
      .refine((number) => number % 2 === 0)
      .optional(),
    at: z.iso.datetime().optional(),
    url: z.url().optional(),
    hosts: field.listSet(z.string()).optional(),
    source: z.discriminatedUnion("type", [
      z.object({ type: z.literal("git"), repo: z.string() }),
      z.object({ type: z.literal("oci"), ref: z.string() }),
    ]),
    resources: field.embedded("ResourceRequirements").optional(),
    selector: field.labelSelector(),
  };
  const port = { name: z.string(), port: z.int32().min(1).max(65_535) };
  const Thing = defineKind({
    group: "a.test",
    version: "v2",
    kind: "Thing",
    spec: z.object({
      ...shared,
      seconds: z.int32().min(0).max(9999),
      ports: field.listMap(z.object({ ...port, protocol: z.enum(["TCP", "UDP"]).default("TCP") }), "name").optional(),
      steps: z.array(z.object({ run: z.string(), retries: z.int().optional() })).optional(),
      tls: z.object({ mode: text, names: z.record(z.string(), z.string()).optional() }).optional(),
    }),
    status: z.object({ url: text, ready: z.int().optional() }),
    versions: {
      v1: {
        spec: z.object({
          ...shared,
          every: field.duration(),
          ports: field.listMap(z.object(port), "name").optional(),
          old: text,
        }),
        status: z.object({ url: text }),
      },
      v3: {
        spec: z.object({ ...shared, steps: z.array(z.object({ run: z.string(), shell: text })).optional() }),
        kstatus: false,
      },
    },
  });
  const hooks = webhookServer({ certs: certificates() })
    .convert(Thing, Thing.versions.v1, {
      toHub: ({ spec }) => ({
        spec: { ...spec, seconds: Math.min(9999, Math.floor(parseDuration(spec.every) / 1000)) },
      }),
      fromHub: ({ spec }) => ({ spec: { ...spec, every: `${spec.seconds}s` } }),
    })
    .convert(Thing, Thing.versions.v3, {
      toHub: ({ spec }) => ({ spec: { ...spec, seconds: 60 } }),
      fromHub: ({ spec }) => ({ spec }),
    });
  expect(() => checkRoundTrips(hooks, Thing, { runs: rounds(12, 500), seed: seeded().seed })).not.toThrow();
});

test("it names the mistakes that an annotation would hide", () => {
  const [a, b] = [z.object({ a: text }), z.object({ b: text })];
  expect(
    check(
      a,
      a,
      () => ({}),
      () => ({}),
    ),
  ).toThrow("spec.a is in both versions, but the conversion leaves it out");
  expect(
    check(
      a,
      b,
      (spec) => ({ b: spec.a }),
      () => ({}),
    ),
  ).toThrow("spec.b of v2 is set, but the conversion back");
  expect(check(a, z.object({ a: z.string() }))).toThrow(
    /from v1 to v2: the result is not valid in v2: spec.a.*\n.*\n.*seed: 1/,
  );
  expect(
    check(
      a,
      b,
      (spec) => ({ b: spec.a.trim() }),
      (spec) => ({ a: spec.b }),
    ),
  ).toThrow("Cannot read properties of undefined");
  expect(
    check(
      a,
      b,
      (spec) => ({ b: spec.a }),
      (spec) => ({ a: spec.b }),
    ),
  ).not.toThrow();
});

test("a refinement that no generated value meets takes an example", () => {
  const odd = z.string().refine((value) => value.startsWith("arn:"));
  expect(check(z.object({ odd }), z.object({ odd }))).toThrow(".meta({ example })");
  const spec = z.object({ odd: odd.meta({ example: "arn:1" }) });
  expect(check(spec, spec)).not.toThrow();
});

test("a field that an apply could not remove is refused, and either remedy is accepted", () => {
  const [optional, filled] = [z.object({ size: z.int().optional() }), z.object({ size: z.int().default(1) })];
  const kept = "is optional in v1, but what it becomes in v2 is always present";
  expect(check(optional, filled)).toThrow(`spec.size ${kept}`);
  const required = z.object({ replicas: z.int() });
  const [up, down]: Func[] = [({ size = 1 }) => ({ replicas: size }), ({ replicas }) => ({ size: replicas })];
  expect(check(optional, required, up, down)).toThrow(`spec.size ${kept}`);
  const listOf = (item: typeof optional | typeof filled) =>
    z.object({ pools: field.listMap(z.object({ ...item.shape, name: z.string() }), "name") });
  expect(check(listOf(optional), listOf(filled))).toThrow(/spec.pools\[\d\].size is optional in v1/);

  expect(check(filled, required, up, down)).not.toThrow();
  expect(check(optional, optional)).not.toThrow();
  // A list that is replaced whole has no field to drop.
  expect(check(z.object({ all: z.array(optional) }), z.object({ all: z.array(filled) }))).not.toThrow();
});
