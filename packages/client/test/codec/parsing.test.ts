import { expect, test } from "vitest";
import { Secret } from "@keelson/api/kinds";
import { rounds, seeded, type Random } from "@keelson/controlplane/test/support";
import { JsonEventDecoder } from "../../src/codec/json/events.ts";
import { proxyFor } from "../../src/config/proxy.ts";
import { loadConfig } from "../../src/config/load.ts";
import { Warnings } from "../../src/transport/warnings.ts";
import { failure, folder, slicesOf } from "../support.ts";

const textOf = (random: Random) =>
  Array.from({ length: random.int(0, 30) }, () => random.pick(Array.from('a"\\,[]{}\né€😀'))).join("");
function cut(text: string, random: Random) {
  const [bytes, chunks] = [Buffer.from(text), [] as Buffer[]];
  for (let at = 0; at < bytes.length;) chunks.push(bytes.subarray(at, (at += random.int(1, random.pick([3, 200])))));
  return chunks;
}

test("watch lines and list items survive any chunking", () => {
  const random = seeded();
  for (let round = 0; round < rounds(200, 20_000); round++) {
    const items = Array.from({ length: random.int(0, 8) }, () => ({ [textOf(random)]: [textOf(random), {}] }));
    const [decoder, events] = [new JsonEventDecoder({}), [] as unknown[]];
    for (const chunk of cut(items.map((item) => `${JSON.stringify(item)}\n`).join(""), random)) decoder.push(chunk);
    while (decoder.pending) events.push(decoder.shift().value);
    expect(events).toEqual(items);

    const metadata = { continue: textOf(random) };
    const text = JSON.stringify(
      random.pick([
        { items, metadata },
        { metadata, items },
      ]),
    );
    const size = random.int(1, 100);
    const slices = slicesOf(cut(text, random), size);
    expect({ ...slices.at(-1), items: slices.flatMap((slice) => slice!.items) }).toEqual({ items, metadata });
    expect(slicesOf(cut(text.slice(0, random.int(1, text.length - 1)), random), size).at(-1)).toBeUndefined();
  }
});

test("a line past the limit is refused before it ends", () => {
  const decoder = new JsonEventDecoder({}, 4);
  expect(["abcd\nab", "cd", "e"].map((text) => decoder.push(Buffer.from(text)))).toEqual([true, true, false]);
});

test("warnings are logged once each, and a Secret's are withheld", () => {
  const lines: string[] = [];
  const warnings = new Warnings({ warn: (_: object, line: string) => lines.push(line) } as never);
  warnings.report('299 - "a, \\"b\\"", 299 - "c", 299 - "c"', undefined);
  warnings.report('299 - "hunter2"', { verb: "create", kind: Secret, dryRun: false });
  expect(lines).toEqual(['The API server warns: a, "b"', "The API server warns: c", expect.stringMatching(/withheld/)]);
});

test.each([
  ["api.corp.test", "corp.test", false],
  ["corp.test", ".corp.test", true],
  ["notcorp.test", "corp.test", true],
  ["corp.test:6443", "x, corp.test:443", true],
  ["192.0.2.9", "192.0.2.0/24", false],
  ["192.0.2.9", "192.0.2.0/30", true],
  ["[2001:db8::1]", "2001:db8::/32", false],
  ["corp.test", "*", false],
  ["localhost", "", false],
])("%s with NO_PROXY=%s is proxied: %s", (host, NO_PROXY, proxied) => {
  expect(!!proxyFor({ server: new URL(`https://${host}`) }, { https_proxy: "proxy.test:1", NO_PROXY })).toBe(proxied);
});

test("KUBECONFIG skips missing and empty files, the first name wins, and paths follow their file", async () => {
  const config = (name: string, users: string) => `current-context: ${name}
clusters: [{name: c, cluster: {server: "https://${name}.test", certificate-authority: ca.pem}}]
contexts: [{name: ${name}, context: {cluster: c, user: u, namespace: ${name}}}]
users: ${users}`;
  const root = folder({
    empty: "",
    "1/a": config("a", "null").replaceAll("\n", "\r"),
    "2/b": config("b", "[{name: u, user: {tokenFile: t}}]"),
  });
  const env = { KUBECONFIG: ["none", "empty", "1/a", "2/b"].map((name) => `${root}/${name}`).join(":") };
  const loaded = await loadConfig({ env });
  expect(loaded).toMatchObject({ namespace: "a", ca: { file: `${root}/1/ca.pem` }, token: { file: `${root}/2/t` } });
  expect((await loadConfig({ env, context: "b" })).server.host).toBe("a.test");
  await expect(loadConfig({ env, context: "z" })).rejects.toThrow('one of "a", "b"');
});

test("a broken kubeconfig is not quoted", async () => {
  const error = await failure(loadConfig({ kubeconfig: `${folder({ c: "a: b\ntoken: hunter2: [" })}/c` }));
  expect(error.message).toContain("line 2: not valid YAML");
  expect(error.message).not.toContain("hunter2");
});
