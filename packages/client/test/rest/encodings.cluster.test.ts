// A real API server behind a gateway that can make it look newer, or mishandle protobuf.
import { createServer } from "node:http";
import { request } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { dynamicKind, type KubeObject } from "@keelson/api";
import { ConfigMap, Pod } from "@keelson/api/kinds";
import { sharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, until } from "@keelson/controlplane/test/support";
import { releases } from "../../src/codec/protobuf/table.generated.ts";
import { connect, type WatchEvent } from "../../src/index.ts";
import { failure, kubeconfigOf, listen } from "../support.ts";

/** The end of a ConfigMap's data, and then its field 4, `immutable`: a pointer to false. */
const newerField = Buffer.from("NEWER\x20\x00");

interface Gateway {
  gitVersion?: string;
  fault?: "strips Accept" | "drops Content-Type" | "refuses protobuf" | "calls JSON protobuf";
}

async function setUp(gateway: Gateway = {}) {
  const plane = await sharedControlPlane();
  const namespace = await freshNamespace(plane);
  const asked: string[] = [];
  const watches = new Set<{ end(): unknown }>();
  const server = createServer(({ url = "", headers: { accept = "" } }, response) => {
    const offered = accept.includes("protobuf");
    const verb = url === "/version" ? "version" : url.includes("watch=true") ? "watch" : "list";
    asked.push(verb === "version" ? verb : `${verb} ${offered ? "protobuf" : "json"}`);
    const { gitVersion, fault } = gateway;
    if (verb === "version" && gitVersion) return void response.end(JSON.stringify({ gitVersion }));
    if (offered && fault === "refuses protobuf") return void response.writeHead(406).end();
    const strips = fault === "strips Accept" || fault === "calls JSON protobuf";
    const headers = { authorization: `Bearer ${plane.token}`, accept: strips ? "application/json" : accept };
    const call = request(plane.url + url, { ca: plane.ca, headers, agent: false }, (reply) => {
      const lies = offered && fault === "calls JSON protobuf";
      const type = lies ? "application/vnd.kubernetes.protobuf" : reply.headers["content-type"];
      response.writeHead(reply.statusCode!, fault === "drops Content-Type" ? {} : { "content-type": type });
      response.flushHeaders();
      let held = Buffer.alloc(0);
      reply.on("data", (chunk: Buffer) => {
        const bytes = Buffer.concat([held, chunk]);
        // Field 15 is what a newer server might have added.
        for (let at; (at = bytes.indexOf(newerField)) >= 0;) bytes[at + 5] = 15 << 3;
        held = bytes.subarray(verb === "list" ? Math.max(0, bytes.length - newerField.length) : bytes.length);
        response.write(bytes.subarray(0, bytes.length - held.length));
      });
      reply.on("end", () => response.end(held)).on("error", () => {});
    });
    call.on("error", () => {}).end();
    response.on("close", () => (call.destroy(), watches.delete(response)));
    if (verb === "watch") watches.add(response);
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const client = await connect({ kubeconfig: kubeconfigOf({ server: url }, {}) });
  const direct = await connect({ kubeconfig: plane.kubeconfig });
  onTestFinished(() => Promise.all([client.close(), direct.close()]).then());
  const create = (name: string, newer = false, size = 0) =>
    direct.create(ConfigMap, {
      metadata: { namespace, name, labels: { mine: "" } },
      data: { a: "x".repeat(size), z: newer ? "NEWER" : "" },
      immutable: false,
    });
  return { client, direct, asked, watches, create, mine: { namespace, labelSelector: "mine" } };
}

async function take(events: AsyncIterable<WatchEvent<KubeObject>>, count: number) {
  const objects: KubeObject[] = [];
  for await (const event of events) if (event.type !== "BOOKMARK" && objects.push(event.object) === count) break;
  return objects;
}

const contents = (objects: readonly any[]) =>
  objects.map(({ metadata, data, immutable }) => [metadata.name, data.z, immutable]);

test("built-in kinds ask for protobuf, after one look at the version for all", async () => {
  const { client, asked, mine } = await setUp();
  const found = dynamicKind({ apiVersion: "v1", kind: "Secret", plural: "secrets", scope: "Namespaced" });
  const [{ resourceVersion }] = await Promise.all([client.list(Pod, mine), client.list(found, mine)]);
  await client.watch(Pod, { ...mine, resourceVersion });
  expect(asked).toEqual(["version", "list protobuf", "list protobuf", "watch protobuf"]);
});

test.for([`v1.${releases.newest + 1}.0`, `v1.${releases.oldest - 1}.9`, "v2.30.0", "unknown"])(
  "a server of version %s is read in JSON",
  async (gitVersion) => {
    const { client, asked, mine } = await setUp({ gitVersion });
    await client.watch(Pod, { ...mine, resourceVersion: (await client.list(Pod, mine)).resourceVersion });
    expect(asked).toEqual(["version", "list json", "watch json"]);
  },
);

test("a server that restarts as a newer version is read in JSON from then on", async () => {
  const gateway: Gateway = {};
  const { client, asked, watches, mine } = await setUp(gateway);
  const options = { ...mine, resourceVersion: (await client.list(Pod, mine)).resourceVersion };
  const events = await client.watch(Pod, options);
  gateway.gitVersion = `v1.${releases.newest + 1}.0-gke.1`;
  for (const watch of watches) watch.end();
  await Array.fromAsync(events);
  await client.watch(Pod, options);
  expect(asked).toEqual(["version", "list protobuf", "watch protobuf", "version", "watch json"]);
});

test("a watch that meets an unknown field, even a zero, goes on in JSON and loses no event or field", async () => {
  const { client, asked, watches, create, mine } = await setUp();
  const events = await client.watch(ConfigMap, {
    ...mine,
    resourceVersion: (await create("0")).metadata.resourceVersion,
  });
  const created = [await create("a"), await create("b"), await create("c", true), await create("d")];
  expect(await take(events, 4)).toEqual(created);
  await until(() => watches.size === 0);
  await client.list(ConfigMap, mine);
  await client.list(Pod, mine);
  expect(asked).toEqual(["version", "watch protobuf", "watch json", "version", "list json", "list protobuf"]);
});

test.for([
  [true, 10, 0],
  [true, 10, 4],
  [true, 2, 3],
  [false, 10, 4],
  [false, 2, 3],
] as const)(
  "a list that meets an unknown field gives one whole snapshot (lean: %s, pages of %i, at %i)",
  async ([lean, pageSize, newer]) => {
    const { client, direct, asked, create, mine } = await setUp();
    const created = [];
    for (let at = 0; at < 6; at++) created.push(await create(`m${at}`, at === newer, 70_000));
    const items = [];
    const versions = new Set<string>();
    for await (const page of client.pages(ConfigMap, { ...mine, lean, pageSize })) {
      // This shifts every later object by one, in any but the same snapshot.
      if (items.length === 0) await direct.delete(ConfigMap, created[0]!.metadata);
      items.push(...page.items);
      versions.add(page.resourceVersion);
    }
    expect(contents(items)).toEqual(contents(created));
    expect(versions.size).toBe(1);
    expect([asked[1], asked.at(-1)]).toEqual(["list protobuf", "list json"]);
  },
);

test.for(["strips Accept", "drops Content-Type", "refuses protobuf", "calls JSON protobuf"] as const)(
  "lists and watches work behind a gateway that %s",
  async (fault) => {
    const [listing, watching] = await Promise.all([setUp({ fault }), setUp({ fault })]);
    const listed = await listing.create("a");
    expect((await listing.client.list(ConfigMap, listing.mine)).items).toEqual([listed]);
    const { resourceVersion } = (await watching.create("a")).metadata;
    const events = await watching.client.watch(ConfigMap, { ...watching.mine, resourceVersion });
    const watched = await watching.create("b");
    expect(await take(events, 1)).toEqual([watched]);
  },
);

test("a refusal in protobuf is the same error as in JSON", async () => {
  const errors = [];
  for (const gateway of [{}, { fault: "strips Accept" }] as const) {
    const { client } = await setUp(gateway);
    const { message, status } = await failure(client.list(Pod, { fieldSelector: "spec.unknown=1" }));
    errors.push({ message, status });
  }
  expect(errors[0]!.message).toMatch(/BadRequest \(400\): .*spec\.unknown/);
  expect(errors[0]).toEqual(errors[1]);
});
