import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ConfigMap, CustomResourceDefinition, Pod, Secret } from "@keelson/api/kinds";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { maxEventSize, type DecodeOptions } from "../../../src/codec/codec.ts";
import { protobuf } from "../../../src/codec/protobuf/codec.ts";
import { ProtobufKinds } from "../../../src/codec/protobuf/kinds.ts";
import { Memo } from "../../../src/codec/protobuf/memo.ts";
import { releases } from "../../../src/codec/protobuf/table.generated.ts";

type Kind = Parameters<ProtobufKinds["codecFor"]>[0];
type Part = string | Buffer;

const join = (...parts: Part[]) => Buffer.concat(parts.map((part) => Buffer.from(part)));
function varint(value: number | bigint): Buffer {
  const bits = BigInt.asUintN(64, BigInt(value));
  return bits < 128n ? Buffer.of(Number(bits)) : join(Buffer.of(Number(bits & 127n) | 128), varint(bits >> 7n));
}
const int = (number: number, value: number | bigint) => join(varint(number << 3), varint(value));
const head = (number: number, size: number) => join(varint((number << 3) | 2), varint(size));
const field = (number: number, ...parts: Part[]) => join(head(number, join(...parts).length), ...parts);
const envelope = (kind: string, message: Buffer) =>
  join("k8s\0", field(1, field(1, "v1"), field(2, kind)), field(2, message));
const listOf = ({ kind }: Kind, items: Buffer[]) =>
  envelope(`${kind}List`, join(field(1, field(2, "7")), ...items.map((item) => field(2, item))));
function frameOf({ kind }: Kind, object: Buffer): Buffer {
  const frame = join("0000", field(1, "ADDED"), field(2, field(1, envelope(kind, object))));
  frame.writeUInt32BE(frame.length - 4);
  return frame;
}

const kinds = new ProtobufKinds(34);

/** The items, or `undefined` if the list is malformed. */
function readList(kind: Kind, chunks: Buffer[], options: DecodeOptions = {}, from = kinds): any[] | undefined {
  const decoder = from.codecFor(kind)!.decodeList(options);
  const items = chunks.flatMap((chunk) => [...decoder.push(chunk)]).flatMap(({ items }) => items);
  const last = decoder.finish();
  return last && [...items, ...last.items];
}

function readEvents(kind: Kind, chunks: Buffer[], options: DecodeOptions = {}): any[] {
  const decoder = kinds.codecFor(kind)!.decodeEvents(options);
  if (!chunks.every((chunk) => decoder.push(chunk))) return ["too large"];
  decoder.end();
  const events = [];
  while (decoder.pending) events.push(decoder.shift());
  return events;
}

const managed = (operation: string) =>
  field(17, field(1, "op/ctl"), field(2, operation), field(7, field(1, '{"f:a":{}}')));
const podOf = (name: string, image = "registry.example.com/web:1", ...metadata: Buffer[]) =>
  join(
    field(
      1,
      field(1, name),
      field(8, int(1, 1e9), int(2, 0)),
      field(11, field(1, "__proto__"), field(2, "x")),
      ...metadata,
    ),
    field(
      2,
      field(2, field(1, "web"), field(2, image), field(3, "a"), field(3, "b")),
      int(4, -30),
      int(11, 0),
      int(37, 0),
    ),
  );
const podJson = (name: string) =>
  `{"kind":"Pod","apiVersion":"v1","metadata":{"name":"${name}","creationTimestamp":"2001-09-09T01:46:40Z",` +
  `"labels":{"__proto__":"x"}},"spec":{"containers":[{"name":"web","image":"registry.example.com/web:1",` +
  `"command":["a","b"]}],"terminationGracePeriodSeconds":-30,"hostUsers":false}}`;

test("chunks may end anywhere", () => {
  const names = ["a", "é".repeat(100), "c"];
  const list = join(
    listOf(
      Pod,
      names.map((name) => podOf(name)),
    ),
    field(3),
    field(4),
  );
  const watch = join(...names.map((name) => frameOf(Pod, podOf(name))));
  const cut = (bytes: Buffer, size: number) =>
    Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
  for (const size of [1, 2, 3, 5, 64, 1000]) {
    const items = readList(Pod, cut(list, size), { frozen: size % 2 === 0 })!;
    expect(items.map((item) => JSON.stringify(item))).toEqual(names.map(podJson));
    expect(readEvents(Pod, cut(watch, size)).map(({ value }) => JSON.stringify(value.object))).toEqual(
      names.map(podJson),
    );
  }
});

test("input that is cut short anywhere is never taken for whole", () => {
  const [list, frame] = [listOf(Pod, [podOf("a"), podOf("b")]), frameOf(Pod, podOf("a"))];
  for (let end = 0; end < list.length; end++) expect(readList(Pod, [list.subarray(0, end)])).toBeUndefined();
  for (let end = 1; end < frame.length; end++) {
    expect(readEvents(Pod, [frame.subarray(0, end)])).toEqual([{ value: undefined, torn: true }]);
  }
});

test("a huge length is refused before its bytes come", () => {
  const start = join("k8s\0", field(1, field(2, "PodList")), head(2, 2 ** 40), field(1));
  for (const size of [maxEventSize + 1, 2 ** 39, -1]) {
    const decoder = kinds.codecFor(Pod)!.decodeList({});
    expect([...decoder.push(join(start, head(2, size)))]).toEqual([]);
    expect(decoder.malformed).toBe(true);
  }
  expect(readList(Pod, [listOf(Pod, [field(1, head(1, 2 ** 32 + 1), "a")])])).toBeUndefined();
  expect(readList(Pod, [listOf(Pod, [join("\x08", Buffer.alloc(1000, 0x80))])])).toBeUndefined();
  expect(readEvents(Pod, [Buffer.of(0xff, 0xff, 0xff, 0xff)])).toEqual(["too large"]);
});

test("deep input is refused, in messages and in embedded JSON", () => {
  const crdOf = (schema: Buffer) => [
    listOf(CustomResourceDefinition, [field(2, field(7, field(4, field(1, schema))))]),
  ];
  const nested = (depth: number) => {
    const heads: Buffer[] = [];
    for (let size = 0; heads.length < depth;) size += heads[heads.push(head(28, size)) - 1]!.length;
    return Buffer.concat(heads.reverse());
  };
  expect(readList(CustomResourceDefinition, crdOf(nested(100)))).toHaveLength(1);
  expect(readList(CustomResourceDefinition, crdOf(nested(20_000)))).toBeUndefined();
  const deepJson = field(8, field(1, "[".repeat(100_000), "]".repeat(100_000)));
  expect(readList(CustomResourceDefinition, crdOf(deepJson), { frozen: true })).toBeUndefined();
});

test("damaged input never throws, and the memo changes no result", () => {
  const random = seeded();
  const pods = ["a", "b", "c"].map((name) => podOf(name, undefined, managed("Update"), managed("Apply")));
  const status = envelope("Status", join(field(3, "no"), field(5, field(4, field(1, "x"))), int(6, 410)));
  const damaged = (bytes: Buffer) => {
    const result = Buffer.from(bytes);
    for (let left = random.int(1, 3); left > 0; left--) {
      result[random.int(0, result.length - 1)] = random.pick([0, 0x7f, 0x80, 0xff, random.int(0, 255)]);
    }
    return result;
  };
  const outcomes = new Set<boolean>();
  for (let round = rounds(300, 30_000); round > 0; round--) {
    const list = damaged(listOf(Pod, pods));
    const items = readList(Pod, [list], { lean: true });
    expect(JSON.stringify(readList(Pod, [list], { lean: true, frozen: true }))).toBe(JSON.stringify(items));
    outcomes.add(items === undefined);
    readEvents(Pod, [damaged(frameOf(Pod, pods[0]!))]);
    protobuf.decode(damaged(status));
  }
  expect(outcomes.size).toBe(2);
});

test("a field that the release lacks, or that is out of order, is never skipped", () => {
  const withSpec = (...fields: Buffer[]) => [listOf(Pod, [field(2, ...fields)])];
  for (const fields of [[int(99, 0)], [field(99)], [int(3, 1)], [int(11, 1), int(4, 1)], [int(4, 1), int(4, 2)]]) {
    expect(readList(Pod, withSpec(...fields))).toBeUndefined();
  }
  // `resourceClaims[].source` went in 1.31.
  const dropped = withSpec(field(39, field(1, "gpu"), field(2, field(1, "claim"))));
  expect(readList(Pod, dropped, {}, new ProtobufKinds(30))![0].spec.resourceClaims).toEqual([
    { name: "gpu", source: { resourceClaimName: "claim" } },
  ]);
  expect(readList(Pod, dropped, {}, new ProtobufKinds(releases.newest))).toBeUndefined();
});

test("every integer is what JSON.parse makes of its digits", () => {
  const random = seeded();
  const values = Array.from({ length: 64 * 4 }, (_, at) => {
    const bits = (BigInt(random.int(0, 2 ** 32 - 1)) << 32n) | BigInt(random.int(0, 2 ** 32 - 1));
    return BigInt.asIntN(1 + (at >> 2), bits);
  });
  const items = readList(Pod, [
    listOf(
      Pod,
      values.map((value) => field(2, int(4, value))),
    ),
  ])!;
  expect(items.map(({ spec }) => spec.terminationGracePeriodSeconds)).toEqual(
    values.map((value) => JSON.parse(`${value}`)),
  );
});

test("only a frozen list shares parts, and never those of Secrets", () => {
  const pods = [listOf(Pod, [podOf("a"), podOf("b"), podOf("c", "registry.example.com/web:2")])];
  const [a, b, c] = readList(Pod, pods, { frozen: true })!;
  expect([a.spec === b.spec, a.spec === c.spec, Object.isFrozen(a.spec.containers)]).toEqual([true, false, true]);
  expect(c.spec.containers[0].command).toBe(a.spec.containers[0].command);
  const [first, second] = readList(Pod, pods, { lean: true })!;
  first.spec.containers[0].command.push("c");
  expect(second.spec.containers[0].command).toEqual(["a", "b"]);

  const secret = field(2, field(1, "key"), field(2, "hunter2"));
  const [one, other] = readList(Secret, [listOf(Secret, [secret, secret])], { frozen: true })!;
  expect([one.data, one.data === other.data]).toEqual([{ key: btoa("hunter2") }, false]);
});

test("the memo compares bytes in full, also after it has filled", () => {
  const memo = new Memo();
  const bytes = Buffer.alloc(2 ** 17, "a");
  bytes.write("b", 2 ** 17 - 1);
  memo.source = new DataView(bytes.buffer, bytes.byteOffset);
  memo.set(1, 0, 0, 2 ** 16, "first");
  expect([memo.get(1, 0, 1, 2 ** 16 + 1), memo.get(1, 0, 2 ** 16, 2 ** 17), memo.get(1, 1, 0, 2 ** 16)]).toEqual([
    "first",
    undefined,
    undefined,
  ]);
  for (let at = 1; at <= 16; at++) memo.set(1 + at, 0, 2 ** 16, 2 ** 17, "later");
  expect(memo.get(1, 0, 2 ** 16, 2 ** 17)).toBeUndefined();
});

test("a lean read keeps managedFields only where someone has applied", () => {
  const pods = [podOf("a", "", managed("Update")), podOf("b", "", managed("Update"), managed("Apply"))];
  const counts = (lean: boolean) =>
    readList(Pod, [listOf(Pod, pods)], { lean })!.map(({ metadata }) => metadata.managedFields?.length);
  expect([counts(true), counts(false)]).toEqual([
    [undefined, 2],
    [1, 2],
  ]);
});

test("a large event is abridged, and can be had whole", () => {
  const value = "x".repeat(200_000);
  const frame = frameOf(ConfigMap, field(2, field(1, "key"), field(2, value)));
  const [event] = readEvents(ConfigMap, [frame.subarray(0, 1000), frame.subarray(1000)], { abridged: true });
  expect(event.value.object.data.key.length).toBeLessThan(2000);
  expect(event.whole().object.data.key).toBe(value);
});

test("a large chunk is decoded in slices", () => {
  const list = listOf(Pod, Array(5000).fill(podOf("a")));
  const decoder = kinds.codecFor(Pod)!.decodeList({});
  const sizes = [...decoder.push(list), decoder.finish()!].map(({ items }) => items.length);
  expect(sizes.reduce((sum, size) => sum + size)).toBe(5000);
  expect(Math.max(...sizes)).toBeLessThan(2000);
});

test("it works where code may not be made from strings", async () => {
  const program = `
    const { ProtobufKinds } = await import(process.argv[1]);
    const decoder = new ProtobufKinds(34).codecFor({ apiVersion: "v1", kind: "Pod" }).decodeList({ frozen: true });
    const [{ items }] = decoder.push(Buffer.from(process.argv[2], "hex"));
    console.log(JSON.stringify(items));`;
  const names = ["a", "b", "c", "d"];
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--disallow-code-generation-from-strings",
    "--input-type=module",
    `--eval=${program}`,
    new URL("../../../src/codec/protobuf/kinds.ts", import.meta.url).href,
    listOf(
      Pod,
      names.map((name) => podOf(name)),
    ).toString("hex"),
  ]);
  expect(stdout.trim()).toBe(`[${names.map(podJson).join()}]`);
});
