// What others do to a test's objects, past keelson's own client.
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Agent, fetch } from "undici";
import { onTestFinished } from "vitest";
import { MutatingWebhookConfiguration } from "@keelson/api/kinds";
import { Widget, type rig } from "./rig.ts";

type Rig = Awaited<ReturnType<typeof rig>>;

/** Until the test ends, answers the requests in its namespace that match `rule` with a JSON Patch. */
export async function mutateWith(
  t: Rig,
  rule: { apiGroups: string[]; resources: string[]; operations: string[] },
  patchFor: (request: any) => object[],
) {
  const server = createServer(t.plane.servingCertificate, (incoming, response) => {
    void json(incoming).then(({ apiVersion, kind, request }: any) => {
      const patch = btoa(JSON.stringify(patchFor(request)));
      const answer = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
      response.end(JSON.stringify({ apiVersion, kind, response: answer }));
    });
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await t.create(MutatingWebhookConfiguration, t.namespace, {
    webhooks: [
      {
        name: "rewrite.keelson.dev",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: { url, caBundle: btoa(t.plane.ca) },
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": t.namespace } },
        rules: [{ ...rule, apiVersions: ["v1"] }],
      },
    ],
  });
  onTestFinished(async () => {
    await t.plane.request(
      "DELETE",
      `/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/${t.namespace}`,
    );
    server.close().closeAllConnections();
  });
}

/** Reads a Widget through its status, or sends a merge patch there, as text: parsing would round large integers. */
export async function statusAsText(t: Rig, name: string, body?: string) {
  const url = `${t.plane.url}/apis/${Widget.apiVersion}/namespaces/${t.namespace}/widgets/${name}/status`;
  const dispatcher = new Agent({ connect: { ca: t.plane.ca } });
  onTestFinished(() => dispatcher.close());
  const headers = { authorization: `Bearer ${t.plane.token}`, "content-type": "application/merge-patch+json" };
  return (await fetch(url, { dispatcher, headers, method: body ? "PATCH" : "GET", body })).text();
}
