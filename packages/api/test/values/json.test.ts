import { expect, test } from "vitest";
import { valueAt } from "../../src/index.ts";

test("valueAt follows keys and indexes, and finds nothing that is only inherited", () => {
  const settings = { servers: [{ port: 0 }], empty: null, name: "shop" };
  expect(valueAt(settings, ["servers", 0, "port"])).toBe(0);
  expect(valueAt(settings, [])).toBe(settings);
  for (const path of [["constructor"], ["empty", "a"], ["name", "length"], ["servers", 1, "port"]]) {
    expect(valueAt(settings, path)).toBeUndefined();
  }
});
