import { seeded } from "@keelson/controlplane/test/support";
import { expect, test } from "vitest";
import { bucketCount, bucketOf, deal, hashOf, scheme } from "../../src/election/active/buckets.ts";

const free = Array.from({ length: bucketCount }, (): string | undefined => undefined);
const ids = (count: number) => Array.from({ length: count }, (_, index) => `replica-${index}`);

test("the hash and the count are those that the scheme's name promises to other releases", () => {
  expect([scheme, hashOf("123456789"), bucketOf(hashOf("web/blog"))]).toEqual(["60-buckets-crc32", 0xcbf43926, 9]);
});

test.for<[string, (index: number) => string]>([
  ["numbered names", (index) => `default/widget-${index}`],
  ["padded names", (index) => `team/db-${String(index * 10).padStart(6, "0")}`],
  ["one name in many namespaces", (index) => `tenant-${index}/default`],
  ["addresses", (index) => `/ip-10-0-${index >> 6}-${(index % 64) * 4}.ec2.internal`],
])("of 1,000 keys with %s, none of up to five replicas has over 1.3 times its share", ([, keyOf]) => {
  for (let count = 2; count <= 5; count++) {
    const plan = deal(free, ids(count));
    const keys = Array.from({ length: 1000 }, (_, index) => keyOf(index));
    const shares = [...Map.groupBy(keys, (key) => plan[bucketOf(hashOf(key))]).values()];
    expect(Math.max(...shares.map(({ length }) => length))).toBeLessThanOrEqual((1.3 * 1000) / count);
  }
});

test("buckets end up even whoever comes and goes, and a replica that goes moves no other's", () => {
  const random = seeded();
  let [members, holders] = [[] as string[], free];
  for (let round = 0; round < 300; round++) {
    const gone = members.length > 1 && random.next() < members.length / 20 ? random.pick(members) : undefined;
    members = gone ? members.filter((id) => id !== gone) : [...members, `replica-${random.next()}`];
    const before = holders.map((id) => (id === gone ? undefined : id));
    const kept = deal(before, members);
    if (gone) expect(before.filter((id, bucket) => id && id !== kept[bucket])).toEqual([]);
    holders = deal(kept, members);
    const counts = members.map((id) => holders.filter((holder) => holder === id).length);
    expect(holders).not.toContain(undefined);
    expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1);
    expect(deal(holders, members.toReversed())).toEqual(holders);
  }
});
