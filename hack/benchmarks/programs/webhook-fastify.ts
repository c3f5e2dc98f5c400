// The least that Node can do for the same answer: bare fastify, a patch written by hand, no checks and no metrics.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import fastify from "fastify";
import type { Pod } from "../../../packages/keelson/src/kinds.ts";

const text = { type: "string", default: "" } as const;
const { values } = parseArgs({ options: { "webhook-port": text, "webhook-cert-path": text } });
const read = (name: string): Buffer => readFileSync(join(values["webhook-cert-path"], name));
const sidecar = {
  name: "proxy",
  image: "registry.example.com/proxy:1.4.2",
  args: ["--listen", ":15001"],
  resources: { requests: { cpu: "10m" } },
  volumeMounts: [{ name: "proxy", mountPath: "/run/proxy" }],
};

const app = fastify({ https: { cert: read("tls.crt"), key: read("tls.key") } });
app.post<{ Body: { request: { uid: string; object: Pod } } }>("/mutate--v1-pod", ({ body: { request } }) => {
  const operations = request.object.spec.containers.some(({ name }) => name === "proxy")
    ? []
    : [
        { op: "add", path: "/metadata/labels/example.com~1injected", value: "true" },
        { op: "add", path: "/spec/containers/-", value: sidecar },
        { op: "add", path: "/spec/volumes/-", value: { name: "proxy", emptyDir: {} } },
      ];
  const patch = Buffer.from(JSON.stringify(operations)).toString("base64");
  const response = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response };
});
await app.listen({ host: "127.0.0.1", port: Number(values["webhook-port"]) });
