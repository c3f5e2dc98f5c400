import { test } from "vitest";
import { freePort } from "../../packages/controlplane/test/support.ts";
import { openPage } from "../docs/page.ts";

test("the guide to monitoring works as it says", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  await using page = await openPage("docs/guides/monitoring.md", {
    harness: { args: [`--metrics-bind-address=${address}`] },
    instead: { "curl -s http://127.0.0.1:9464": `curl -s --noproxy '*' http://${address}` },
  });
  await page.follow();
});
