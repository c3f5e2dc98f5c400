import { get } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { until } from "@keelson/controlplane/test/support";
import { parseAddress } from "../../src/config/address.ts";
import { serveExplain } from "../../src/servers/explain.ts";
import { serveProbes } from "../../src/servers/probes.ts";
import { createLogger } from "../../src/observability/log.ts";
import type { Check } from "../../src/runnable/runnable.ts";
import { manualClock } from "@keelson/api/test/manual-clock";

function capture() {
  const lines: Record<string, unknown>[] = [];
  return { lines, log: createLogger({ destination: { write: (line) => lines.push(JSON.parse(line)) } }) };
}

function ask(port: number | undefined, path: string, headers = {}) {
  return new Promise<[number | undefined, string]>((resolve, reject) => {
    get({ host: "127.0.0.1", port, path, headers }, (reply) =>
      resolve(text(reply).then((body) => [reply.statusCode, body])),
    ).on("error", reject);
  });
}

async function probes(initial: Record<string, Check>, address = "127.0.0.1:0") {
  const [clock, checks, { log, lines }] = [manualClock(), new Map(Object.entries(initial)), capture()];
  const server = await serveProbes({
    address,
    healthz: () => new Map([["ping", pass]]),
    readyz: () => checks,
    clock,
    log,
  });
  onTestFinished(() => server.close());
  return { ...server, clock, checks, lines, get: (path: string) => ask(server.port, path) };
}

const pass = () => {};
const fail = () => {
  throw new Error("no database");
};

describe("probes", () => {
  test("answer as Kubernetes components do", async () => {
    const { get, port } = await probes({ b: pass, "child/a": pass });
    expect(await get("/healthz")).toEqual([200, "ok"]);
    expect(await get("/readyz/")).toEqual([200, "ok"]);
    expect(await get("/readyz?verbose=0")).toEqual([200, "[+]b ok\n[+]child/a ok\nhealthz check passed\n"]);
    expect(await get("/readyz/child/a")).toEqual([200, "ok"]);
    expect(await get("/readyz/ping")).toEqual([404, "404 page not found\n"]);
    const { headers } = await fetch(`http://127.0.0.1:${port}/healthz`);
    expect([headers.get("content-type"), headers.get("x-content-type-options")]).toEqual([
      "text/plain; charset=utf-8",
      "nosniff",
    ]);
  });

  test("withhold the reason for a failure, log it once, and can exclude it", async () => {
    const { get, lines, checks } = await probes({ db: fail, a: pass });
    expect(await get("/readyz")).toEqual([500, "[+]a ok\n[-]db failed: reason withheld\nhealthz check failed\n"]);
    expect(await get("/readyz/db")).toEqual([500, "internal server error: no database\n"]);
    expect(await get("/readyz?exclude=db")).toEqual([200, "ok"]);
    expect(await get("/readyz?verbose&exclude=db&exclude=y&exclude=x")).toEqual([
      200,
      '[+]a ok\n[+]db excluded: ok\nwarn: some health checks cannot be excluded: no matches for "x","y"\nhealthz check passed\n',
    ]);
    expect(lines).toMatchObject([{ check: "db", reason: "no database" }]);
    checks.delete("db");
    expect(await get("/readyz")).toEqual([200, "ok"]);
  });

  test("a check that hangs fails alone, within the kubelet's second", async () => {
    let signal: AbortSignal | undefined;
    const { get, clock } = await probes({ a: pass, hung: (given) => new Promise(() => (signal = given)) });
    const answer = get("/readyz");
    await until(() => signal);
    await clock.advance(900);
    expect(await answer).toEqual([500, "[+]a ok\n[-]hung failed: reason withheld\nhealthz check failed\n"]);
    expect([signal?.aborted, clock.timers.size]).toEqual([true, 0]);
  });

  test("an advisory check is shown and not counted", async () => {
    const { get } = await probes({ caches: Object.assign(() => fail(), { advisory: true }) });
    expect(await get("/readyz")).toEqual([200, "ok"]);
    expect(await get("/readyz?verbose")).toEqual([
      200,
      "[-]caches failed: reason withheld (not counted)\nhealthz check passed\n",
    ]);
  });

  test("listen without a host, name the flag when the port is taken, and free it on closing", async () => {
    const { get, port, close } = await probes({}, ":0");
    expect(await get("/healthz")).toEqual([200, "ok"]);
    await expect(probes({}, `:${port}`)).rejects.toThrow(
      "the port is taken. Choose another with --health-probe-bind-address",
    );
    await close();
    expect((await probes({}, `:${port}`)).port).toBe(port);
  });
});

test("reads addresses as Go does", () => {
  expect([":8081", "[::1]:1", "localhost:0", "0"].map(parseAddress)).toEqual([
    { port: 8081 },
    { host: "::1", port: 1 },
    { host: "localhost", port: 0 },
    undefined,
  ]);
  for (const bad of ["8081", ":70000", "::1:80", "http://a:1"])
    expect(() => parseAddress(bad)).toThrow("is not an address");
});

test("explain answers about a subject, only under a loopback name, and only warns of a taken port", async () => {
  const { log, lines } = capture();
  const { port, close } = await serveExplain({ port: 0, inspect: (subject) => ({ subject }), log });
  onTestFinished(close);
  expect(await ask(port, "/explain")).toEqual([200, "{}"]);
  expect(await ask(port, "/explain?kind=Site&namespace=&name=a%26b")).toEqual([
    200,
    '{"subject":{"kind":"Site","name":"a&b"}}',
  ]);
  expect((await ask(port, "/explain?kind=Site"))[0]).toBe(400);
  expect((await ask(port, "/explain", { host: "localhost:9" }))[0]).toBe(200);
  expect((await ask(port, "/explain", { host: "localhost.example.invalid" }))[0]).toBe(403);

  expect((await serveExplain({ port: port!, inspect: () => ({}), log })).port).toBeUndefined();
  expect(lines).toMatchObject([{ level: "warn", msg: expect.stringContaining("--explain-port") }]);
});
