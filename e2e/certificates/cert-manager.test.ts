// cert-manager's own controllers issue the certificate that the generated manifests ask for.
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdir, readFile, rename, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { connect, readManifests } from "keelson/client";
import { startControlPlane } from "keelson/controlplane";
import { Secret } from "keelson/kinds";
import { install } from "keelson/manifests";
import { expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { Site } from "../../examples/site/src/site.ts";
import {
  Daemon,
  freePort,
  long,
  runToEnd,
  toolFolder,
  uniqueName,
  until,
  versionFlags,
} from "../../packages/controlplane/test/support.ts";
import { keelson, startNode } from "../support/cli.ts";

const project = join(import.meta.dirname, "../../examples/site");
const module = join(import.meta.dirname, "../../hack/tools/cert-manager");

test.runIf(long)("the webhooks serve what cert-manager issues, and follow a renewal with no failed call", async () => {
  const program = join(await toolFolder("cert-manager"), "cert-manager");
  const source = await runToEnd(
    "go",
    ["-C", module, "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager"],
    process.env,
  );
  await using plane = await startControlPlane({ controllerManager: false });
  const admin = await connect({ kubeconfig: plane.kubeconfig });
  onTestFinished(() => admin.close());
  await install(admin, await readManifests(join(source.trim(), "deploy/crds")));
  const log = join(plane.directory, "cert-manager.log");
  const certManager = new Daemon("env", [`KUBECONFIG=${plane.kubeconfig}`, program], log);
  onTestFinished(() => certManager.stop());

  // The Service leads to this machine, and the API server still checks the certificate against the Service's name.
  const port = await freePort();
  const { stdout } = await keelson("manifests", project, "--cert-manager", "--image=site:1", ...versionFlags);
  const objects = parseAllDocuments(stdout).map((document) => document.toJS());
  for (const object of objects) {
    if (object.kind === "Service") object.spec = { type: "ExternalName", externalName: "localhost" };
    for (const { clientConfig } of object.webhooks ?? []) clientConfig.service.port = port;
  }
  const deployment = objects.find(({ kind }) => kind === "Deployment");
  await install(
    admin,
    objects.filter((object) => object !== deployment),
  );

  // As the kubelet does, files appear behind one link that is swapped.
  const { namespace, name } = deployment.metadata;
  const { volumes, containers } = deployment.spec.template.spec;
  const key = { namespace, name: volumes.find((volume: any) => volume.secret).secret.secretName };
  const volume = join(plane.directory, "volume");
  async function mount() {
    const { data } = await until(() => admin.get(Secret, key), { timeout: 120_000 });
    const version = uniqueName();
    await mkdir(join(volume, version), { recursive: true });
    for (const [file, content] of Object.entries(data!)) await writeFile(join(volume, version, file), atob(content));
    await symlink(version, join(volume, "..new"));
    await rename(join(volume, "..new"), join(volume, "..data"));
    return new X509Certificate(atob(data!["tls.crt"]!)).serialNumber;
  }
  const first = await mount();
  for (const file of ["tls.crt", "tls.key", "ca.crt"]) await symlink(`..data/${file}`, join(volume, file));

  await using operator = startNode([
    join(project, "src/main.ts"),
    ...containers[0].args,
    `--kubeconfig=${await plane.writeKubeconfig({ serviceAccount: { namespace, name } })}`,
    `--webhook-cert-path=${volume}`,
    `--webhook-port=${port}`,
    "--health-probe-bind-address=0",
    "--metrics-bind-address=0",
    "--explain-port=0",
  ]);
  const create = (image: string) =>
    admin.create(
      Site,
      { metadata: { namespace: "default", name: "a" }, spec: { image, pages: "p" } },
      { dryRun: true },
    );
  async function served() {
    const socket = connectTls({ host: "127.0.0.1", port, rejectUnauthorized: false });
    await once(socket, "secureConnect");
    const { serialNumber } = socket.getPeerX509Certificate()!;
    socket.destroy();
    return serialNumber;
  }
  await until(() => create("nginx:1")).catch(async (error) => {
    throw new Error(operator.output() + (await readFile(log, "utf8")), { cause: error });
  });
  await expect(create("nginx")).rejects.toThrow("pin a tag or digest");
  expect(await served()).toBe(first);

  await admin.delete(Secret, key);
  const second = await mount();
  expect(second).not.toBe(first);
  const failures: unknown[] = [];
  await until(async () => {
    await create("nginx:1").catch((error) => failures.push(error));
    return (await served()) === second;
  });
  await plane.restartApiServer(); // Its open connections would hide a certificate that it does not trust.
  await until(() => create("nginx:1"));
  expect(failures).toEqual([]);
});
