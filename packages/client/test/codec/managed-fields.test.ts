import { expect, test } from "vitest";
import { parseLeanList } from "../../src/codec/json/managed-fields.ts";

const entry = (operation: string) => ({ manager: 'a]"\\', operation, fieldsV1: { 'k:{"name":"[x]"}': {} } });
const item = (managedFields: object[], more = {}) => ({ metadata: { managedFields }, ...more });
const lean = (...items: object[]) => (parseLeanList(JSON.stringify({ items })) as { items: object[] }).items;

test("a lean list empties managedFields, except where someone has applied", () => {
  const applied = item([entry("Update"), entry("Apply")]);
  const quoting = { data: JSON.stringify(item([entry("Update")])) };
  expect(lean(item([entry("Update")], quoting), applied)).toEqual([item([], quoting), applied]);
});

test("a lean list never touches an embedded object's managedFields", () => {
  const embedding = item([entry("Update")], { spec: item([entry("Update")]) });
  expect(lean(embedding)).toEqual([embedding]);
});
