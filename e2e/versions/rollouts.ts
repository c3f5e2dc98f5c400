// Stands in for a Deployment of two replicas and its Service.
import { spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { freePort, startServiceProxy } from "keelson/controlplane";
import type { ServiceProxy, SharedControlPlane } from "keelson/controlplane";
import { operatorManifests, toYaml } from "keelson/manifests";
import type { Crd, Manifest } from "keelson/manifests";
import { until, admissionPolicies } from "../../packages/controlplane/test/support.ts";
import { release } from "../fixtures/widgets/releases.ts";
import type { Stage } from "../fixtures/widgets/releases.ts";
import { execute } from "../support/cli.ts";

interface Pod {
  readonly child: ChildProcess;
  readonly exited: Promise<unknown>;
  readonly webhookPort: number;
  readonly explainPort: number;
}

export class Rollouts {
  /** What new Pods run. */
  stage: Stage = "v1 only";
  readonly #plane: SharedControlPlane;
  readonly #group: string;
  readonly #qps: number;
  readonly #service: ServiceProxy;
  readonly #pods = new Set<Pod>();
  readonly #started: Pod[] = [];
  #log = "";

  /** `qps` is the pace of migration, which must leave time for a kill. */
  static async open(plane: SharedControlPlane, group: string, qps = 100): Promise<Rollouts> {
    return new Rollouts(plane, group, qps, await startServiceProxy());
  }

  private constructor(plane: SharedControlPlane, group: string, qps: number, service: ServiceProxy) {
    this.#plane = plane;
    this.#group = group;
    this.#qps = qps;
    this.#service = service;
  }

  /** A release's manifests, less the Deployment that no kubelet would run. */
  async manifestsOf(stage: Stage): Promise<Manifest[]> {
    const webhookUrl = `https://127.0.0.1:${this.#service.port}`;
    const objects = await operatorManifests(release(this.#group, stage, true), {
      webhookUrl,
      replicas: 2,
      admissionPolicies,
    });
    return objects.filter(({ kind }) => kind !== "Deployment");
  }

  async crdOf(stage: Stage): Promise<Crd> {
    return (await this.manifestsOf(stage)).find(({ kind }) => kind === "CustomResourceDefinition") as unknown as Crd;
  }

  /** Applies a release. Pods that start from now on run it. */
  async apply(stage: Stage): Promise<void> {
    await this.kubectl(["apply", "--server-side", "-f", "-"], toYaml(await this.manifestsOf(stage)));
    this.stage = stage;
  }

  async kubectl(args: readonly string[], input?: string): Promise<void> {
    const { code, stderr } = await execute("kubectl", ["--kubeconfig", this.#plane.kubeconfig, ...args], input);
    if (code !== 0) throw new Error(`kubectl ${args.join(" ")}: ${stderr}`);
  }

  /** A rolling update: the new Pods are ready before the old ones are told to stop. */
  async replace(): Promise<void> {
    const old = [...this.#pods];
    await Promise.all([this.#start(), this.#start()]);
    for (const pod of old) {
      this.#pods.delete(pod);
      this.#service.remove(pod.webhookPort);
      pod.child.kill("SIGTERM");
    }
    await Promise.all(old.map(({ exited }) => exited));
  }

  /**
   * Ends the leader with SIGKILL, in the midst of whatever it does, and starts another Pod. The API server never repeats
   * a webhook call that dies with its Pod, so the kill falls `between` two of the clients' requests.
   */
  async killLeader(between: (kill: () => Promise<void>) => Promise<void>): Promise<void> {
    const leader = await until(async () => {
      for (const pod of this.#pods) {
        const { leading } = (await (await fetch(`http://127.0.0.1:${pod.explainPort}/explain`)).json()) as {
          leading: boolean;
        };
        if (leading) return pod;
      }
    });
    this.#pods.delete(leader);
    await between(async () => {
      leader.child.kill("SIGKILL");
      this.#service.remove(leader.webhookPort);
      await leader.exited;
      await this.#service.closeConnections();
    });
    await this.#start();
  }

  readonly explain = (error: Error): never => {
    throw new Error(`${this.stage}: ${error.message}\n${this.#log.slice(-6000)}`, { cause: error });
  };

  async [Symbol.asyncDispose](): Promise<void> {
    for (const { child } of this.#started) child.kill("SIGKILL");
    await Promise.all([...this.#started.map(({ exited }) => exited), this.#service.close()]);
    const name = this.#group.split(".")[0]!;
    await this.kubectl([
      "delete",
      "--ignore-not-found",
      "mutatingwebhookconfigurations,validatingwebhookconfigurations",
      name,
    ]);
    // A conversion that nobody answers would hold up the garbage collector for other tests.
    await this.kubectl([
      "patch",
      "crd",
      `widgets.${this.#group}`,
      "--type=merge",
      '--patch={"spec":{"conversion":null}}',
    ]);
  }

  async #start(): Promise<void> {
    const name = this.#group.split(".")[0]!;
    const namespace = `${name}-system`;
    const [webhookPort, probePort, explainPort] = [await freePort(), await freePort(), await freePort()];
    const flags = {
      kubeconfig: await this.#plane.writeKubeconfig({ serviceAccount: { namespace, name } }),
      namespace,
      "leader-elect": true,
      "webhook-port": webhookPort,
      "health-probe-bind-address": `127.0.0.1:${probePort}`,
      "metrics-bind-address": 0,
      "explain-port": explainPort,
      "shutdown-delay": "1s",
      ...(!/only|gone/.test(this.stage) && { "migration-delay": "2s", "migration-qps": this.#qps }),
    };
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const env = { ...process.env, WIDGET_GROUP: this.#group, WIDGET_STAGE: this.stage };
    const child = spawn(process.execPath, [join(import.meta.dirname, "../fixtures/widgets/main.ts"), ...args], { env });
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => (this.#log = this.#log.slice(-20_000) + text));
    const pod = { child, exited: once(child, "exit"), webhookPort, explainPort };
    this.#started.push(pod);
    await until(async () => (await fetch(`http://127.0.0.1:${probePort}/readyz`)).ok, { timeout: 90_000 }).catch(
      this.explain,
    );
    this.#pods.add(pod);
    this.#service.add(webhookPort);
  }
}
