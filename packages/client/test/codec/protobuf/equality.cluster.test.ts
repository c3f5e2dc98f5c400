// Random objects would not pass validation, so they are put straight into the etcd of a private control plane.
import { request } from "node:https";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Kind, KubeObject } from "@keelson/api";
import * as builtIn from "@keelson/api/kinds";
import { startControlPlane, startFaultProxy, type ControlPlane, type FaultProxy } from "@keelson/controlplane";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { accept } from "../../../src/codec/negotiate.ts";
import { connect, type Client, type Connection, type WatchOptions } from "../../../src/index.ts";
import { brokenText, randomValue, type OpenApiSchema } from "./random-objects.ts";

let plane: ControlPlane;
let protobufProxy: FaultProxy, jsonProxy: FaultProxy;
let protobuf: Connection, json: Connection;
const documents = new Map<string, Record<string, OpenApiSchema>>();

beforeAll(async () => {
  // The server must not act on random objects: it would call their webhooks, and random priority levels crash it.
  const admission = "MutatingAdmissionWebhook,ValidatingAdmissionWebhook,ValidatingAdmissionPolicy";
  const apiServerFlags = ["--enable-priority-and-fairness=false", `--disable-admission-plugins=${admission}`];
  plane = await startControlPlane({ controllerManager: false, apiServerFlags });
  [protobufProxy, jsonProxy] = await Promise.all([startFaultProxy(plane), startFaultProxy(plane)]);
  jsonProxy.inject(({ path }) => path === "/version", { type: "status", code: 403 });
  protobuf = await connect({ kubeconfig: protobufProxy.kubeconfig });
  json = await connect({ kubeconfig: jsonProxy.kubeconfig });
});

afterAll(async () => {
  await Promise.all([protobuf, json, protobufProxy, jsonProxy].map((each) => each.close()));
  await plane.stop();
});

const etcdFolders: Record<string, string> = {
  APIService: "apiregistration.k8s.io/apiservices",
  CustomResourceDefinition: "apiextensions.k8s.io/customresourcedefinitions",
  Endpoints: "services/endpoints",
  Ingress: "ingress",
  Node: "minions",
  ReplicationController: "controllers",
  Service: "services/specs",
};
const notUtf8 = ["f09f9841", "e28241ff", "eda080c0", "f4908080", "c3c3a9e2"].map((hex) => Buffer.from(hex, "hex"));

/** The others are never stored, so they have no watch. */
const kinds = Object.values(builtIn as Record<string, Kind>).filter(
  ({ kind, builtIn }) => builtIn && !/Review$|^Binding$|^ComponentStatus$/.test(kind),
);

function get(path: string, accept: string): Promise<Buffer> {
  const headers = { authorization: `Bearer ${plane.token}`, accept };
  return new Promise((resolve, reject) => {
    request(plane.url + path, { ca: plane.ca, headers }, (reply) => {
      const body = buffer(reply);
      if (reply.statusCode === 200) resolve(body);
      else body.then((text) => reject(new Error(`${path}: ${text.toString()}`)), reject);
    })
      .on("error", reject)
      .end();
  });
}

async function eventsUntil(client: Client, kind: Kind, options: WatchOptions, name: string) {
  const events = [];
  for await (const event of await client.watch(kind, options)) {
    if (event.type !== "BOOKMARK") events.push(event);
    if (event.type !== "BOOKMARK" && event.object.metadata.name === name) break;
  }
  return events;
}

/** Strict equality, in which the order of keys counts too, but for the place of `kind` and `apiVersion`. */
function expectSame(actual: readonly KubeObject[], expected: readonly KubeObject[]) {
  const texts = (objects: readonly KubeObject[]) =>
    objects
      .map(({ apiVersion, kind, metadata, ...rest }) =>
        JSON.stringify({ apiVersion, kind, metadata, ...rest }, null, 1),
      )
      .join("\n");
  expect(texts(actual)).toBe(texts(expected));
}

function withoutManagedFields({ metadata: { managedFields: _, ...metadata }, ...object }: KubeObject): KubeObject {
  return { ...object, metadata };
}

test.for(kinds)("$apiVersion $kind is equal in protobuf and in JSON", async (kind, { skip }) => {
  skip(!(await json.discover({ apiVersion: kind.apiVersion, kind: kind.kind })), "this Kubernetes lacks the kind");
  const random = seeded();
  const index = kinds.indexOf(kind);
  protobufProxy.requests.length = 0;
  const root = kind.group ? `/apis/${kind.apiVersion}` : "/api/v1";
  const schemas = documents.get(root) ?? (await plane.request<any>("GET", `/openapi/v3${root}`)).components.schemas;
  documents.set(root, schemas);
  const schema = Object.values<OpenApiSchema>(schemas).find((each) =>
    each["x-kubernetes-group-version-kind"]?.some((id) => id.kind === kind.kind && id.group === kind.group),
  )!;
  const namespace = kind.scope === "Namespaced" ? "random" : undefined;
  const folder = ["/registry", etcdFolders[kind.kind] ?? kind.plural, namespace ?? []].flat().join("/");
  const collection = `${root}${namespace ? `/namespaces/${namespace}` : ""}/${kind.plural}`;
  const selection = { namespace, labelSelector: `random=${index}` };
  const { resourceVersion } = await json.list(kind, selection);

  const count = rounds(3, 25);
  const put = async (name: string, object: any, labels: object | undefined) => {
    const metadata = { ...object.metadata, name, namespace, labels, resourceVersion: undefined };
    const text = JSON.stringify({ ...object, apiVersion: kind.apiVersion, kind: kind.kind, metadata });
    await plane.putInEtcd(`${folder}/${name}`, Buffer.from(text));
  };
  for (let at = 0; at < count; at++) {
    const name = `r${index}-${String(at).padStart(2, "0")}`;
    const object = randomValue(random, schemas, schema);
    // The server's own controllers act on these: it would dial the first, and delete either.
    if (kind.kind === "APIService") delete object.spec?.service;
    if (["APIService", "CustomResourceDefinition"].includes(kind.kind)) delete object.metadata?.deletionTimestamp;
    for (const entry of object.metadata?.managedFields ?? []) if (random.next() < 0.3) entry.operation = "Apply";
    // The server stores protobuf, so the object is stored again as that, and only then gets the label.
    await put(name, object, { ...object.metadata?.labels, hidden: String(index) });
    const stored = await get(`${collection}/${name}`, "application/vnd.kubernetes.protobuf");
    stored.write("random", stored.indexOf("\x06hidden") + 1);
    for (let found; (found = stored.indexOf(brokenText)) >= 0;) random.pick(notUtf8).copy(stored, found);
    await plane.putInEtcd(`${folder}/${name}`, stored);
  }
  const last = `r${index}-${String(count - 1).padStart(2, "0")}`;

  for (const metadataOnly of [false, true]) {
    const options = { ...selection, metadataOnly, resourceVersion, signal: AbortSignal.timeout(10_000) };
    const [actual, expected] = await Promise.all([
      eventsUntil(protobuf, kind, options, last),
      eventsUntil(json, kind, options, last),
    ]);
    expect(expected.length, kind.kind).toBeGreaterThanOrEqual(count);
    expect(actual.map(({ type }) => type)).toEqual(expected.map(({ type }) => type));
    expectSame(
      actual.map(({ object }) => object),
      expected.map(({ object }) => object),
    );
  }

  // The server's controllers may write meanwhile, so JSON is read from the same snapshot.
  for (const options of [{}, { lean: true, frozen: true, pageSize: 2 }, { metadataOnly: true }]) {
    const list = await protobuf.list(kind, { ...selection, ...options });
    const query = `labelSelector=random%3D${index}&resourceVersion=${list.resourceVersion}&resourceVersionMatch=Exact`;
    const reply = await get(`${collection}?${query}`, options.metadataOnly ? accept.metadataList : accept.object);
    const items: KubeObject[] = JSON.parse(reply.toString()).items;
    const expected = items.map((item) => {
      const applied = item.metadata.managedFields?.some(({ operation }) => operation === "Apply");
      const kept = options.lean && !applied ? withoutManagedFields(item) : item;
      return { ...kept, apiVersion: kind.apiVersion, kind: kind.kind };
    });
    expect(expected.length, kind.kind).toBe(count);
    expectSame(list.items, expected);
  }
  const inJson = protobufProxy.requests.filter(
    ({ resource, headers }) => resource && !headers.accept!.includes("protobuf"),
  );
  expect(inJson.map(({ path }) => path)).toEqual([]);
  expect(jsonProxy.requests.filter(({ headers }) => headers.accept!.includes("protobuf"))).toEqual([]);
});
