import { createHash, randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { json } from "../../src/codec/json/codec.ts";
import { BufferedBody } from "../../src/transport/body.ts";
import { bufferedPage, pagesOf } from "../../src/rest/pager.ts";

function bodyOf(bytes: Buffer, size = () => 16_384) {
  const body = new BufferedBody();
  for (let at = 0; at < bytes.length;) body.add(bytes.subarray(at, (at += size())));
  return body;
}

test("a body gives back its bytes, however they arrive and are taken", () => {
  const random = seeded();
  const bytes = randomBytes(2 ** 20);
  const size = () => random.pick([1, 2 ** 18, random.int(1, 20_000), random.int(1, 600_000)]);
  for (let round = 0; round < rounds(30, 1000); round++) {
    const given = bytes.subarray(0, random.pick([0, 2 ** 18, 2 ** 19, random.int(1, bytes.length)]));
    const body = bodyOf(given, size);
    const hash = createHash("md5");
    for (const piece of body.drain()) hash.update(piece);
    expect([body.size, hash.digest("hex")]).toEqual([given.length, createHash("md5").update(given).digest("hex")]);
  }
});

const items = Array.from({ length: 4000 }, (_, at) => ({
  metadata: { name: `${at}` },
  data: { a: "é😀".repeat(150) },
}));
const [kind, apiVersion, metadata] = ["ConfigMapList", "v1", { resourceVersion: "7" }];

test.each([
  ["a built-in kind", { kind, apiVersion, metadata, items }, false],
  ["a custom kind", { apiVersion, items, kind, metadata }, false],
  ["a kind in gzip", { kind, apiVersion, metadata, items }, true],
])("a large page of %s is read over many turns, and frees only its own memory", async (_name, list, gzip) => {
  const text = Buffer.from(JSON.stringify(list));
  const bytes = gzip ? gzipSync(text) : text;
  const body = bodyOf(bytes);
  const slabs = body.chunks.filter(({ buffer }) => buffer !== bytes.buffer).map(({ buffer }) => buffer as ArrayBuffer);
  // Every look at the time finds a slice used up, as on a starved thread.
  let [now, turns] = [0, 0];
  const time = vi.spyOn(performance, "now").mockImplementation(() => (now += 10));
  let turn = setImmediate(function count() {
    turns++;
    turn = setImmediate(count);
  });
  onTestFinished(() => {
    time.mockRestore();
    clearImmediate(turn);
  });

  const request = { verb: "list", kind: ConfigMap, dryRun: false } as const;
  const fetch = () => bufferedPage({ headers: gzip ? { "content-encoding": "gzip" } : {}, body, codec: json }, request);
  const pages = await Array.fromAsync(pagesOf({ request }, fetch));
  const read = pages.flatMap((page) => page.items).map(({ apiVersion: _, kind: __, ...rest }) => rest);
  expect(JSON.stringify(read) === JSON.stringify(items)).toBe(true);
  expect(turns).toBeGreaterThan(text.length / 2 ** 17);
  expect(slabs.length > 10).toBe(!gzip);
  expect(slabs.filter(({ detached }) => !detached)).toEqual([]);
  expect(bytes.length).toBeGreaterThan(0);
});
