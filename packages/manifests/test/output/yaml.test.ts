import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { toYaml } from "../../src/output/yaml.ts";

test("any text survives, as a key and as a value, in both versions of YAML", async () => {
  const unit = fc.constantFrom(..."aonNy01ex_.-:#'\"\\,()=<~ \n\n\t\r\u0085\u2028é😀".split(/(?:)/u));
  await fc.assert(
    fc.property(fc.string({ unit, maxLength: 8 }), (text) => {
      const object = { data: { [text]: text }, list: [text, { text }] };
      expect(parse(toYaml([object]), { version: "1.2" })).toEqual(object);
      if (text !== "<<") expect(parse(toYaml([object]), { version: "1.1" })).toEqual(object);
    }),
    { seed: Number(process.env.KEELSON_SEED ?? 1), numRuns: 600 },
  );
});

test("words stay bare, lines stay lines, and shared objects get no anchor", () => {
  const labels = { app: "web" };
  expect(
    toYaml([
      { a: labels, b: labels },
      { flag: "on", text: "one\n  two\n" },
    ]),
  ).toBe('a:\n  app: web\nb:\n  app: web\n---\nflag: "on"\ntext: |\n  one\n    two\n');
});
