import { once } from "node:events";
import { connect, createServer } from "node:net";
import type { AddressInfo, Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { sharedControlPlane } from "@keelson/controlplane";
import { freshNamespace, until } from "@keelson/controlplane/test/support";
import { createLogger } from "@keelson/manager";
import { reviewMemory } from "../../src/review/memory.ts";
import { Listener } from "../../src/server/listener.ts";
import type { Route } from "../../src/server/listener.ts";
import { Refusals } from "../../src/server/refusals.ts";

test("a call that is on its way as the server closes its idle connection is answered by another replica", async () => {
  const plane = await sharedControlPlane();
  const namespace = await freshNamespace(plane);
  const answered: string[] = [];
  const replica = async (name: string) => {
    const route: Route = {
      maxBytes: 2 ** 20,
      timeout: 30_000,
      answer(body) {
        const { request, ...review } = JSON.parse(body.toString());
        answered.push(name);
        return JSON.stringify({ ...review, response: { uid: request.uid, allowed: true } });
      },
      onStart() {},
      onEnd() {},
    };
    const log = createLogger();
    const refusals = new Refusals({ log, metrics: { counter: () => ({ inc() {} }) } as never });
    const options = { log, refusals, bodies: reviewMemory().bodies, clients: undefined };
    const listener = new Listener(new Map([["/", route]]), plane.servingCertificate, options);
    return { listener, port: await listener.listen(0) };
  };
  const [old, next] = [await replica("old"), await replica("next")];

  let { port } = old;
  const links: { caller: Socket; server: Socket }[] = [];
  const service = createServer({ allowHalfOpen: true }, (caller) => {
    const server = connect({ port, host: "127.0.0.1", allowHalfOpen: true });
    caller.on("error", () => server.destroy()).pipe(server);
    server.on("error", () => caller.destroy()).pipe(caller);
    links.push({ caller, server });
  });
  await once(service.listen(0, "127.0.0.1"), "listening");
  const configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
  const url = `https://127.0.0.1:${(service.address() as AddressInfo).port}/`;
  const webhook = {
    name: "idle.keelson.test",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
    clientConfig: { url, caBundle: btoa(plane.ca) },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }],
  };
  await plane.request("POST", configurations, { metadata: { name: namespace }, webhooks: [webhook] });
  onTestFinished(async () => {
    await plane.request("DELETE", `${configurations}/${namespace}`);
    service.close();
    await next.listener.close(AbortSignal.abort());
  });
  const write = () =>
    plane.request("POST", `/api/v1/namespaces/${namespace}/configmaps`, { metadata: { generateName: "a" } });
  await until(async () => (await write()) && answered.length > 0);

  // The network holds the call until the old replica has closed the connection.
  const { caller, server } = links.at(-1)!;
  port = next.port;
  for (const end of [caller, server]) end.unpipe().pause();
  answered.length = 0;
  const written = write();
  await until(() => caller.readableLength > 0);
  let closed = false;
  const closing = old.listener.close(new AbortController().signal).then(() => (closed = true));
  await until(() => closed || server.readableLength > 0);
  caller.pipe(server).pipe(caller);
  await Promise.all([written, closing]);
  expect(answered).toEqual(["next"]);
});
