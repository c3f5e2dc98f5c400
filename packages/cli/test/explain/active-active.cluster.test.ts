import { expect, onTestFinished, test } from "vitest";
import { controller } from "@keelson/builder";
import { sharedControlPlane } from "@keelson/controlplane";
import { freePort, freshNamespace, until } from "@keelson/controlplane/test/support";
import { Manager } from "@keelson/manager";
import { ask, askWorkers } from "../../src/explain/ask.ts";
import type { Replica } from "../../src/explain/ask.ts";
import { formatObject, formatOperator } from "../../src/explain/format.ts";
import { serveLivePage } from "../../src/explain/web/server.ts";

test("explain and the live page find the active replica that has a key, and list each key once", async () => {
  const plane = await sharedControlPlane();
  const namespace = await freshNamespace(plane);
  const keys = Array.from({ length: 10 }, (_, at) => ({ name: `zone-${at}` }));
  const reconciledBy = new Map<string, string>();
  const replicas: Replica[] = [];
  const managers: Manager[] = [];
  for (const pod of ["a", "b"]) {
    const explainPort = await freePort();
    const manager = new Manager({
      name: "zones",
      namespace,
      activeActive: true,
      kubeconfig: plane.kubeconfig,
      healthProbeBindAddress: "0",
      explainPort,
      logDestination: { write() {} },
    });
    manager.add(
      controller("zone")
        .forKeys(keys)
        .reconcile(({ name }) => void reconciledBy.set(name, pod)),
    );
    const running = manager.run();
    onTestFinished(() => (manager.stop("the test has ended"), running));
    await manager.settled();
    managers.push(manager);
    replicas.push({ pod, ask: (question) => ask(new URL(`http://127.0.0.1:${explainPort}`), question) });
  }
  await until(() => managers.every((manager) => manager.inspect().buckets?.held === 30));
  for (const manager of managers) await manager.settled();
  expect(new Set(reconciledBy.values())).toEqual(new Set(["a", "b"]));

  expect((await askWorkers(replicas)).map((answer) => formatOperator(answer).split("\n")[0])).toEqual([
    "zones is running, and leads and holds 30 of 60 buckets",
    "zones is running, and holds 30 of 60 buckets",
  ]);
  const page = await serveLivePage({ namespace, replicas: async () => replicas, async close() {} });
  onTestFinished(() => page.close());
  const api = async (path: string): Promise<any> => (await fetch(new URL(`/api/${path}`, page.url))).json();
  expect((await api("objects")).counts).toEqual({ ready: keys.length });
  for (const [name, pod] of reconciledBy) {
    const answers = await askWorkers(replicas, { kind: "zone", name });
    expect(answers.filter((answer) => formatObject(answer)).map((answer) => answer.pod)).toEqual([pod]);
    expect(await api(`object?controller=zone&key=${name}`)).toMatchObject({ pod });
  }
});
