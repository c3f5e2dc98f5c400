import { describe, expect, test } from "vitest";
import { createLogger } from "../../src/observability/log.ts";

function capture(isTTY = false) {
  const lines: string[] = [];
  return { lines, log: createLogger({ destination: { isTTY, write: (line) => lines.push(line) } }) };
}

test("writes one JSON line with a named level and children's fields", () => {
  const { log, lines } = capture();
  log.child({ controller: "site" }).info({ name: "a" }, "Reconciled");
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { level: "info", time: expect.stringMatching(/^\d{4}-.*Z$/), controller: "site", name: "a", msg: "Reconciled" },
  ]);
});

test("a change of level reaches children that already exist", () => {
  const { log, lines } = capture();
  const child = log.child({ a: 1 }).child({ b: 2 });
  child.debug("hidden");
  log.level = "debug";
  child.debug("shown");
  log.level = "error";
  child.warn("hidden");
  expect(lines.map((line) => JSON.parse(line).msg)).toEqual(["shown"]);
});

test("a terminal gets readable lines that logged text cannot steer", () => {
  const { log, lines } = capture(true);
  log.warn({ name: "a b", count: 2, err: new Error("boom") }, "Bad \x1b[2Jname");
  expect(lines[0]).toMatch(
    /^\d\d:\d\d:\d\d\.\d{3} WARN {2}Bad \\x1b\[2Jname name="a b" count=2\n {4}Error: boom\n +at /,
  );
});

describe.each([false, true])("on a terminal: %s", (isTTY) => {
  const value = "czNjcjN0LXZhbHVl";
  const secret = { apiVersion: "v1", data: { plain: value }, kind: "Secret", metadata: { name: "db" } };
  const applied = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ data: { a: value } }) };

  test.each<[string, object]>([
    ["a Secret as a field", { object: secret }],
    ["a Secret as the fields", secret],
    ["Secrets deep in a list", { a: [{ b: { items: [secret] } }] }],
    ["a SecretList's bare items", { list: { kind: "SecretList", items: [{ data: { a: value } }] } }],
    ["a Secret without its kind", { input: { type: "Opaque", data: { a: value } } }],
    ["a field called secret", { secret: { data: { a: value } } }],
    ["stringData", { input: { stringData: { a: value } } }],
    ["last-applied-configuration", { metadata: { annotations: applied } }],
    [
      "the same inside an error's text",
      { err: new Error(`Invalid value: ${JSON.stringify(JSON.stringify(applied))}`) },
    ],
    ["a serialized Secret", { body: JSON.stringify(JSON.stringify(secret)) }],
    ["an indented Secret", { body: JSON.stringify({ ...secret, data: { a: value, b: value } }, null, 2) }],
    ["a Secret on an error", { err: Object.assign(new Error("failed"), { object: secret }) }],
    ["a cause's text", { err: new Error("failed", { cause: new Error(`sent Bearer ${value}`) }) }],
    ["a header", { headers: { Authorization: `Basic ${value}` } }],
    ["a kubeconfig user", { user: { token: value, "client-key-data": value, keyData: value, password: value } }],
    ["a private key", { pem: `-----BEGIN RSA PRIVATE KEY-----\n${value}\n-----END RSA PRIVATE KEY-----` }],
    ["a service account's token", { text: `got eyJhbGciOiJSUzI1NiJ9.${value}.c2ln` }],
    ["a password in a URL", { proxy: `http://me:${value}@proxy.invalid:3128` }],
  ])("leaves out %s, in a line and in a child's fields", (_, fields) => {
    const { log, lines } = capture(isTTY);
    log.info(fields, "line");
    log.child(fields).info("child");
    expect(lines).toHaveLength(2);
    expect(lines[0]).toContain("[redacted]");
    expect(lines.join()).not.toContain(value);
  });
});

test("keeps a Secret's name and keys, and a ConfigMap's data", () => {
  const { log, lines } = capture();
  const configMap = { kind: "ConfigMap", data: { a: "b" } };
  log.info(
    { key: "ns/db", secret: "db", configMap, object: { kind: "Secret", data: { user: "eA==" } } },
    "No Bearer token was sent",
  );
  expect(JSON.parse(lines[0]!)).toMatchObject({
    key: "ns/db",
    secret: "db",
    configMap,
    object: { data: { user: "[redacted]" } },
    msg: "No Bearer token was sent",
  });
});
