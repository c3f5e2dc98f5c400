import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { keelson as command } from "../../../e2e/support/cli.ts";
import { Site } from "../../../examples/site/src/site.ts";
import { Lease } from "../../../packages/api/src/kinds.ts";
import { parseManifests } from "../../../packages/client/src/index.ts";
import { freePort } from "../../../packages/controlplane/src/index.ts";
import { install } from "../../../packages/manifests/src/index.ts";
import { defaultMemory } from "../../../packages/manifests/src/operator/node-flags.ts";
import type { Launcher, Scenario } from "../lib/bench.ts";
import type { Program } from "../lib/program.ts";
import type { Metrics } from "../lib/results.ts";
import { isReady, until } from "../lib/waiting.ts";

const lease = { namespace: "default", name: "site-operator" };

export default {
  description: "start-up time and resting memory of the site operator, beside an empty Node process and its like in Go",
  async prepare(bench) {
    const site = await bench.keelson("examples/site/src/main.ts", defaultMemory);
    const go = await bench.go("site");
    const goFlags = [`--api-version=${Site.apiVersion}`, `--webhook-cert-path=${await bench.certificateFolder()}`];
    const client = await bench.client();
    const example = fileURLToPath(new URL("../../../examples/site", import.meta.url));
    const { stdout } = await command("manifests", example, "--namespace=default");
    await install(client, parseManifests(stdout, "the manifests"));

    const settle = async (program: Program): Promise<Metrics> => {
      const { seconds } = program;
      await sleep(5000);
      return { seconds, ...program.usage() };
    };
    const measure = async (launch: Launcher, flags: readonly string[]): Promise<Metrics> => {
      await client.delete(Lease, lease);
      const port = await freePort();
      const ports = [
        `--health-probe-bind-address=127.0.0.1:${port}`,
        `--metrics-bind-address=127.0.0.1:${await freePort()}`,
        `--webhook-port=${await freePort()}`,
      ];
      const program = await launch({ args: ["--leader-elect", ...ports, ...flags] });
      await until("readyz", () => program.usage() && isReady(port), 10);
      const metrics = await settle(program);
      if (!(await client.get(Lease, lease))?.spec?.holderIdentity) throw new Error("the operator does not lead.");
      return metrics;
    };
    const keelson = async (): Promise<Metrics> => ({
      ...(await measure(site, [`--explain-port=${await freePort()}`])),
      bundleBytes: site.bundleBytes,
    });
    // The first start of all also issues the certificates.
    const firstStart = await keelson();
    await bench.stopPrograms();
    console.error(
      `idle: the first start took ${firstStart.seconds!.toFixed(2)} s and ${firstStart.rssBytes! >> 20} MiB`,
    );

    return {
      keelson,
      "controller-runtime": () => measure(go, goFlags),
      async "empty-node"() {
        const empty = `console.log('{"report":"ready"}'); setInterval(() => {}, 1000)`;
        const program = bench.start(bench.nodePath, ["--input-type=commonjs", "--eval", empty]);
        await program.report("ready");
        return settle(program);
      },
    };
  },
} satisfies Scenario;
