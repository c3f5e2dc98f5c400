import { once } from "node:events";
import { createServer } from "node:https";
import { connect, createServer as createTcpServer, type AddressInfo } from "node:net";
import { json, text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { sharedControlPlane, startServiceProxy, type KeyPair } from "../../src/index.ts";
import { newAuthority, newServingCertificate } from "../../src/servers/pki.ts";
import { freshNamespace, rounds, until } from "../support.ts";

const plane = await sharedControlPlane();

/** A webhook that annotates objects with its own name. */
async function replica(name: string, tls: KeyPair) {
  const server = createServer(tls, (request, response) => {
    void json(request).then(({ apiVersion, kind, request: { uid } }: any) => {
      const patch = btoa(JSON.stringify([{ op: "add", path: "/metadata/annotations", value: { by: name } }]));
      response.setHeader("content-type", "application/json");
      response.end(
        JSON.stringify({ apiVersion, kind, response: { uid, allowed: true, patchType: "JSONPatch", patch } }),
      );
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** Registers a webhook, and returns a function that creates an object and says who annotated it. */
async function register(namespace: string, clientConfig: object) {
  const configurations = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
  await plane.request("POST", configurations, {
    metadata: { name: namespace },
    webhooks: [
      {
        name: "proxy.keelson.dev",
        clientConfig,
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
        rules: [{ operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"] }],
      },
    ],
  });
  onTestFinished(() => plane.request<void>("DELETE", `${configurations}/${namespace}`));
  const create = async () => {
    const path = `/api/v1/namespaces/${namespace}/configmaps?dryRun=All`;
    return (await plane.request<any>("POST", path, { metadata: { name: "a" } })).metadata.annotations?.by;
  };
  await until(create);
  return create;
}

test("webhook calls go round the backends, and closing connections between writes fails none", async () => {
  const [a, b] = [await replica("a", plane.servingCertificate), await replica("b", plane.servingCertificate)];
  await using proxy = await startServiceProxy({ backends: [a] });
  const clientConfig = { url: `https://127.0.0.1:${proxy.port}/`, caBundle: btoa(plane.ca) };
  const create = await register(await freshNamespace(plane), clientConfig);

  proxy.add(b);
  const answered = new Set();
  for (let round = 0; round < rounds(10, 500); round++) {
    await proxy.closeConnections();
    const before = proxy.connections;
    for (const by of await Promise.all([create(), create(), create()])) answered.add(by);
    expect(proxy.connections).toBeGreaterThan(before);
  }
  expect(answered).toEqual(new Set(["a", "b"]));

  proxy.remove(a);
  await proxy.closeConnections();
  expect(await Promise.all([create(), create()])).toEqual(["b", "b"]);
});

test("a webhook is reachable through an ExternalName Service", async () => {
  const namespace = await freshNamespace(plane);
  const authority = await newAuthority();
  const port = await replica("a", await newServingCertificate(authority, `hook.${namespace}.svc`));
  await plane.request("POST", `/api/v1/namespaces/${namespace}/services`, {
    metadata: { name: "hook" },
    spec: { type: "ExternalName", externalName: "localhost" },
  });
  const create = await register(namespace, {
    service: { namespace, name: "hook", port },
    caBundle: btoa(authority.cert),
  });
  expect(await create()).toBe("a");
});

test("with no backend, or a dead one, a connection is reset", async () => {
  await using proxy = await startServiceProxy();
  await expect(text(connect(proxy.port, "127.0.0.1"))).rejects.toThrow("ECONNRESET");
  const gone = createTcpServer().listen(0, "127.0.0.1");
  await once(gone, "listening");
  proxy.add((gone.address() as AddressInfo).port);
  await once(gone.close(), "close");
  await expect(text(connect(proxy.port, "127.0.0.1"))).rejects.toThrow("ECONNRESET");
});
