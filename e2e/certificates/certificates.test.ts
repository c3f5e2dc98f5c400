import { mkdir, mkdtemp, rename, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MutatingWebhookConfiguration, Secret, ValidatingWebhookConfiguration } from "keelson/kinds";
import { install } from "keelson/manifests";
import { expect, onTestFinished, test } from "vitest";
import { until } from "../../packages/controlplane/test/support.ts";
import { certificatesIn, installOperator, selfSigned } from "../fixtures/certificates.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

test("three replicas that start together with no Secret agree on one CA, and a restart writes nothing", async () => {
  const operator = await installOperator();
  const replicas = await Promise.all([0, 1, 2].map(async () => (await operator.start()).join()));
  const secret = (await operator.secret())!;
  expect(certificatesIn(secret["ca.crt"])).toHaveLength(1);
  expect(await operator.bundles()).toEqual([secret["ca.crt"], secret["ca.crt"]]);
  for (const replica of replicas) {
    expect((await replica.serving()).serialNumber).toBe(certificatesIn(secret["tls.crt"])[0]!.serialNumber);
  }
  await operator.admitting();

  await install(operator.admin, operator.manifests);
  const later = await (await operator.start()).join();
  await later.manager.settled();
  expect(later.writes).toEqual([]);
  expect(JSON.stringify(operator.manifests)).not.toContain("caBundle");
  const published = operator.logs.join() + JSON.stringify(later.manager.inspect());
  expect(published).not.toMatch(/PRIVATE KEY|LS0tLS1CRUdJTi/);
});

test("every rule names its objects, and mounted certificates need no rule", async () => {
  const operator = await installOperator();
  const own = (options = {}) =>
    operator
      .build(options)
      .manager.describe()
      .rules.filter(({ resources }) => /secrets|webhookconf/.test(resources!.join()));
  expect(own().length).toBeGreaterThan(0);
  expect(own().filter((rule) => !rule.resourceNames?.length)).toEqual([]);
  expect(own({ webhookCertPath: "/certs" })).toEqual([]);
});

test("whatever is damaged or deleted is repaired with the same keys", async () => {
  const operator = await installOperator();
  const { admin, name, secretKey } = operator;
  const replica = await (await operator.start()).join();
  const good = (await operator.secret())!;
  const repaired = () =>
    until(async () => {
      expect(await operator.secret()).toEqual(good);
      expect(await operator.bundles()).toEqual([good["ca.crt"], good["ca.crt"]]);
      return true;
    });

  await admin.delete(Secret, secretKey);
  await repaired();
  for (const key of Object.keys(good)) {
    for (const value of [null, base64("garbage")]) {
      await admin.patch(Secret, secretKey, { merge: { data: { [key]: value } } });
      await repaired();
    }
  }
  const json = [{ op: "add", path: "/webhooks/0/clientConfig/caBundle", value: "Cg==" }] as const;
  await admin.patch(MutatingWebhookConfiguration, { name }, { json });
  await repaired();
  await admin.delete(ValidatingWebhookConfiguration, { name });
  await install(admin, operator.manifests);
  await repaired();

  // With no replica to remember it, the CA is found again in the caBundles.
  await replica.stop();
  await admin.patch(Secret, secretKey, { merge: { data: { "ca.crt": null, "tls.key": base64("garbage") } } });
  await (await operator.start()).join();
  expect(await operator.secret()).toMatchObject({ "ca.crt": good["ca.crt"], "ca.key": good["ca.key"] });
  await operator.admitting();
});

test("host names follow the configurations, and two versions that want different ones do not fight", async () => {
  const operator = await installOperator();
  const first = await (await operator.start({}, { hosts: ["first.example"] })).join();
  const second = await (await operator.start({}, { hosts: ["::1"], lifetime: "24h" })).join();
  const value = { service: { namespace: "elsewhere", name: "hooks" } };
  const json = [{ op: "replace", path: "/webhooks/0/clientConfig", value }] as const;
  await operator.admin.patch(ValidatingWebhookConfiguration, { name: operator.name }, { json });
  for (const replica of [first, second]) {
    await until(async () => (await replica.serving()).checkHost("hooks.elsewhere.svc"));
    const served = await replica.serving();
    expect([served.checkHost("first.example"), served.checkIP("::1"), served.checkIP("127.0.0.1")]).not.toContain(
      undefined,
    );
    await replica.manager.settled();
  }
  // The Secret is made, and twice gains a name. Each time that the second replica adds it, the first finds the
  // certificate too short-lived and renews it once.
  expect([...first.writes, ...second.writes].filter((kind) => kind === "Secret").length).toBeLessThanOrEqual(5);
});

test("an empty Secret is filled, and a certificate that is already there is served as it is", async () => {
  const empty = await installOperator();
  await empty.admin.create(Secret, { metadata: empty.secretKey, data: { note: base64("kept") } });
  await (await empty.start()).join();
  expect(await empty.secret()).toMatchObject({ note: base64("kept"), "tls.crt": expect.any(String) });

  const filled = await installOperator();
  const { cert, key } = await selfSigned();
  const data = { "tls.crt": base64(cert), "tls.key": base64(key) };
  await filled.admin.create(Secret, { metadata: filled.secretKey, data });
  await (await filled.start()).join();
  await filled.admitting();
  expect(await filled.secret()).toEqual(data);
});

test("a Secret in a later format is served but never rewritten", async () => {
  const operator = await installOperator();
  const { cert, key } = await selfSigned(3_600_000);
  const data = { "tls.crt": base64(cert), "tls.key": base64(key), "state.json": base64('{"format":2}') };
  await operator.admin.create(Secret, { metadata: operator.secretKey, data });
  await (await operator.start()).join();
  await operator.admitting();
  expect(await operator.secret()).toEqual(data);
  expect(operator.logs.join()).toContain("has a later format");
});

test("the gate stays shut, and says why, until every caBundle is set", async () => {
  const operator = await installOperator();
  const role = `/apis/rbac.authorization.k8s.io/v1/clusterroles/${operator.name}`;
  const { rules } = await operator.plane.request<{ rules: { verbs: string[] }[] }>("GET", role);
  const readOnly = rules.map((rule) => ({ ...rule, verbs: ["get", "list", "watch"] }));
  await operator.plane.request("PATCH", role, { rules: readOnly });
  const replica = await operator.start();
  await until(() => /forbidden|cannot patch/i.test(replica.certs.ready.reason));
  expect(await replica.isReady()).toBe(false);
  await operator.plane.request("PATCH", role, { rules });
  await replica.join();
  await operator.admitting();
});

test("a dry run stores nothing and still becomes ready", async () => {
  const operator = await installOperator();
  await (await operator.start({ dryRun: true })).join();
  expect(await operator.secret()).toBeUndefined();
  expect(await operator.bundles()).toEqual([undefined, undefined]);
});

test("mounted files are followed across symlink swaps, and a bad pair leaves the last good one", async () => {
  const operator = await installOperator();
  const directory = await mkdtemp(join(tmpdir(), "keelson-certs-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  let version = 0;
  const mount = async (cert: string, key: string) => {
    const data = `..${++version}`;
    await mkdir(join(directory, data));
    await writeFile(join(directory, data, "tls.crt"), cert);
    await writeFile(join(directory, data, "tls.key"), key);
    await symlink(data, join(directory, "..data_tmp"));
    await rename(join(directory, "..data_tmp"), join(directory, "..data"));
  };
  for (const file of ["tls.crt", "tls.key"]) await symlink(`..data/${file}`, join(directory, file));
  const [one, two] = await Promise.all([selfSigned(), selfSigned()]);

  const replica = await operator.start({ webhookCertPath: directory });
  await until(() => replica.certs.ready.reason.includes("ENOENT"));
  await mount(one.cert, one.key);
  await replica.join();
  // It is valid from the epoch.
  const lifetime = Date.parse(certificatesIn(base64(one.cert))[0]!.validTo) / 1000;
  expect(await replica.manager.metrics.registry.metrics()).toContain(`_certificate_lifetime_seconds ${lifetime}\n`);
  for (const [cert, key, problem] of [
    [two.cert, one.key, "does not belong"],
    [two.cert.slice(0, 300), two.key, "certificate is incomplete"],
    [two.cert, two.key.slice(0, 300), "key is incomplete"],
  ] as const) {
    await mount(cert, key);
    await until(() => operator.logs.join().includes(problem));
    expect((await replica.serving()).toString()).toBe(one.cert);
    expect(await replica.isReady()).toBe(true);
  }
  await mount(two.cert, two.key);
  await until(async () => (await replica.serving()).toString() === two.cert);

  const brief = await selfSigned(3000);
  await mount(brief.cert, brief.key);
  await until(() => replica.certs.ready.reason.includes("expired"));
  await mount(one.cert, one.key);
  await until(replica.isReady);
  expect(replica.writes).toEqual([]);
});
