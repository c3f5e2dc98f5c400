import { get } from "node:https";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { rulesOf } from "@keelson/api";
import type { RulePermission } from "@keelson/api";
import { ClusterRole, ClusterRoleBinding, ServiceAccount, SubjectAccessReview } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { sharedControlPlane, startFaultProxy } from "@keelson/controlplane";
import { freshNamespace, uniqueName, until } from "@keelson/controlplane/test/support";
import { metricsPermissions } from "../../src/rbac/describe.ts";
import { serveMetrics } from "../../src/servers/metrics.ts";
import { createLogger } from "../../src/observability/log.ts";
import { createMetrics } from "../../src/observability/metrics/registry.ts";
import { manualClock } from "@keelson/api/test/manual-clock";

async function setUp({ secure = true, dryRun = false } = {}) {
  const plane = await sharedControlPlane();
  const [namespace, proxy, user] = [await freshNamespace(plane), await startFaultProxy(plane), uniqueName()];
  const admin = await connect({ kubeconfig: plane.kubeconfig });
  const grant = async (user: string, rules: RulePermission[], access: object) => {
    const metadata = { name: uniqueName() };
    await admin.create(ClusterRole, { metadata, rules });
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", ...metadata };
    await admin.create(ClusterRoleBinding, { metadata, roleRef, subjects: [{ kind: "User", name: user }] });
    await until(async () => (await admin.create(SubjectAccessReview, { spec: { user, ...access } })).status?.allowed);
  };
  await grant(user, rulesOf({ permissions: metricsPermissions }, { namespace, watchNamespaces: [] }), {
    resourceAttributes: { group: "authentication.k8s.io", resource: "tokenreviews", verb: "create" },
  });

  const client = await connect({ kubeconfig: await plane.writeKubeconfig({ user, url: proxy.url }) });
  const [clock, metrics, lines] = [manualClock(), createMetrics(), [] as string[]];
  metrics.gauge({ name: "answer", help: "The answer." }).set(42);
  const log = createLogger({ destination: { write: (line) => lines.push(line) } });
  const server = await serveMetrics({
    address: "127.0.0.1:0",
    secure,
    metrics,
    client: client.with({ dryRun }),
    clock,
    log,
  });
  onTestFinished(async () => {
    await Promise.all([server.close(), client.close(), admin.close(), proxy.close()]);
  });

  const scrape = (token?: string) =>
    new Promise<[number | undefined, string]>((resolve, reject) => {
      const options = { rejectUnauthorized: false, headers: token ? { authorization: `Bearer ${token}` } : {} };
      get(`https://127.0.0.1:${server.port}/metrics`, options, (reply) =>
        resolve(text(reply).then((body) => [reply.statusCode, body])),
      ).on("error", reject);
    });
  await admin.create(ServiceAccount, { metadata: { namespace, name: "scraper" } });
  const token = await plane.serviceAccountToken({ namespace, name: "scraper" });
  const scraper = `system:serviceaccount:${namespace}:scraper`;
  const allow = () =>
    grant(scraper, [{ nonResourceURLs: ["/metrics"], verbs: ["get"] }], {
      nonResourceAttributes: { path: "/metrics", verb: "get" },
    });
  return { server, scrape, token, scraper, allow, clock, proxy, lines };
}

test.each([false, true])("only a caller whom RBAC allows gets the metrics (dry run: %s)", async (dryRun) => {
  const { scrape, token, scraper, allow, clock, proxy } = await setUp({ dryRun });
  expect(await scrape()).toEqual([401, "Unauthorized\n"]);
  expect(await scrape("nonsense")).toEqual([401, "Unauthorized\n"]);
  expect(await scrape(token)).toEqual([403, `Authorization denied for user ${scraper}\n`]);

  await allow();
  await clock.advance(10_000);
  const before = proxy.requests.length;
  const answers = [...(await Promise.all([scrape(token), scrape(token), scrape(token)])), await scrape(token)];
  for (const answer of answers) expect(answer).toEqual([200, expect.stringContaining("\nanswer 42\n")]);
  expect(proxy.requests.slice(before).map((request) => request.resource)).toEqual([
    "tokenreviews",
    "subjectaccessreviews",
  ]);
});

test("a review that fails lets nobody in, is not remembered, and logs no token", async () => {
  const { scrape, token, allow, proxy, lines } = await setUp();
  await allow();
  const fault = proxy.inject(() => true, { type: "status", code: 400, message: `cannot read ${token}` });
  expect(await scrape(token)).toEqual([500, "Authentication failed\n"]);
  expect(lines).toEqual([expect.stringContaining("could not be checked")]);
  expect(lines[0]).not.toContain(token);
  fault.remove();
  expect((await scrape(token))[0]).toBe(200);
});

test("many wrong tokens neither flood the API server nor shut out a known scraper", async () => {
  const { scrape, token, allow, proxy, clock } = await setUp();
  await allow();
  expect((await scrape(token))[0]).toBe(200);
  const held = proxy.inject((request) => request.body.includes('"wrong-'), { type: "hang" });
  for (let i = 0; i < 8; i++) scrape(`wrong-${i}`).catch(() => {});
  await until(() => held.hits === 8);
  expect((await scrape("wrong-9"))[0]).toBe(429);
  await clock.advance(60_000);
  expect((await scrape(token))[0]).toBe(200);
});

test("without --metrics-secure anyone gets them over plain HTTP", async () => {
  const { server } = await setUp({ secure: false });
  const reply = await fetch(`http://127.0.0.1:${server.port}/metrics`);
  expect(reply.headers.get("content-type")).toBe("text/plain; version=0.0.4; charset=utf-8");
  expect(await reply.text()).toContain("\nanswer 42\n");
});
