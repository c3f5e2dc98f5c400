// Runs the observed fixture as a process of its own, in an API group and namespaces that no other test uses.
import { join } from "node:path";
import type { InputOf } from "keelson";
import { connect } from "keelson/client";
import { sharedControlPlane } from "keelson/controlplane";
import { Secret, ValidatingWebhookConfiguration } from "keelson/kinds";
import { install, operatorManifests } from "keelson/manifests";
import { freePort, freshNamespace, uniqueName, until } from "../../packages/controlplane/test/support.ts";
import { databaseKind, observedOperator } from "../fixtures/observed/src/operator.ts";
import { keelsonCommand, startNode } from "../support/cli.ts";

export const fixture = join(import.meta.dirname, "../fixtures/observed");
export const password = "correct-horse-battery";

interface Options {
  readonly name?: string;
  readonly namespace?: string;
  readonly env?: Record<string, string>;
  readonly args?: string[];
  /** Node's arguments, up to the operator's entry point. */
  readonly program?: string[];
}

export async function startObserved({ name = uniqueName("observed"), ...options }: Options = {}) {
  const plane = await sharedControlPlane();
  const client = await connect({ kubeconfig: plane.kubeconfig });
  const [namespace, own] = [options.namespace ?? (await freshNamespace(plane)), await freshNamespace(plane)];
  const [port, webhookPort, group] = [await freePort(), await freePort(), `${name}.keelson.dev`];
  const Database = databaseKind(group);
  const watch = `--watch-namespace=${namespace}`;
  const webhookUrl = `https://127.0.0.1:${webhookPort}`;
  const operator = observedOperator(group);
  const manifests = await operatorManifests(operator, { workload: false, namespace: own, webhookUrl, args: [watch] });
  await install(client, manifests);
  await client.create(Secret, { metadata: { namespace, name: "admin" }, stringData: { password } });

  const start = () =>
    startNode(
      [
        ...(options.program ?? [join(fixture, "src/main.ts")]),
        watch,
        `--kubeconfig=${plane.kubeconfig}`,
        `--namespace=${own}`,
        `--explain-port=${port}`,
        `--webhook-port=${webhookPort}`,
        "--health-probe-bind-address=0",
        "--shutdown-delay=0s",
        "--drain-timeout=100ms",
        ...(options.args ?? []),
      ],
      { env: { ...process.env, OBSERVED_GROUP: group, ...options.env } },
    );
  type Spec = InputOf<typeof Database>["spec"];
  const put = (name: string, spec: Spec = {}, annotations = {}) =>
    client.apply(Database, { metadata: { namespace, name, annotations }, spec });
  const observed = {
    plane,
    client,
    operator,
    namespace,
    own,
    port,
    Database,
    put,
    process: start(),
    restart: () => (observed.process = start()),
    /** Waits for the `Ready` condition of the object's present spec to have this reason. */
    reaches: (name: string, reason: string) =>
      until(async () => {
        const { metadata, status } = (await client.get(Database, { namespace, name }))!;
        const ready = status?.conditions?.find(({ type }) => type === "Ready");
        return ready?.reason === reason && ready.observedGeneration === metadata.generation;
      }),
    async [Symbol.asyncDispose]() {
      await observed.process[Symbol.asyncDispose]();
      for (const { kind, metadata } of manifests) {
        if (kind === "ValidatingWebhookConfiguration") await client.delete(ValidatingWebhookConfiguration, metadata);
      }
      await client.close();
    },
  };
  // The webhook is in force, and answers.
  const tooLarge = () =>
    client.with({ dryRun: true }).create(Database, { metadata: { namespace, name: "x" }, spec: { size: "huge" } });
  await until(
    () =>
      tooLarge().then(
        () => false,
        (error) => /is too large/.test(error.message),
      ),
    { timeout: 90_000 },
  ).catch(async (error) => {
    await observed[Symbol.asyncDispose]();
    throw new Error(`The operator did not start:\n${observed.process.output()}`, { cause: error });
  });
  return observed;
}

export type Observed = Awaited<ReturnType<typeof startObserved>>;

/** Starts `keelson explain --web`, and gives the URL that it prints. */
export async function startPage(...args: string[]) {
  const command = startNode([keelsonCommand, "explain", "--web", ...args]);
  const [, url] = await command.next(/^(http:\S+)\n/m);
  return Object.assign(command, { url: url! });
}
