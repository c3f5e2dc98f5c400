import * as fs from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { systemClock, type Logger } from "@keelson/api";
import { Credentials } from "../../src/config/credentials.ts";
import { loadConfig } from "../../src/config/load.ts";
import { failure, folder, listen } from "../support.ts";

const jwt = (exp: number) => `eyJ9.${Buffer.from(JSON.stringify({ exp })).toString("base64url")}.sig`;
const expired = jwt(1);
const read = (file: string) => fs.readFileSync(file, "utf8");
const head = `current-context: x
contexts: [{name: x, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}]
`;

/** An issuer whose refresh tokens work once, and a clock that can jump. */
async function setUp({ rotates = true, wantsForm = false } = {}) {
  let ahead = 0;
  const clock = { ...systemClock, now: () => Date.now() + ahead, monotonic: () => performance.now() + ahead };
  const issuer = { issued: [] as string[], refresh: "refresh-0", meanwhile() {} };
  const serve = async (request: IncomingMessage, response: ServerResponse) => {
    const answer = (code: number, body: object) => void response.writeHead(code).end(JSON.stringify(body));
    if (request.method === "GET") return answer(200, { token_endpoint: `${url}/token` });
    const form = new URLSearchParams(await text(request));
    const known = wantsForm
      ? form.get("client_secret") === "007"
      : request.headers.authorization === `Basic ${btoa("cli:007")}`;
    if (!known) return answer(401, { error: "invalid_client" });
    if (form.get("refresh_token") !== issuer.refresh) {
      return answer(400, { error: "invalid_grant", error_description: form.get("refresh_token") });
    }
    issuer.issued.push(jwt(Math.floor(clock.now() / 1000) + 3600));
    if (rotates) issuer.refresh = `refresh-${issuer.issued.length}`;
    issuer.meanwhile();
    answer(200, { id_token: issuer.issued.at(-1), refresh_token: rotates ? issuer.refresh : undefined });
  };
  const server = createServer((request, response) => void serve(request, response));
  const url = `http://127.0.0.1:${await listen(server)}`;
  const users = (tokens = `id-token: ${expired} # short-lived\n        refresh-token: refresh-0`) => `# Mine
users:
- name: u   # at work
  user:
    auth-provider:
      name: oidc
      config:
        client-id: cli
        client-secret: 007
        ${tokens}
        idp-issuer-url: '${url}'
`;
  const warnings: string[] = [];
  const log = { warn: (message: string) => void warnings.push(message) } as Logger;
  const client = async (...files: string[]) => {
    const target = await loadConfig({ env: { KUBECONFIG: files.join(delimiter) } });
    const credentials = new Credentials(
      target,
      { env: {}, clock, signal: new AbortController().signal, timeout: 1 },
      log,
    );
    return async () => (credentials.fresh ?? (await credentials.load())).authorization?.slice("Bearer ".length);
  };
  const fileOf = (config: string | object) => join(folder({ config }), "config");
  const renewed = (before: string) =>
    before.replace(expired, issuer.issued.at(-1)!).replace("refresh-0", issuer.refresh);
  return { issuer, url, users, warnings, client, fileOf, renewed, skip: (ms: number) => (ahead += ms) };
}

test("refreshed tokens are saved in the file that defines the user, and nothing else changes", async () => {
  const { issuer, users, client, renewed, warnings } = await setUp();
  const root = folder({ first: head, "real/second": users(), third: users() });
  const [first, link, real, third] = ["first", "second", "real/second", "third"].map((name) => join(root, name));
  fs.symlinkSync(real!, link!);
  fs.chmodSync(real!, 0o640);
  const { ino, mode } = fs.statSync(real!);
  const token = await client(first!, link!, third!);
  expect(await token()).toBe(issuer.issued[0]);
  expect([first!, real!, third!].map(read)).toEqual([head, renewed(users()), users()]);
  expect(fs.statSync(link!)).toMatchObject({ ino, mode });
  expect(fs.readdirSync(root, { recursive: true, encoding: "utf8" }).sort()).toEqual([
    "first",
    "real",
    "real/second",
    "second",
    "third",
  ]);
  expect(warnings).toEqual([]);
});

test("saving keeps the layout of any kubeconfig", async () => {
  const { issuer, url, users, client, fileOf, warnings } = await setUp();
  const config = `"client-id": "cli", "client-secret": "007", "idp-issuer-url": "${url}", "refresh-token": "refresh-0"`;
  const json = `{"current-context": "x", "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
    "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
    "users": [{"name": "u", "user": {"auth-provider": {"name": "oidc", "config": {${config}}}}}]}`;
  const yaml = (id: string) => head + users(`${id}refresh-token: refresh-0`);
  const next = "\n        ";
  const crlf = (lines: string) => lines.replaceAll("\n", "\r\n");
  const cases: [before: string, after: string][] = [
    [json, json.replace('"refresh-token"', '"id-token": "ID", $&')],
    [crlf(yaml("")), crlf(yaml(`id-token: "ID"${next}`))],
    [yaml(`id-token:${next}`), yaml(`id-token: "ID"${next}`)],
    [yaml(`id-token: # later${next}`), yaml(`id-token: "ID" # later${next}`)],
    [yaml(`id-token: >-${next}  ${expired}${"x".repeat(200)}${next}`), yaml(`id-token: "ID"${next}`)],
    [`x: &t '${expired}'\n${yaml(`id-token: *t${next}`)}`, `x: &t "ID"\n${yaml(`id-token: *t${next}`)}`],
  ];
  for (const [before, after] of cases) {
    issuer.refresh = "refresh-0";
    const file = fileOf(before);
    const token = await (await client(file))();
    expect(read(file)).toBe(after.replace("ID", token!).replace("refresh-0", issuer.refresh));
  }
  expect(warnings).toEqual([]);
});

test("clients that share a kubeconfig spend each refresh token once, and only at expiry", async () => {
  const { issuer, users, client, fileOf, skip } = await setUp();
  const file = fileOf(head + users());
  const clients = await Promise.all([file, file, file].map((each) => client(each)));
  for (const [wait, count] of [
    [0, 1],
    [120_000, 1],
    [3_600_000, 2],
  ] as const) {
    skip(wait);
    const tokens = await Promise.all(clients.map((token) => token()));
    expect(issuer.issued).toHaveLength(count);
    expect(new Set(tokens)).toEqual(new Set([issuer.issued.at(-1)]));
  }
});

test("a refresh token that the issuer does not replace is kept, wherever it wants the secret", async () => {
  const { issuer, users, client, fileOf, skip, renewed } = await setUp({ rotates: false, wantsForm: true });
  const file = fileOf(head + users());
  const token = await client(file);
  await token();
  skip(3_600_000);
  expect(await token()).toBe(issuer.issued[1]);
  expect(read(file)).toBe(renewed(head + users()));
});

test("what another program writes during a refresh stays", async () => {
  const { issuer, users, client, fileOf, renewed } = await setUp();
  const file = fileOf(head + users());
  issuer.meanwhile = () => fs.appendFileSync(file, "preferences: {}\n");
  await (
    await client(file)
  )();
  expect(read(file)).toBe(`${renewed(head + users())}preferences: {}\n`);

  const signedIn = head + users("refresh-token: another-login");
  fs.writeFileSync(file, head + users(`refresh-token: ${issuer.refresh}`));
  issuer.meanwhile = () => fs.writeFileSync(file, signedIn);
  await (
    await client(file)
  )();
  expect(read(file)).toBe(signedIn);
});

test.each<[string, (file: string) => void, (file: string) => void]>([
  ["read-only", (file) => fs.chmodSync(file, 0o400), (file) => fs.chmodSync(file, 0o600)],
  ["locked", (file) => fs.writeFileSync(`${file}.lock`, ""), (file) => fs.rmSync(`${file}.lock`)],
])("a %s kubeconfig is left alone with a warning, and saved once it can be", async (_, block, unblock) => {
  const { issuer, users, client, fileOf, renewed, skip, warnings } = await setUp();
  const file = fileOf(head + users());
  block(file);
  const token = await client(file);
  // Once a token is issued, time runs fast, so that the wait for the lock is short.
  let hurry: NodeJS.Timeout | undefined;
  issuer.meanwhile = () => void (hurry = setTimeout(skip, 200, 2000));
  onTestFinished(() => clearTimeout(hurry));
  await token();
  skip(3_600_000);
  expect(await token()).toBe(issuer.issued[1]);
  expect(read(file)).toBe(head + users());
  expect(warnings[0]).toContain(`Cannot save the refreshed OIDC tokens in ${file}`);
  unblock(file);
  skip(60_000);
  await token();
  expect(read(file)).toBe(renewed(head + users()));
});

test("a lock that a crash left does not stop a refresh", async () => {
  const { issuer, users, client, fileOf, skip } = await setUp();
  const file = fileOf(head + users());
  fs.writeFileSync(`${file}.keelson-lock`, "");
  skip(31_000);
  expect(await (await client(file))()).toBe(issuer.issued[0]);
  expect(fs.existsSync(`${file}.keelson-lock`)).toBe(false);
});

test("a refused refresh names the user and the cause, and no token", async () => {
  const { users, client, fileOf } = await setUp();
  const { message } = await failure((await client(fileOf(head + users("refresh-token: spent-token"))))());
  expect(message).toMatch(/the user "u" in .*config gave no token: .*invalid_grant\). Sign in again/);
  expect(message).not.toContain("spent-token");
});
