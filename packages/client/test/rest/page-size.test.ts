import { expect, test } from "vitest";
import { nextPageSize } from "../../src/rest/pager.ts";
import { slicesOf } from "../support.ts";

test.each([
  ["small objects keep the default", 500, 250_000, 5000, 500],
  ["large objects get smaller pages", 500, 3 * 2 ** 20, 5000, 250],
  ["a long list gets larger pages", 500, 3 * 2 ** 20, 64_000, 2000],
  ["but never huge ones", 16, 16 * 2 ** 20, 64_000, 16],
  ["an empty page tells nothing", 0, 100, 0, 500],
])("page size: %s", (_, count, bytes, remaining, expected) => {
  expect(nextPageSize(count, bytes, remaining)).toBe(expected);
});

test("a page that is parsed in slices is as lean as a whole one", () => {
  const item = (operation: string) => ({ metadata: { managedFields: [{ operation }] } });
  const text = JSON.stringify({ metadata: {}, items: [item("Update"), item("Apply"), item("Update")] });
  const emptied = { metadata: { managedFields: [] } };
  const slices = slicesOf([Buffer.from(text)], 16, { lean: true });
  expect(slices).toEqual([emptied, item("Apply"), emptied].map((each) => ({ metadata: {}, items: [each] })));
});
