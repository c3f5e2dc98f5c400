import { execFile } from "node:child_process";
import { once } from "node:events";
import { Agent, request, type RequestOptions } from "node:https";
import { connect as connectTcp } from "node:net";
import { text } from "node:stream/consumers";
import { connect as connectTls } from "node:tls";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { z } from "keelson";
import { aborted, defineKind, ownNamespace } from "keelson/api";
import { ConfigMap, CustomResourceDefinition, Deployment, Secret } from "keelson/kinds";
import { connect, isApiError } from "keelson/client";
import { resolveBinaries, sharedControlPlane } from "keelson/controlplane";
import {
  freePort,
  freshNamespace,
  rounds,
  seeded,
  uniqueName,
  until,
} from "../../packages/controlplane/test/support.ts";
import { defineOperator, Manager } from "keelson/manager";
import { startOperator, type Harness } from "keelson/testing";
import { certificates, deny, webhookServer } from "keelson/webhook";

const plane = await sharedControlPlane();
const admin = await connect({ kubeconfig: plane.kubeconfig });
const name = uniqueName("hooks");
const [own, namespace, port] = await Promise.all([freshNamespace(plane), freshNamespace(plane), freePort()]);
const group = `${name}.keelson.dev`;
const items = z.array(z.looseObject({})).optional();
const status = z.object({ phase: z.string().optional() });
const Site = defineKind({
  group,
  version: "v1",
  kind: "Site",
  spec: z.object({ image: z.string(), replicas: z.int().optional(), items }),
  status,
  versions: { v1alpha1: { spec: z.object({ picture: z.string(), things: items }), status } },
  storageVersion: "v1alpha1",
});
const Old = Site.versions.v1alpha1;
const quiet = { healthProbeBindAddress: "0", explainPort: 0, shutdownDelay: 0, logDestination: { write() {} } };
let overran = 0;
let sitesAtStart = 0;

function setup(manager: Manager) {
  const rules = [
    { apiGroups: [group], apiVersions: ["v1"], resources: ["sites/status"], operations: ["UPDATE" as const] },
  ];
  const hooks = webhookServer({ certs: certificates() })
    .reads(ConfigMap, { namespace: ownNamespace, names: ["banned"] })
    .reads(Site)
    .tries(Deployment)
    .permit({ apiGroups: [""], resources: ["namespaces"], verbs: ["get"] })
    .mutate(Site, (site) => {
      (site.metadata.labels ??= {})["a.example/b"] = "c";
      site.spec?.items?.reverse();
    })
    .mutate(Secret, { namespaceSelector: `kubernetes.io/metadata.name=${namespace}` }, (secret) => {
      (secret.data ??= {}).added = "eA==";
    })
    .validate(Site, { timeout: "2s" }, async ({ spec }, ctx) => {
      if (spec.image === "hang") {
        await aborted(ctx.signal);
        overran++;
        return;
      }
      if (spec.image === "discover") {
        const kind = await ctx.client.discover({ apiVersion: "v1", kind: "Namespace" });
        return deny(`found ${(await ctx.client.get(kind!, { name: ctx.namespace! }))?.metadata.name}`);
      }
      if (spec.image === (await ctx.get(ConfigMap, "banned"))?.data?.image) {
        ctx.warn("see the policy");
        return deny([
          { field: "spec.image", message: "is banned" },
          { field: "spec.items[0]", message: "is needed" },
        ]);
      }
      if (spec.replicas === undefined) return;
      const labels = { app: "x" };
      const template = { metadata: { labels }, spec: { containers: [{ name: "x", image: spec.image }] } };
      const wanted = { replicas: spec.replicas, selector: { matchLabels: labels }, template };
      try {
        await ctx.try.create(Deployment, { metadata: { namespace: ctx.namespace, name: "x" }, spec: wanted });
      } catch (error) {
        if (!isApiError(error, "Invalid")) throw error;
        return deny("spec.replicas", "no Deployment can have this");
      }
    })
    .raw({ type: "mutating", name: "status.site.example", path: "/status", rules }, ({ object, subResource }) => {
      if (object) object.status = { phase: subResource };
    })
    .convert(Site, Old, {
      toHub({ spec }) {
        if (spec.picture === "unconvertible") throw new Error("no such picture");
        return { spec: { image: spec.picture, items: spec.things } };
      },
      fromHub: ({ spec }) => ({ spec: { picture: spec.image, things: spec.items } }),
    });
  manager.add(hooks);
  manager.add({
    name: "counter",
    declare: () => ({ reads: [{ kind: Site }] }),
    run: async ({ reader }) => void (sitesAtStart = (await reader.list(Site)).length),
  });
}

let t: Harness;
const agent = new Agent({ keepAlive: true, rejectUnauthorized: false });
const create = (spec: any, options = {}) =>
  admin.create(Site, { metadata: { namespace, generateName: "s-" }, spec }, options);
const mutatePath = `/mutate-${name}-keelson-dev-v1-site`;

async function send(path: string, body: string | Buffer, options: RequestOptions = {}) {
  const headers = { "content-type": "application/json", ...(options.headers as object) };
  const sent = request({ host: "127.0.0.1", port, path, method: "POST", agent, ...options, headers });
  sent.on("error", () => {});
  const [response] = await once(sent.end(body), "response");
  return { code: response.statusCode as number, body: await text(response) };
}

const review = (changes: object = {}) => ({
  apiVersion: "admission.k8s.io/v1",
  kind: "AdmissionReview",
  request: {
    uid: "1",
    kind: { group, version: "v1", kind: "Site" },
    name: "a",
    namespace,
    operation: "UPDATE",
    userInfo: { username: "ann" },
    object: {
      apiVersion: Site.apiVersion,
      kind: "Site",
      metadata: { name: "a" },
      spec: { image: "x", items: [{ a: 1 }] },
    },
    oldObject: { metadata: { name: "a" }, spec: { image: "y" } },
    ...changes,
  },
});

beforeAll(async () => {
  t = await startOperator(defineOperator({ name, installs: [Site], setup }), {
    namespace: own,
    clusterWide: true,
    ownCertificates: true,
    options: { webhookPort: port },
    before: (harness) => harness.create(ConfigMap, { metadata: { name: "banned" }, data: { image: "bad" } }),
  });
});

afterAll(async () => {
  await admin.delete(CustomResourceDefinition, { name: `sites.${group}` });
  await until(async () => !(await admin.get(CustomResourceDefinition, { name: `sites.${group}` })));
  agent.destroy();
  await t.stop();
  await admin.close();
});

test("kubectl prints field errors and warnings as it does the server's own", async () => {
  const { kubectl } = await resolveBinaries(["kubectl"]);
  const run = promisify(execFile)(kubectl, ["--kubeconfig", plane.kubeconfig, "create", "--validate=false", "-f", "-"]);
  const site = {
    apiVersion: Site.apiVersion,
    kind: "Site",
    metadata: { namespace, name: "a" },
    spec: { image: "bad" },
  };
  run.child.stdin!.end(JSON.stringify(site));
  const { stderr } = await run.catch((error) => error);
  expect(stderr).toContain("Warning: see the policy");
  expect(stderr).toMatch(/The Site "a" is invalid: \n\* spec.image: is banned\n\* spec.items\[0\]: is needed/);
});

test("a handler dry-runs a declared write, and reads a kind that it discovers", async () => {
  await expect(create({ image: "x", replicas: -1 })).rejects.toThrow("no Deployment can have this");
  await create({ image: "x", replicas: 1 });
  expect((await admin.list(Deployment, { namespace })).items).toEqual([]);
  await expect(create({ image: "discover" })).rejects.toMatchObject({
    code: 403,
    message: expect.stringContaining(`found ${namespace}`),
  });
});

test("a handler that overruns is aborted, and denied before the API server gives up", async () => {
  await expect(create({ image: "hang" })).rejects.toThrow(
    /denied the request: webhook validate\.site.* before the deadline/,
  );
  expect(overran).toBe(1);
});

test("the server's own error is given for a wrong type", async () => {
  await expect(create({ image: "x", items: "text" })).rejects.toThrow(/spec.items.*must be of type array/);
});

test("bytes that are not UTF-8 pass through a mutation", async () => {
  const raw = Buffer.from([0xff, 0xfe, 0, 0x80]).toString("base64");
  const { data } = await admin.create(Secret, { metadata: { namespace, name: "bytes" }, data: { raw } });
  expect(data).toEqual({ raw, added: "eA==" });
});

test("a raw handler edits a subresource", async () => {
  const { metadata } = await create({ image: "x" });
  const { status } = await admin.patch(
    Site,
    metadata,
    { merge: { status: { phase: "x" } } },
    { subresource: "status" },
  );
  expect(status?.phase).toBe("status");
});

test("large integers and odd keys survive being moved by a mutation and converted both ways", async () => {
  const list = [
    '{"__proto__":{"a/b~c":9007199254740993},"constructor":1}',
    '{"n":9223372036854775807}',
    '{"n":9223372036854775806}',
  ];
  const body = `{"apiVersion":"${Site.apiVersion}","kind":"Site","metadata":{"name":"big"},"spec":{"image":"x","items":[${list.join()}]}}`;
  const api = { port: Number(new URL(plane.url).port), headers: { authorization: `Bearer ${plane.token}` } };
  const reply = await send(`/apis/${Site.apiVersion}/namespaces/${namespace}/sites`, body, api);
  expect(reply.body).toContain(`"items":[${list.toReversed().join()}]`);
  const stored = await send(`/apis/${Old.apiVersion}/namespaces/${namespace}/sites/big`, "", { ...api, method: "GET" });
  expect(stored.body).toContain(`"things":[${list.toReversed().join()}]`);
});

test("a conversion that throws names the object", async () => {
  const object = { metadata: { namespace, name: "broken" }, spec: { picture: "unconvertible" } };
  await expect(admin.create(Old, object)).rejects.toThrow(/cannot convert .*broken to .*: no such picture/);
});

test("what is not a review gets a clear 4xx", async () => {
  const good = JSON.stringify(review());
  const large = Buffer.alloc(33 * 2 ** 20, " ");
  for (const [code, message, path, body, options] of [
    [404, "no webhook", "/nothing", good],
    [405, "must be POST", mutatePath, good, { method: "PUT" }],
    [415, "application/json", mutatePath, good, { headers: { "content-type": "text/plain" } }],
    [400, "not valid JSON", mutatePath, ""],
    [400, "not valid JSON", mutatePath, good.slice(0, -1)],
    [400, "admission.k8s.io/v1", mutatePath, good.replace("io/v1", "io/v1beta1")],
    [400, "request.object", mutatePath, JSON.stringify(review({ object: null }))],
    [400, "takes only", mutatePath, JSON.stringify(review({ kind: { kind: "Pod" } }))],
    [400, "deeper than 1000", mutatePath, "[".repeat(5_000_000)],
    [400, "out of range", mutatePath, "[1e999]"],
    [400, "ConversionReview", "/convert", good],
    [413, "32 MiB", mutatePath, large],
    [413, "32 MiB", mutatePath, large, { headers: { "transfer-encoding": "chunked" } }],
  ] as const) {
    expect(await send(path, body, options)).toEqual({ code, body: expect.stringContaining(message) });
  }
  const deep = good.replace('{"a":1}', `{"a":${"[".repeat(990)}${"]".repeat(990)}},{}`);
  expect(JSON.parse((await send(mutatePath, deep)).body).response.allowed).toBe(true);
});

test("a damaged review is answered or refused, and never fails the server", async () => {
  const random = seeded();
  const junk: unknown[] = [
    null,
    0,
    "",
    "x",
    true,
    [],
    {},
    [null],
    { toString: 1 },
    "DELETE",
    "CONNECT",
    1e300,
    "\ud800",
  ];
  const damage = (node: any): void => {
    const key = random.pick(Object.keys(node));
    const inner = node[key];
    if (inner && typeof inner === "object" && Object.keys(inner).length > 0 && random.next() < 0.75) damage(inner);
    else node[key] = structuredClone(random.pick([...junk, undefined]));
  };
  const paths = [mutatePath, mutatePath.replace("mutate", "validate"), "/status", "/convert"];
  for (let round = 0; round < rounds(300, 30_000); round++) {
    const path = random.pick(paths);
    const objects = [review().request.object];
    const conversion = { apiVersion: "apiextensions.k8s.io/v1", kind: "ConversionReview" };
    const value =
      path === "/convert"
        ? { ...conversion, request: { uid: "1", desiredAPIVersion: Old.apiVersion, objects } }
        : review();
    for (let count = random.int(0, 3); count > 0; count--)
      damage(random.next() < 0.9 && value.request?.uid ? value.request : value);
    const bytes = Buffer.from(JSON.stringify(value));
    if (random.next() < 0.2) bytes[random.int(0, bytes.length - 1)] = random.int(0, 255);
    const { code, body } = await send(path, bytes);
    expect([200, 400], bytes.toString()).toContain(code);
    if (code === 200) expect(JSON.parse(body).response.uid).toBe(JSON.parse(bytes.toString()).request.uid);
  }
});

test("slow clients are cut off, and hold up nobody", async () => {
  const slow = Array.from({ length: 20 }, () => {
    const socket = connectTls({ host: "127.0.0.1", port, rejectUnauthorized: false });
    const head = `POST ${mutatePath}?timeout=1s HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\ncontent-length: 99`;
    socket.write(`${head}\r\n\r\n{`);
    return text(socket);
  });
  await create({ image: "x" });
  for (const answer of await Promise.all(slow)) expect(answer).toMatch(/^HTTP\/1.1 408/);
});

test("requests are counted under controller-runtime's names", async () => {
  const metrics = await t.operator.metrics();
  expect(metrics).toMatch(
    new RegExp(`controller_runtime_webhook_requests_total{webhook="${mutatePath}",code="200"} [1-9]`),
  );
  expect(metrics).toContain(`controller_runtime_webhook_requests_in_flight{webhook="${mutatePath}"} 0`);
  expect(metrics).toContain('controller_runtime_webhook_latency_seconds_bucket{le="0.005",webhook="/convert"}');
});

test("client certificates can be required, and requests are answered while endpoints drain", async () => {
  const webhookPort = await freePort();
  const options = { ...quiet, name: uniqueName(), namespace: own, kubeconfig: plane.kubeconfig, webhookPort };
  const strict = new Manager({ ...options, shutdownDelay: "2s" });
  const clientCertificates = { ca: plane.ca, names: ["apiserver"] };
  strict.add(webhookServer({ certs: certificates(), clientCertificates }).mutate(Site, () => {}));
  const done = strict.run();
  onTestFinished(() => (strict.stop("done"), done));
  const [known, other] = await Promise.all([plane.clientCertificate("apiserver"), plane.clientCertificate("other")]);
  const call = async (pair?: object) =>
    (await send(mutatePath, JSON.stringify(review()), { port: webhookPort, ...pair })).code;

  await until(async () => (await call(known)) === 200);
  expect(await call(other)).toBe(403);
  await expect(call()).rejects.toThrow();
  strict.stop("as on SIGTERM");
  expect(await call({ ...known, agent: new Agent({ rejectUnauthorized: false }) })).toBe(200);
  await done;
  await expect(call(known)).rejects.toThrow();
});

test("a caller that connected just before the stop is answered", async () => {
  const webhookPort = await freePort();
  const stopping = new Manager({
    ...quiet,
    name: uniqueName(),
    namespace: own,
    kubeconfig: plane.kubeconfig,
    webhookPort,
  });
  stopping.add(webhookServer({ certs: certificates() }).mutate(Site, () => {}));
  const done = stopping.run();
  const dial = async () => {
    const socket = connectTls({ host: "127.0.0.1", port: webhookPort, rejectUnauthorized: false });
    await once(socket, "secureConnect");
    return socket;
  };
  const socket = await until(dial);
  const answer = text(socket);
  stopping.stop("as on SIGTERM");
  const listens = () =>
    new Promise((resolve) => {
      const probe = connectTcp(webhookPort, "127.0.0.1", () => resolve(probe.destroy())).on("error", () =>
        resolve(false),
      );
    });
  await until(async () => !(await listens()), { interval: 1 });
  socket.write("GET /nothing HTTP/1.1\r\nhost: x\r\n\r\n");
  expect(await answer).toMatch(/^HTTP\/1.1 404/);
  await done;
});

test("start-up completes although the cache needs this replica's own conversion webhook", async () => {
  await create({ image: "x" });
  await t.operator.restart();
  await t.eventually(() => sitesAtStart > 0);
});
