import { once } from "node:events";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { defineKind } from "@keelson/api";
import { rounds, seeded, until } from "@keelson/controlplane/test/support";
import { issueCertificate, Manager } from "@keelson/manager";
import { certificates, webhookServer } from "../../src/index.ts";
import { Listener } from "../../src/server/listener.ts";
import { MemoryBudget } from "../../src/review/memory.ts";
import { Refusals } from "../../src/server/refusals.ts";
import { routesOf } from "../../src/server/routes.ts";
import { handlersOf } from "../../src/builder/builder.ts";

const MiB = 2 ** 20;
const Note = defineKind({
  group: "example.com",
  version: "v1",
  kind: "Note",
  spec: z.object({ text: z.unknown() }),
  versions: { v2: { spec: z.object({ body: z.unknown() }) } },
});
const pair = await issueCertificate({ commonName: "test", notBefore: 0, notAfter: Date.now() + 3_600_000 });

/** A server with 4 MiB for bodies and 8 MiB of heap. */
async function serve(handler: () => void | Promise<void> = () => {}) {
  const hooks = webhookServer({ certs: certificates() })
    .validate(Note, { path: "/validate" }, ({ spec }) => (spec.text === "small" ? undefined : handler()))
    .convert(Note, Note.versions.v2, {
      toHub: ({ spec }) => ({ spec: { text: spec.body } }),
      fromHub({ spec }) {
        if (spec.text === "bad") throw new Error("no such text");
        return { spec: { body: spec.text } };
      },
    });
  const warnings: object[] = [];
  const log: any = { debug() {}, error() {}, warn: (fields: object) => warnings.push(fields), child: () => log };
  const context: any = { log, metrics: new Manager({ name: "test" }).metrics, operator: {} };
  const memory = { bodies: new MemoryBudget(4 * MiB), heap: new MemoryBudget(8 * MiB) };
  const listener = new Listener(routesOf(handlersOf(hooks), context, memory), pair, {
    log,
    bodies: memory.bodies,
    refusals: new Refusals(context),
    clients: undefined,
  });
  const port = await listener.listen(0);
  onTestFinished(async () => {
    // Whatever became of the requests, all that they took has been given back.
    await until(() => listener.inFlight === 0);
    for (const budget of Object.values(memory)) expect(budget.tryAcquire(budget.size)).toBe(true);
    await listener.close(AbortSignal.abort());
  });
  const open = (path: string, headers = {}) =>
    request({
      host: "127.0.0.1",
      port,
      path,
      method: "POST",
      agent: false,
      rejectUnauthorized: false,
      headers: { "content-type": "application/json", connection: "keep-alive", ...headers },
    }).on("error", () => {});
  const answerTo = async (sent: ReturnType<typeof open>) => {
    const [response] = await once(sent, "response");
    return { code: response.statusCode, ...JSON.parse(await text(response)) };
  };
  const send = (path: string, body: string, headers = {}) => answerTo(open(path, headers).end(body));
  return { open, answerTo, send, memory, warnings };
}

const note = (text: unknown) => ({
  apiVersion: Note.apiVersion,
  kind: "Note",
  metadata: { name: "a" },
  spec: { text },
});
const admission = (text: unknown) =>
  JSON.stringify({
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    request: {
      uid: "1",
      operation: "CREATE",
      kind: { group: "example.com", version: "v1", kind: "Note" },
      object: note(text),
    },
  });
const conversion = (texts: unknown[], indent?: number) =>
  JSON.stringify(
    {
      request: { objects: texts.map(note), uid: "1", desiredAPIVersion: "example.com/v2" },
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "ConversionReview",
    },
    undefined,
    indent,
  );

test("large reviews wait their turn for memory, and small ones pass them", async () => {
  const held = Promise.withResolvers<void>();
  let begun = 0;
  const { send, memory } = await serve(() => (begun++, held.promise));
  const large = Array.from({ length: 8 }, () => send("/validate", admission("x".repeat(1.5 * MiB))));
  await until(() => begun === 2 && memory.bodies.contended);
  expect((await send("/validate", admission("small"))).response.allowed).toBe(true);
  expect((await send("/validate?timeout=1s", admission("x".repeat(2 * MiB)))).code).toBe(429);
  expect(begun).toBe(2);
  held.resolve();
  for (const { response } of await Promise.all(large)) expect(response.allowed).toBe(true);
});

test("a review that cannot fit is refused before it is parsed, with one warning", async () => {
  const { send, warnings } = await serve();
  for (const [path, body] of [
    ["/convert", conversion(["x".repeat(4 * MiB)])],
    ["/validate", admission(Array.from({ length: 200_000 }, () => ({})))],
    ["/convert", conversion([Array.from({ length: 200_000 }, () => [])])],
  ] as const) {
    expect(await send(path, body)).toMatchObject({ code: 413, message: expect.stringContaining("more memory") });
  }
  expect(warnings).toMatchObject([{ code: 413, path: "/convert" }]);
});

test("a caller that stalls or leaves gives its memory to the next", async () => {
  const { open, answerTo, send, memory } = await serve();
  const begin = () => {
    const sent = open("/convert", { "content-length": 4 * MiB });
    sent.write(" ".repeat(MiB));
    return sent;
  };
  const stalled = [begin(), begin()];
  const answers = Promise.any(stalled.map(answerTo));
  await until(() => memory.bodies.contended);
  const next = send("/convert", conversion(["x".repeat(2 * MiB)]));
  expect((await answers).code).toBe(408);
  for (const sent of stalled) sent.destroy();
  expect((await next).response.result.status).toBe("Success");

  const leaving = open("/convert").end(conversion(Array.from({ length: 30 }, () => "x".repeat(100_000))));
  await once(leaving, "response");
  leaving.destroy();
});

test("any list is converted whole and in order, however it is laid out and sent", async () => {
  const random = seeded();
  const { send } = await serve();
  const texts = ['"],{', "\\", '\\"', "é😀", "x".repeat(70_000), { objects: [[], {}] }, null];
  for (let round = 0; round < rounds(15, 300); round++) {
    const list = Array.from({ length: random.pick([0, 1, 2, 40]) }, () => random.pick<unknown>(texts));
    const headers = random.pick([{}, { "transfer-encoding": "chunked" }]);
    const { response } = await send("/convert", conversion(list, random.pick([0, 2])), headers);
    expect(response.result.status).toBe("Success");
    expect(response.convertedObjects.map(({ spec }: any) => spec.body)).toEqual(list);
  }
});

test("a conversion that fails after its answer has begun is still a failure", async () => {
  const { send } = await serve();
  const { response } = await send("/convert", conversion(["x".repeat(MiB), "bad"]));
  expect(response.result).toEqual({ status: "Failure", message: expect.stringContaining("no such text") });
});
