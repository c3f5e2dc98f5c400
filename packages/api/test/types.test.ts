import { expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { defineKind } from "../src/index.ts";
import type { Draft, Frozen, Kind, ObjectOf } from "../src/index.ts";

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
