import { expect, test } from "vitest";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { abridge } from "../../src/codec/json/abridge.ts";

const outline = (text: string) =>
  JSON.parse(text, (_, value) => (typeof value === "string" && !/^(_|end$)/.test(value) ? "long" : value));

test("abridged JSON differs only in its long strings, wherever the chunks end", () => {
  const random = seeded();
  const pieces = ["plain words", "plain words", '"', "\\", '\\"', "\u0001", "é😀", "<", "0".repeat(70), "[1,2]"];
  let [before, after] = [0, 0];
  for (let round = 0; round < rounds(40, 2000); round++) {
    const long = () => `long string ${Array.from({ length: random.int(0, 1500) }, () => random.pick(pieces)).join("")}`;
    const numbers = Array.from({ length: 2000 }, () => random.pick([-1e21, true, null, false, [[0.5], {}]]));
    const bytes = Buffer.from(JSON.stringify({ a: `_${"\\".repeat(9)}`, b: long(), numbers, c: [long(), "end"] }));
    const chunks: Buffer[] = [];
    for (let at = 0; at < bytes.length;) chunks.push(abridge(bytes.subarray(at, (at += random.int(20, 4000)))));
    const abridged = Buffer.concat(chunks);
    expect(JSON.stringify(outline(abridged.toString()))).toBe(JSON.stringify(outline(bytes.toString())));
    before += bytes.length;
    after += abridged.length;
  }
  expect(after).toBeLessThan(before * 0.8);
});
