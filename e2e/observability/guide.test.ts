import { startControlPlane } from "keelson/controlplane";
import { test } from "vitest";
import { freePort } from "../../packages/controlplane/test/support.ts";
import { openPage } from "../docs/page.ts";

test("the guide to monitoring works as it says", async ({ onTestFinished }) => {
  // kubectl is given the short name of a kind, which must be the only one that has it.
  const controlPlane = await startControlPlane();
  onTestFinished(() => controlPlane.stop());
  const address = `127.0.0.1:${await freePort()}`;
  await using page = await openPage("docs/guides/monitoring.md", {
    harness: { controlPlane, args: [`--metrics-bind-address=${address}`] },
    instead: { "curl -s http://127.0.0.1:9464": `curl -s --noproxy '*' http://${address}` },
  });
  await page.follow();
});
