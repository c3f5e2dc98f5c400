import { expect, test } from "vitest";
import { seeded } from "@keelson/controlplane/test/support";
import { listObjects } from "../../src/observability/objects.ts";
import type { ObjectSummary } from "../../src/runnable/objects.ts";

test("the pages hold each object once, the longest unready first and the ready last", async () => {
  const random = seeded();
  const objects = Array.from({ length: random.int(250, 700) }, (_, at): ObjectSummary => {
    const state = random.pick(["ready", "waiting", "failing"] as const);
    return {
      key: `web/${at}`,
      state,
      since: state === "ready" ? undefined : random.int(1, 9) * 10 ** random.int(0, 12),
    };
  });
  const views = new Map([["c", { each: () => objects, detail: async () => undefined }]]);
  const listed = [];
  for (let after: string | undefined; listed.length < objects.length;) {
    const { rows, remaining } = await listObjects(views, { after }, new AbortController().signal);
    expect([rows.length, remaining]).toEqual([Math.min(100, remaining), objects.length - listed.length]);
    listed.push(...rows);
    after = rows.at(-1)!.order;
  }
  expect(new Set(listed.map(({ key }) => key)).size).toBe(objects.length);
  const ages = listed.map(({ since = Infinity }) => since);
  expect(ages).toEqual(ages.toSorted((a, b) => a - b));
});
