import * as fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "@keelson/controlplane/test/support";
import * as api from "../../src/index.ts";

test("durations follow Go", () => {
  expect(["1h30m", "1.5s", "0", "-.5ms", "1µs", 7].map(api.parseDuration)).toEqual([
    5_400_000, 1500, 0, -0.5, 0.001, 7,
  ]);
  expect([5_400_000, 10_000, 250, 0, -1500].map(api.formatDuration)).toEqual([
    "1h30m0s",
    "10s",
    "250ms",
    "0s",
    "-1.5s",
  ]);
  for (const bad of ["", "5", "1d", "1 s", ".s", "9999999h", NaN])
    expect(() => api.parseDuration(bad)).toThrow(RangeError);
});

test("quantities are exact", () => {
  expect(["500m", "1.5Gi", "1e3", "1E", 2].map(api.parseQuantity)).toEqual([0.5, 1536 * 2 ** 20, 1000, 1e18, 2]);
  expect(api.compareQuantities("1000m", 1)).toBe(0);
  expect(api.compareQuantities("9007199254740993", "9007199254740992")).toBe(1);
  expect([api.sumQuantities([0.1, 0.2]), api.sumQuantities(["1Gi", "512Mi"])]).toEqual(["300m", "1536Mi"]);
  for (const bad of ["1K", "", "Gi", "1e999999999"]) expect(() => api.parseQuantity(bad)).toThrow(RangeError);
});

test("selectors parse, print and match", () => {
  expect(api.formatSelector(" b in (2, 1), !a,c==x,d!=y,e")).toBe("!a,b in (1,2),c=x,d!=y,e");
  expect(api.matchesSelector("a notin (x),n>2,!constructor", { n: "3" })).toBe(true);
  expect(api.matchesSelector({ matchLabels: { a: "x" } }, undefined)).toBe(false);
  expect(() => api.formatSelector({ matchLabels: { a: "x,b" } })).toThrow("not a label's value");
  expect(() => api.parseSelector({ app: "web" } as api.Selector)).toThrow("under matchLabels");
});

test.each([
  [
    "duration",
    "0 1 9 . - h m s ms ns µs d",
    api.parseDuration,
    (text: string) => api.formatDuration(api.parseDuration(text)),
  ],
  ["quantity", "0 1 9 . - e E m Ki G i", api.parseQuantity, (text: string) => api.sumQuantities([text])],
  ["selector", "a b/c 1 = != ! , ( ) \tin\t \tnotin\t >", api.parseSelector, api.formatSelector],
])("any text is a %s that survives printing, or a clear error", async (_, tokens, parse, print) => {
  const texts = fc.array(fc.constantFrom(...tokens.split(" ")), { maxLength: 7 }).map((parts) => parts.join(""));
  const property = fc.property(texts, (text) => {
    let value;
    try {
      value = parse(text);
    } catch (error) {
      expect(error).toBeInstanceOf(RangeError);
      return;
    }
    if (print(text).length <= 128) expect(parse(print(text))).toEqual(value);
  });
  await fc.assert(property, { seed: seeded().seed, numRuns: 2000 });
});
