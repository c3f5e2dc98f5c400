import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startNode } from "../../../e2e/support/cli.ts";
import { install, pack, runIn } from "../../../e2e/support/install.ts";
import { connect } from "../../../packages/client/src/index.ts";
import { ConfigMap } from "../../../packages/api/src/kinds.ts";
import { freePort, resolveBinaries } from "../../../packages/controlplane/src/index.ts";
import type { Scenario } from "../lib/bench.ts";
import { secondsSince } from "../lib/waiting.ts";

export default {
  description:
    "from keelson init to a Ready sample, and from a save to its effect, with npm's cache and the tools at hand",
  async prepare() {
    const [{ tarball }, { kubectl }] = await Promise.all([pack(), resolveBinaries(["kubectl"])]);
    return {
      async keelson() {
        const tools = await install(tarball);
        const project = join(tools.directory, "newcomer");
        try {
          const began = performance.now();
          await tools.run("keelson", "init", project);
          const initSeconds = secondsSince(began);
          const dev = startNode(["node_modules/.bin/keelson", "dev", "--", `--explain-port=${await freePort()}`], {
            cwd: project,
          });
          try {
            const [, kubeconfig = ""] = await dev.next(/export KUBECONFIG=(\S+)\n/);
            await dev.next(/apply -f samples/);
            await runIn(project, kubectl, "--kubeconfig", kubeconfig, "apply", "-f", "samples");
            await runIn(project, kubectl, "--kubeconfig", kubeconfig, "wait", "--for=condition=Ready", "widget/sample");
            return { seconds: secondsSince(began), initSeconds, reloadSeconds: await reload(project, kubeconfig) };
          } finally {
            await dev.interrupt().catch(() => {});
          }
        } finally {
          await tools[Symbol.asyncDispose]();
        }
      },
    };
  },
} satisfies Scenario;

/** The time from saving a changed reconciler until the API server has what the new code writes. */
async function reload(project: string, kubeconfig: string): Promise<number> {
  const client = await connect({ kubeconfig });
  const path = join(project, "src/controllers/widget.ts");
  const source = await readFile(path, "utf8");
  const began = performance.now();
  try {
    await writeFile(path, source.replace("data: { message }", 'data: { message, reloaded: "yes" }'));
    while (!(await client.get(ConfigMap, { namespace: "default", name: "sample" }))?.data?.reloaded) {
      if (secondsSince(began) > 60) throw new Error("the operator did not reload within a minute");
      await sleep(25);
    }
    return secondsSince(began);
  } finally {
    await client.close();
  }
}
