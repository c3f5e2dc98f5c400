import { startFaultProxy } from "keelson/controlplane";
import { Secret, ValidatingWebhookConfiguration } from "keelson/kinds";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../packages/controlplane/test/support.ts";
import { certificatesIn, installOperator } from "../fixtures/certificates.ts";

/** A replica under traffic, whose Secret has been deleted while it cannot read or write Secrets. */
async function cutOff() {
  const operator = await installOperator();
  const { plane, name, namespace } = operator;
  const proxy = await startFaultProxy(plane);
  onTestFinished(() => proxy.close());
  const kubeconfig = await plane.writeKubeconfig({ serviceAccount: { namespace, name }, url: proxy.url });
  const first = await (await operator.start({ kubeconfig })).join();
  await operator.admitting();
  const before = (await operator.secret())!;
  const outage = proxy.inject(({ resource }) => resource === "secrets", { type: "status", code: 503 });
  await operator.admin.delete(Secret, operator.secretKey);

  const failures: string[] = [];
  let [calls, finished] = [0, false];
  const traffic = (async () => {
    for (; !finished; calls++) {
      await operator.write().catch((error: Error) => failures.push(error.message));
      await operator.service.closeConnections();
    }
  })();
  onTestFinished(() => ((finished = true), traffic));
  const more = (target = calls + 6) => until(() => calls > target);
  return { operator, first, before, outage, failures, more };
}

test("a replica that starts while the Secret is gone waits for another to restore it", async () => {
  const { operator, before, outage, failures, more } = await cutOff();
  const second = await operator.start();
  await until(() => second.certs.ready.reason.includes("has lost the keys"));
  outage.remove();
  await second.join();
  await more();
  expect(failures).toEqual([]);
  expect((await operator.secret())!["ca.key"]).toBe(before["ca.key"]);
});

test("if none does, new replicas replace the CA, and no call fails", async () => {
  const { operator, first, before, outage, failures, more } = await cutOff();
  const [second] = await Promise.all([0, 1].map(async () => (await operator.start()).join()));
  expect((await operator.secret())!["ca.key"]).not.toBe(before["ca.key"]);
  await more();
  outage.remove();
  await until(async () => (await first.serving()).serialNumber === (await second!.serving()).serialNumber);
  await more();
  expect(failures).toEqual([]);
});

test("a CA whose Secret was deleted to revoke it is trusted for no longer than settleTime", async () => {
  const operator = await installOperator({ settleTime: "200ms" });
  await (await (await operator.start()).join()).stop();
  const [leaked] = certificatesIn((await operator.secret())!["ca.crt"]);
  await operator.admin.delete(Secret, operator.secretKey);
  await (await operator.start()).join();
  const trusts = (bundle?: string) => certificatesIn(bundle).some(({ raw }) => raw.equals(leaked!.raw));
  await until(async () => !(await operator.bundles()).some(trusts));
  await operator.admitting();
});

test("a missing configuration, a missing namespace and a distrusted certificate are logged and counted", async () => {
  const operator = await installOperator();
  const metric = async ({ manager }: { manager: any }, pattern: RegExp) =>
    until(async () => pattern.test(await manager.metrics.registry.metrics()), { what: `${pattern}` });
  const replica = await (await operator.start()).join();
  await metric(replica, /^keelson_webhook_certificate_expiration_timestamp_seconds \d{10}/m);
  await operator.admin.delete(ValidatingWebhookConfiguration, { name: operator.name });
  await metric(replica, /^keelson_webhook_configuration_missing{kind="Validating.*} 1/m);

  // This one signs in as the administrator, and its Secret has nowhere to go.
  const options = { kubeconfig: operator.plane.kubeconfig, name: "homeless", namespace: "no-such-namespace" };
  const homeless = await operator.start(options, { lifetime: "3s" });
  await metric(homeless, /^keelson_webhook_certificate_errors_total [1-9]/m);
  expect(homeless.certs.ready.reason).toContain("no-such-namespace");

  const stray = await operator.plane.request<any>(
    "POST",
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
    {
      ...operator.manifests.at(-1),
      metadata: { name: `${operator.name}-stray` },
    },
  );
  onTestFinished(() => operator.admin.delete(ValidatingWebhookConfiguration, stray.metadata).then(() => {}));
  await until(() =>
    operator.write().then(
      () => false,
      () => true,
    ),
  );
  await metric(replica, /^keelson_webhook_refusals_total{reason="tls"} [1-9]/m);
  expect(operator.logs.join()).toMatch(/"level":"warn"[^\n]*check the caBundle/);
});
