import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, request } from "undici";
import { Lease } from "../../../packages/api/src/kinds.ts";
import { freePort } from "../../../packages/controlplane/src/index.ts";
import type { Scenario } from "../lib/bench.ts";
import { loadPods } from "../lib/pods.ts";
import type { Metrics } from "../lib/results.ts";
import { isReady, quantile, secondsSince, until } from "../lib/waiting.ts";

const lease = { namespace: "default", name: "listing" };

export default {
  description:
    "how fast probes and a webhook answer, and the Lease is renewed, while 100,000 Pods (or --size) are listed",
  async prepare(bench) {
    const count = bench.size ?? 100_000;
    const client = await bench.client();
    await loadPods(client, count);
    const launch = await bench.keelson("programs/listing.ts");
    const dispatcher = new Agent({ connect: { ca: bench.plane.ca } });

    const admit = async (port: number): Promise<boolean> => {
      const uid = randomUUID();
      const object = { apiVersion: "v1", kind: "Pod", metadata: { name: "web" }, spec: { containers: [] } };
      const subject = { kind: { group: "", version: "v1", kind: "Pod" }, namespace: "default", userInfo: {} };
      const review = { uid, operation: "CREATE", object, ...subject };
      const { body } = await request(`https://127.0.0.1:${port}/validate`, {
        dispatcher,
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request: review }),
      });
      const { response } = (await body.json()) as { response: { uid: string; allowed: boolean } };
      return response.uid === uid && response.allowed;
    };

    const measure = async (certificates: string): Promise<Metrics> => {
      await client.delete(Lease, lease);
      const [probePort, webhookPort] = [await freePort(), await freePort()];
      const ports = [`--health-probe-bind-address=127.0.0.1:${probePort}`, `--webhook-port=${webhookPort}`];
      const program = await launch({ args: [...ports, `--webhook-cert-path=${certificates}`] });
      await until("readyz", () => program.usage() && isReady(probePort));
      await program.ask("begin");

      let listing = true;
      const time = async (what: string, answers: () => Promise<boolean>): Promise<number[]> => {
        const seconds: number[] = [];
        do {
          const began = performance.now();
          if (!(await answers())) throw new Error(`${what} failed while Pods were being listed.`);
          seconds.push(secondsSince(began));
          await sleep(20);
        } while (listing);
        return seconds;
      };
      const renewals = new Set<number>();
      const finish = async (): Promise<void> => {
        const isDone = async (): Promise<boolean> => {
          const renewed = (await client.get(Lease, lease))?.spec?.renewTime;
          if (renewed) renewals.add(Date.parse(renewed));
          return (await program.ask("state")).reconciles! >= count;
        };
        await until("every Pod's first reconcile", isDone, 500).finally(() => (listing = false));
      };
      const [probes, reviews] = await Promise.all([
        time("readyz", () => isReady(probePort)),
        time("the webhook", () => admit(webhookPort)),
        finish(),
      ]);
      const { terms } = await program.ask("state");
      if (terms !== 1) throw new Error(`the operator began to lead ${terms} times.`);
      const times = [...renewals, Date.now()];
      const { longestSeconds, busiestSeconds } = await program.ask("delays");
      return {
        seconds: program.seconds,
        probeP99Seconds: quantile(probes, 0.99),
        slowestProbeSeconds: quantile(probes, 1),
        webhookP99Seconds: quantile(reviews, 0.99),
        slowestWebhookSeconds: quantile(reviews, 1),
        longestRenewalGapSeconds: Math.max(...times.slice(1).map((each, at) => each - times[at]!)) / 1000,
        longestBlockSeconds: longestSeconds!,
        longestBlockCpuSeconds: busiestSeconds!,
        peakRssBytes: program.usage().peakRssBytes,
      };
    };
    return {
      async keelson() {
        const directory = await mkdtemp(join(tmpdir(), "keelson-bench-"));
        try {
          const { cert, key } = bench.plane.servingCertificate;
          await writeFile(join(directory, "tls.crt"), cert);
          await writeFile(join(directory, "tls.key"), key, { mode: 0o600 });
          return await measure(directory);
        } finally {
          await rm(directory, { recursive: true });
        }
      },
    };
  },
} satisfies Scenario;
