import { startControlPlane } from "keelson/controlplane";
import { onTestFinished, test } from "vitest";
import { long } from "../../packages/controlplane/test/support.ts";
import type { Running } from "../support/cli.ts";
import { openPage } from "./page.ts";
import { startPod } from "./pod.ts";

test.runIf(long)("the guide to namespaces by label works as it says", async () => {
  const plane = await startControlPlane();
  let operator: Running | undefined;
  onTestFinished(async () => {
    await operator?.[Symbol.asyncDispose]();
    await plane.stop();
  });
  await using page = await openPage("docs/guides/namespaces.md", {
    kubeconfig: plane.kubeconfig,
    instead: {
      async "npx keelson deploy"(command) {
        const key = { namespace: "greeter-system", name: "greeter" };
        const pod = startPod(plane, key, { directory: page.directory, command: ["src/main.ts"] });
        await Promise.all([page.run(command), pod.then((running) => (operator = running))]);
      },
    },
  });
  await page.follow();
});
