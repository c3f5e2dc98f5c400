import { copy } from "../../../packages/api/src/index.ts";
import { freePort } from "../../../packages/controlplane/src/index.ts";
import { tuned, type Launcher, type Scenario } from "../lib/bench.ts";
import { podUnderAdmission, type PodTemplate } from "../lib/pods.ts";
import type { Metrics } from "../lib/results.ts";

export default {
  description: "15,000 Pod reviews (or --size) to a sidecar injector over TLS, from 16 callers",
  async prepare(bench) {
    const requests = bench.size ?? 15_000;
    const keelson = await bench.keelson("programs/webhook.ts");
    const bare = await bench.node("programs/webhook-fastify.ts");
    const go = await bench.go("webhook");
    const load = await bench.go("webhook-load");
    const object = await podUnderAdmission(await bench.client());
    const review = JSON.stringify(reviewOf(object));
    console.error(`webhook: a review of ${review.length} bytes`);

    const folder = await bench.certificateFolder({
      "review.json": review,
      "object.json": JSON.stringify(object),
      "expected.json": JSON.stringify(injected(object)),
    });

    const measure = async (launch: Launcher, loadArgs: string[] = []): Promise<Metrics> => {
      const port = await freePort();
      const server = await launch({ args: [`--webhook-port=${port}`, `--webhook-cert-path=${folder}`] });
      const url = `https://127.0.0.1:${port}/mutate--v1-pod?timeout=10s`;
      const caller = await load({
        args: [`--url=${url}`, `--folder=${folder}`, `--requests=${requests}`, ...loadArgs],
      });
      await caller.report("warm");
      const before = server.usage();
      const { seconds, p99Seconds } = await caller.report("done");
      const { cpuSeconds, peakRssBytes } = server.usage();
      return {
        requestsPerSecond: requests / seconds!,
        p99Seconds: p99Seconds!,
        cpuSeconds: cpuSeconds - before.cpuSeconds,
        peakRssBytes,
      };
    };
    return {
      keelson: () => measure(keelson),
      "controller-runtime": () => measure(go),
      "controller-runtime-http2": () => measure(go, ["--http2"]),
      "controller-runtime-tuned": () => measure(tuned(go, "--tuned")),
      fastify: () => measure(bare),
    };
  },
} satisfies Scenario;

function reviewOf(object: PodTemplate): object {
  const kind = { group: "", version: "v1", kind: "Pod" };
  const resource = { group: "", version: "v1", resource: "pods" };
  const request = {
    uid: "bench",
    kind,
    resource,
    requestKind: kind,
    requestResource: resource,
    namespace: object.metadata.namespace,
    operation: "CREATE",
    userInfo: {
      username: "system:serviceaccount:kube-system:replicaset-controller",
      groups: ["system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"],
    },
    object,
    oldObject: null,
    dryRun: false,
    options: { kind: "CreateOptions", apiVersion: "meta.k8s.io/v1" },
  };
  return { kind: "AdmissionReview", apiVersion: "admission.k8s.io/v1", request };
}

/** What every system's patch must make of the Pod. */
function injected(pod: PodTemplate): object {
  const result = copy(pod);
  (result.metadata.labels ??= {})["example.com/injected"] = "true";
  result.spec.containers.push({
    name: "proxy",
    image: "registry.example.com/proxy:1.4.2",
    args: ["--listen", ":15001"],
    resources: { requests: { cpu: "10m" } },
    volumeMounts: [{ name: "proxy", mountPath: "/run/proxy" }],
  });
  (result.spec.volumes ??= []).push({ name: "proxy", emptyDir: {} });
  return result;
}
