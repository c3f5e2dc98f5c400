import { expect, test } from "vitest";
import { parseList } from "../../src/codec/json/list-parser.ts";
import { parseLeanList } from "../../src/codec/json/managed-fields.ts";
import { nextPageSize } from "../../src/rest/pager.ts";

test.each([
  ["small objects keep the default", 500, 250_000, 5000, 500],
  ["large objects get smaller pages", 500, 3 * 2 ** 20, 5000, 250],
  ["a long list gets larger pages", 500, 3 * 2 ** 20, 64_000, 2000],
  ["but never huge ones", 16, 16 * 2 ** 20, 64_000, 16],
  ["an empty page tells nothing", 0, 100, 0, 500],
])("page size: %s", (_, count, bytes, remaining, expected) => {
  expect(nextPageSize(count, bytes, remaining)).toBe(expected);
});

test("a page that is parsed in slices is as lean as a whole one", async () => {
  const item = (operation: string) => ({ metadata: { managedFields: [{ operation }] } });
  const text = JSON.stringify({ metadata: {}, items: [item("Update"), item("Apply"), item("Update")] });
  const emptied = { metadata: { managedFields: [] } };
  const list = await parseList([Buffer.from(text)], { whole: 0, slice: 16 }, parseLeanList);
  expect(list).toEqual({ metadata: {}, items: [emptied, item("Apply"), emptied] });
});
