import { connect } from "keelson/client";
import { startControlPlane } from "keelson/controlplane";
import { Lease } from "keelson/kinds";
import { expect, test } from "vitest";
import { long } from "../../packages/controlplane/test/support.ts";
import type { Running } from "../support/cli.ts";
import { openPage } from "./page.ts";
import { startPod } from "./pod.ts";

test.runIf(long)(
  "the guide to scaling works with the generated rights, and uninstalling leaves no Lease of dead replicas",
  async () => {
    await using plane = await startControlPlane();
    await using admin = await connect({ kubeconfig: plane.kubeconfig });
    await using page = await openPage("docs/guides/scaling.md", {
      kubeconfig: plane.kubeconfig,
      instead: {
        async "npx keelson deploy"(command) {
          await Promise.all([page.run(command), addPod()]);
        },
        async "kubectl scale"(command) {
          await page.run(command);
          await addPod();
          await addPod();
        },
      },
    });
    const key = { namespace: "greeter-system", name: "greeter" };
    const pods: Running[] = [];
    const kill = () => Promise.all(pods.map(async (pod) => pod[Symbol.asyncDispose]()));
    async function addPod() {
      pods.push(await startPod(plane, key, { directory: page.directory, command: ["src/main.ts"] }));
    }

    try {
      await page.follow("More replicas");
    } finally {
      await kill();
    }
    expect((await admin.list(Lease, { namespace: key.namespace })).items).toHaveLength(62);
    await page.follow();
    expect((await admin.list(Lease, { namespace: key.namespace })).items).toEqual([]);
  },
);
