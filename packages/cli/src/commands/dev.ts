import { existsSync } from "node:fs";
import { join } from "node:path";
import { canBind, freePort } from "@keelson/controlplane";
import type { Manifest } from "@keelson/manifests";
import { defineCommand, shellWord, UsageError } from "../command.ts";
import { localCluster, namedCluster } from "../dev/cluster.ts";
import { commandsToTry } from "../dev/hints.ts";
import { say } from "../dev/progress.ts";
import { Session } from "../dev/session.ts";
import { defaultExplainPort, targetAt } from "../explain/ask.ts";
import { serveLivePage } from "../explain/web/server.ts";
import { operatorFile } from "../project/project.ts";

/** `keelson dev`. */
export const command = defineCommand({
  usage: "[DIR] [FLAG…] [-- OPERATOR-FLAG…]",
  description:
    "Starts a local control plane, installs the manifests, and runs DIR/src/main.ts under its generated RBAC.\n" +
    "Each save reloads the code and the manifests, and the objects stay. Ctrl-C removes it all.",
  maxOperands: 1,
  takesRest: true,
  flags: {
    apply: {
      value: "PATH",
      short: "f",
      repeats: true,
      help: "Also install the CRDs and objects in this file or folder",
    },
    kubelet: { help: "Stand in for the kubelet: Pods become ready, though no container runs" },
    namespace: { value: "NAME", short: "n", help: "The operator's own namespace (default: NAME-system)" },
    config: { value: "FILE", help: "The operator's configuration file; saving it reloads too" },
    "kubernetes-version": { value: "VERSION", help: "The local control plane's version, such as 1.29" },
    kubeconfig: { value: "FILE", help: "Use the cluster in this kubeconfig instead of a local one" },
    context: { value: "NAME", help: "Use the cluster of this context instead of a local one" },
    "webhook-url": { value: "URL", help: "https://HOST:PORT, by which that cluster reaches this machine" },
  },
  examples: ["keelson dev", "keelson dev --apply samples --kubelet -- --log-level debug"],
  async run({ flags, operands: [directory = "."], rest }) {
    const { kubeconfig, context, config, apply: extras = [] } = flags;
    const named = kubeconfig !== undefined || context !== undefined;
    if (named && flags.kubelet)
      throw new UsageError("--kubelet is only for the local control plane, which has no kubelet.");
    if (named && flags["kubernetes-version"])
      throw new UsageError("--kubernetes-version is only for the local control plane.");
    const ours = ["kubeconfig", "context"].find((flag) => valueOf(flag, rest) !== undefined);
    if (ours) throw new UsageError(`Give --${ours} before --, since keelson dev signs the operator in.`);
    if (named && rest.some((arg) => /^--?dry-run(?:$|=(?!false$|0$))/.test(arg))) {
      throw new UsageError(
        "keelson dev would really install CRDs, RBAC and webhooks in that cluster. " +
          "For a dry run there, start the operator itself: node src/main.ts --dry-run",
      );
    }
    operatorFile(directory);
    const watched = [join(directory, "src", "main.ts"), ...extras, ...(config ? [config] : [])];
    const missing = watched.find((path) => !existsSync(path));
    if (missing !== undefined) throw new Error(`There is no ${missing}.`);

    const webhookPort = valueOf("webhook-port", rest) ?? (portOf(flags["webhook-url"]) || (await freePort()));
    const explainPort =
      valueOf("explain-port", rest) ?? ((await canBind(defaultExplainPort)) ? defaultExplainPort : await freePort());
    const probePort =
      Number(/:(\d+)$/.exec(valueOf("health-probe-bind-address", rest) ?? "")?.[1]) || (await freePort());
    const args = [
      ...(flags.namespace ? [`--namespace=${flags.namespace}`] : []),
      ...(config ? [`--config=${config}`] : []),
      "--leader-elect=false",
      "--shutdown-delay=0s",
      "--drain-timeout=1s",
      ...rest,
      `--webhook-port=${webhookPort}`,
      `--explain-port=${explainPort}`,
      `--health-probe-bind-address=127.0.0.1:${probePort}`,
    ];

    await untilInterrupted(async (signal) => {
      const cluster = await (named
        ? namedCluster({ kubeconfig, context })
        : localCluster(flags["kubernetes-version"], signal));
      // Scripts act on this line, so it waits for the operator, unless that keeps a person waiting too long.
      const exports = cluster.kubeconfig ? [`export KUBECONFIG=${shellWord(cluster.kubeconfig)}`] : [];
      const late = setTimeout(() => {
        say(`the operator is not ready yet; keelson explain --port ${explainPort} may say why`);
        for (const line of exports) console.log(line);
      }, 15_000);
      const explained = Number(explainPort) > 0 ? URL.parse(`http://127.0.0.1:${Number(explainPort)}`) : null;
      const page = explained && (await serveLivePage(targetAt(explained)));
      try {
        if (page) say(`the live page is at ${page.url}`);
        const settings = {
          directory,
          args,
          extras,
          probePort,
          watched: [join(directory, "src"), ...watched.slice(1)],
          webhookUrl: flags["webhook-url"] ?? (named ? undefined : `https://127.0.0.1:${webhookPort}`),
          async onReady(manifests: readonly Manifest[]) {
            clearTimeout(late);
            const surroundings = { directory, explainPort: Number(explainPort), cluster: { kubeconfig, context } };
            const commands = await commandsToTry(surroundings, manifests, signal);
            say("try this in another terminal:");
            console.log([...exports, ...commands].join("\n"));
          },
        };
        const standIns = flags.kubelet ? await import("@keelson/testing") : undefined;
        standIns
          ?.runKubelet(cluster.client, signal)
          .catch((error: Error) => say(`the kubelet's stand-in failed: ${error.message}`));
        await new Session(cluster, settings, signal).run();
      } finally {
        clearTimeout(late);
        await page?.close();
        await cluster.close();
      }
    });
  },
});

/** Runs `work` with a signal that Ctrl-C aborts. A second Ctrl-C exits at once, which also ends what we started. */
async function untilInterrupted(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const interrupted = new AbortController();
  let firstAt = 0;
  const interrupt = (): void => {
    // npm passes on the signal that the terminal has already sent us.
    if (firstAt > 0 && performance.now() - firstAt > 500) process.exit(130);
    firstAt ||= performance.now();
    interrupted.abort();
  };
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  for (const name of signals) process.on(name, interrupt);
  try {
    await work(interrupted.signal);
  } catch (error) {
    if (!interrupted.signal.aborted) throw error;
  } finally {
    for (const name of signals) process.off(name, interrupt);
  }
}

/** The last value of one of the operator's flags. */
function valueOf(flag: string, args: readonly string[]): string | undefined {
  const at = args.findLastIndex((arg) => new RegExp(`^--?${flag}(?:=|$)`).test(arg));
  const arg = args[at];
  return arg?.includes("=") ? arg.slice(arg.indexOf("=") + 1) : arg && args[at + 1];
}

function portOf(url: string | undefined): string | undefined {
  return url && (URL.parse(url)?.port || "9443");
}
