import { expect, test } from "vitest";
import { FullObjectCache } from "../../src/reader/full-objects.ts";

const fresh = (value: unknown) => JSON.parse(JSON.stringify(value));

test("fetched objects stay within their budget, and the least used goes first", async () => {
  const fetched = new FullObjectCache();
  const asked: string[] = [];
  for (const name of ["a", "b", "a", "c", "a", "b"]) {
    const object = fresh({ metadata: { name, uid: name, resourceVersion: "1" }, data: "x".repeat(3 * 2 ** 20) });
    await fetched.get(name, object, async () => (asked.push(name), object));
    await new Promise(setImmediate);
  }
  expect(asked).toEqual(["a", "b", "c", "b"]);
});

test("a whole object is dropped when a later version is seen, and with its prefix", async () => {
  const cache = new FullObjectCache();
  const object = fresh({ metadata: { uid: "u", resourceVersion: "5" } });
  const ids = ["a/1", "a/2", "b/1", "a/3", "b/2", "b/3"];
  const refetched = async () => {
    const asked: string[] = [];
    for (const id of ids) await cache.get(id, object, async () => (asked.push(id), object));
    return asked;
  };
  expect(await refetched()).toEqual(ids);
  cache.invalidate("b/1", "5");
  cache.invalidate("b/2", "6");
  cache.invalidate("b/3", undefined);
  expect(await refetched()).toEqual(["b/2", "b/3"]);
  cache.invalidateAll("a/");
  expect(await refetched()).toEqual(["a/1", "a/2", "a/3"]);
});
