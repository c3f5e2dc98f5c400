import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { field } from "../../src/field.ts";
import { defineKind, matchesSelector } from "../../src/index.ts";
import type { Draft, Frozen, InputOf, Kind, ObjectOf } from "../../src/index.ts";
import type {
  Container,
  EnvVar,
  HorizontalPodAutoscaler,
  LimitRange,
  Pod,
  PersistentVolumeClaim,
  ResourceQuota,
} from "../../src/kinds.ts";

const Loose = defineKind({
  group: "types.keelson.dev",
  version: "v1",
  kind: "Loose",
  spec: z.looseObject({ inner: z.looseObject({ size: z.int() }), labels: z.record(z.string(), z.string()) }),
});

test("a kind inside frozen settings is still a kind", () => {
  expectTypeOf<Frozen<{ kinds: Kind[] }>["kinds"]>().toExtend<readonly Kind[]>();
});

test("a draft may lack the named fields of a loose object, while a record's values stay whole", () => {
  const draft: Draft<ObjectOf<typeof Loose>> = {};
  ((draft.spec ??= {}).inner ??= {}).size ??= 1;
  expectTypeOf(draft.spec.labels).toEqualTypeOf<Record<string, string> | undefined>();
  expect(Loose.check(draft)).toMatchObject([{ field: "spec.labels" }]);
});

test("a field's quantity can be written wherever a built-in kind has one, which is still read as a string", () => {
  const size = field.quantity().parse(2);
  const container: Container = { name: "a", resources: { limits: { cpu: size } } };
  const metric = { type: "Resource", resource: { name: "cpu", target: { type: "Value", value: size } } };
  const written = { containers: [container], volumes: [{ name: "v", emptyDir: { sizeLimit: size } }] };
  expectTypeOf({ spec: written }).toExtend<InputOf<typeof Pod>>();
  expectTypeOf({ spec: { resources: { requests: { storage: size } } } }).toExtend<
    InputOf<typeof PersistentVolumeClaim>
  >();
  expectTypeOf({ spec: { hard: { pods: size } } }).toExtend<InputOf<typeof ResourceQuota>>();
  expectTypeOf({ spec: { limits: [{ type: "Pod", default: { cpu: size }, max: { cpu: size } }] } }).toExtend<
    InputOf<typeof LimitRange>
  >();
  expectTypeOf([metric]).toExtend<NonNullable<InputOf<typeof HorizontalPodAutoscaler>["spec"]>["metrics"]>();
  expectTypeOf<NonNullable<NonNullable<ResourceQuota["spec"]>["hard"]>["pods"]>().toEqualTypeOf<string>();
  expectTypeOf<EnvVar["value"]>().toEqualTypeOf<string | undefined>();
});

test("an absent selector matches nothing, and an empty one everything", () => {
  expect([undefined, null, {}, ""].map((each) => matchesSelector(each, { a: "b" }))).toEqual([
    false,
    false,
    true,
    true,
  ]);
});

test("built-in types have the fields of the newest Kubernetes, which client-node's models lack", () => {
  expectTypeOf<Container["hostCgroupNamespace"]>().toEqualTypeOf<boolean | undefined>();
  expectTypeOf<Pod["spec"]["podNetwork"]>().toEqualTypeOf<string | undefined>();
});
