import { inspect } from "node:util";
import { expect, test } from "vitest";
import { Secret } from "@keelson/api/kinds";
import { messageOf } from "../../src/observability/error-message.ts";
import { createLogger, rewritten } from "../../src/observability/log.ts";
import { redactText } from "../../src/observability/redact.ts";
import { Redactor } from "../../src/observability/redactor.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

function knowing(values: Record<string, string>) {
  const lines: string[] = [];
  const root = createLogger({ destination: { write: (line) => lines.push(line) } });
  const log = root.child({ controller: "c" });
  const earlier = log.child({ step: 1 });
  const redactor = new Redactor(log, ["my-shop"]);
  redactor.note(Secret, { data: Object.fromEntries(Object.entries(values).map(([key, text]) => [key, base64(text)])) });
  return { redactor, root, earlier, lines };
}

test.each<[string, (value: string) => string]>([
  ["as it is", (value) => value],
  ["in base64", base64],
  ["in a URL", encodeURIComponent],
  ["in a form", (value) => new URLSearchParams({ v: value }).toString().slice(2)],
  ["in JSON", (value) => JSON.stringify(value).slice(1, -1)],
  ["in JSON twice", (value) => JSON.stringify(JSON.stringify(value)).slice(3, -3)],
  ["inspected", (value) => inspect(value).slice(1, -1)],
])("a Secret's value is found %s", (_, encode) => {
  for (const value of ["hunter2", 'p@ss "w\\rd"/é+&', "first line\nsecond line\n"]) {
    expect(knowing({ value }).redactor.redact(`got <${encode(value)}>`)).toBe("got <[redacted]>");
  }
});

test("a part of a value is found: a line, a password inside it, or the value inside longer base64", () => {
  const { redactor } = knowing({
    pem: "-----BEGIN X-----\r\nAAAABBBBCCCC\r\n-----END X-----\r\n",
    url: "postgres://app:s3%40cret@db/x",
    config: '{"auths":{"r":{"password":"in a file"}}}',
    token: "0123456789abcdefghij\n",
  });
  expect(redactor.redact("AAAABBBBCCCC, s3@cret, in a file, 0123456789abcdefghij.")).toBe(
    "[redacted], [redacted], [redacted], [redacted].",
  );
  for (const user of ["a:", "ab:", "abc:"]) {
    expect(redactor.redact(base64(`${user}0123456789abcdefghij`))).toMatch(/^.{0,8}\[redacted\].{0,4}$/);
  }
});

test("values that overlap leave nothing of either", () => {
  expect(knowing({ a: "abcdefgh12", b: "gh12345678" }).redactor.redact("<abcdefgh12345678>")).toBe("<[redacted]>");
});

test("a trivial value, a setting or the object's own name mangles no message", () => {
  const values = {
    tls: "true",
    auth: "false",
    n: "1",
    port: "5432",
    username: "postgres",
    owner: "my-shop",
    pin: "1234",
  };
  const text = "true or false: 1 postgres at db:5432 for my-shop took 51234 ms";
  expect(knowing(values).redactor.redact(`${text}, with 1234`)).toBe(`${text}, with [redacted]`);
});

test("the values are left out of that logger's lines and its children's, and no other's", () => {
  const { earlier, root, lines } = knowing({ value: "hunter2" });
  earlier.info({ deep: [{ hunter2: Buffer.from("hunter2") }], err: new Error("no hunter2") }, "with hunter2");
  root.info("hunter2");
  expect(lines[0]).not.toContain("hunter2");
  expect(JSON.parse(lines[0]!)).toMatchObject({ controller: "c", step: 1, msg: "with [redacted]" });
  expect(lines[1]).toContain("hunter2");
  expect([earlier, root].map((log) => rewritten(log, "hunter2"))).toEqual(["[redacted]", "hunter2"]);
});

test.each([
  ["postgres://admin:hun@ter2@db/x", "postgres://[redacted]@db/x"],
  ["host=db password='hun ter2' port=1", "host=db password=[redacted] port=1"],
  ["https://x/?access_token=hunter2&a=b", "https://x/?access_token=[redacted]&a=b"],
  ['sent {"password":"hun\\"ter2","a":1}', 'sent {"password":"[redacted]","a":1}'],
  ["Authorization: Basic aHVudGVyMg==", "Authorization: Basic [redacted]"],
  ["it needs Bearer authentication", "it needs Bearer authentication"],
])("a credential that no Secret holds is known by its form: %s", (text, clean) => {
  expect(redactText(text)).toBe(clean);
  expect(redactText(clean)).toBe(clean);
});

const loop = new Error("a", { cause: new Error("b") });
(loop.cause as Error).cause = loop;
const own = new AggregateError([new Error("x")]);
own.errors.push(own);
const cyclic: Record<string, unknown> = { status: 503, password: "p" };
cyclic.self = cyclic;
const refused = new AggregateError([new Error("refused ::1"), new Error("refused 127.0.0.1")]);

test.each<[string, unknown]>([
  ["refused ::1; refused 127.0.0.1", refused],
  ["fetch failed (refused ::1; refused 127.0.0.1)", new TypeError("fetch failed", { cause: refused })],
  ["all failed: a; b", new AggregateError([new Error("a"), "b", new Error("a")], "all failed")],
  ["saving: full", new Error("saving: full", { cause: new Error("full") })],
  ["inner", new Error("", { cause: "inner" })],
  ["RangeError with no message", new RangeError()],
  ["Error EPIPE", Object.assign(new Error(), { code: "EPIPE" })],
  ["a (b)", loop],
  ["x", own],
  ["frozen", Object.freeze(new Error("frozen"))],
  ["text", "text"],
  ["like an error", { message: "like an error" }],
  ['{"status":503,"password":"[redacted]","self":"[repeated]"}', cyclic],
  ["undefined was thrown in place of an Error", undefined],
  ["null was thrown in place of an Error", null],
  ["an empty string was thrown in place of an Error", ""],
  ["[Map] was thrown in place of an Error", new Map([[1, 2]])],
  [
    "something was thrown that cannot be read",
    Object.defineProperty(new Error(), "message", { get: () => JSON.parse("") }),
  ],
])("what was thrown is put in words, and can be logged: %s", (message, thrown) => {
  expect(messageOf(thrown)).toBe(message);
  const { root, lines } = knowing({});
  root.error({ err: thrown }, "Failed");
  expect(lines).toHaveLength(1);
});

test("of a great many errors the first are told, and the rest counted", () => {
  const errors = Array.from({ length: 1000 }, (_, at) => new Error(`e${at}`));
  expect(messageOf(new AggregateError(errors))).toMatch(/^e0; e1; .*e18; and 981 more$/);
});
