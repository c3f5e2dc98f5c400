import { startControlPlane } from "keelson/controlplane";
import { expect, test } from "vitest";
import { openPage } from "../docs/page.ts";
import { startPod } from "../docs/pod.ts";

test("the guide to shipping works as it says", { timeout: 180_000 }, async () => {
  await using plane = await startControlPlane();
  await using page = await openPage("docs/guides/shipping.md", {
    kubeconfig: plane.kubeconfig,
    tools: ["helm"],
    instead: { "docker ": async () => {} },
  });
  const key = { namespace: "greeter-system", name: "greeter" };
  const [pod] = await Promise.all([
    startPod(plane, key, { directory: page.directory, command: ["src/main.ts"] }),
    page.follow("Install it"),
  ]);
  await pod[Symbol.asyncDispose]();
  await page.follow();
  expect(await page.run("kubectl get deployments --all-namespaces")).toContain("No resources found");
});
