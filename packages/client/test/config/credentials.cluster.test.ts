import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createHttps } from "node:https";
import { connect as dial, createServer as createTcp, type Socket } from "node:net";
import { expect, test } from "vitest";
import { dynamicKind, systemClock } from "@keelson/api";
import { sharedControlPlane } from "@keelson/controlplane";
import { connect, type Client } from "../../src/index.ts";
import { folder, kubeconfigOf, listen } from "../support.ts";

const plane = await sharedControlPlane();
const { token } = plane;
const { port } = new URL(plane.url);
const cluster = { server: plane.url, "certificate-authority-data": btoa(plane.ca) };
const Review = dynamicKind({
  apiVersion: "authentication.k8s.io/v1",
  kind: "SelfSubjectReview",
  plural: "selfsubjectreviews",
  scope: "Cluster",
});
const whoAmI = async (client: Client) => ((await client.create(Review, {})).status as any).userInfo;

test("in a cluster, a replaced token is picked up at the first 401", async () => {
  const directory = folder({ token: "stale", "ca.crt": plane.ca, namespace: "ops\n" });
  const env = {
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: port,
    KEELSON_SERVICE_ACCOUNT_DIR: directory,
  };
  await using client = await connect({ env });
  expect([client.inCluster, client.namespace]).toEqual([true, "ops"]);
  await expect(whoAmI(client)).rejects.toMatchObject({ reason: "Unauthorized" });
  writeFileSync(`${directory}/token`, `${token}\n`);
  expect((await whoAmI(client)).groups).toContain("system:authenticated");
});

test("a plugin runs once for many calls, and once more when its certificate expires", async () => {
  const directory = folder({});
  const apiVersion = "client.authentication.k8s.io/v1";
  let ahead = 0;
  const clock = { ...systemClock, now: () => Date.now() + ahead, monotonic: () => performance.now() + ahead };
  const args = ["-c", 'echo "$KUBERNETES_EXEC_INFO" >> "$0/runs"; cat "$0/out"', directory];
  const kubeconfig = kubeconfigOf(cluster, { exec: { apiVersion, command: "sh", args, provideClusterInfo: true } });
  await using client = await connect({ kubeconfig, clock });
  for (const user of ["ann", "bob"]) {
    const { cert, key } = await plane.clientCertificate(user);
    const status = {
      clientCertificateData: cert,
      clientKeyData: key,
      expirationTimestamp: new Date(clock.now() + 600_000),
    };
    writeFileSync(`${directory}/out`, JSON.stringify({ apiVersion, kind: "ExecCredential", status }));
    for (const who of await Promise.all([client, client, client].map(whoAmI))) expect(who.username).toBe(user);
    ahead += 601_000;
  }
  const runs = readFileSync(`${directory}/runs`, "utf8").trim().split("\n");
  expect(runs.map((run) => JSON.parse(run).spec.cluster)).toEqual([cluster, cluster]);
});

test("impersonation keeps several groups and extras apart", async () => {
  const user = { tokenFile: "t", as: "zoë", "as-groups": ["a", "b, c"], "as-user-extra": { "x/y": ["1", "2"] } };
  await using client = await connect({ kubeconfig: kubeconfigOf(cluster, user, { t: token }) });
  const groups = ["a", "b, c", "system:authenticated"];
  expect(await whoAmI(client)).toEqual({ username: "zoë", groups, extra: { "x/y": ["1", "2"] } });
});

test("tls-server-name is what the certificate is checked against", async () => {
  await using client = await connect({
    kubeconfig: kubeconfigOf({ ...cluster, "tls-server-name": "other.test" }, { token }),
  });
  await expect(whoAmI(client)).rejects.toThrow("other.test");
});

test.each(["http", "https", "socks5"])("goes through a proxy-url of scheme %s", async (scheme) => {
  let tunnels = 0;
  const join = (socket: Socket, answer: string) => {
    tunnels++;
    socket.on("error", () => {}).write(answer);
    socket.pipe(dial(Number(port), "127.0.0.1").on("error", () => {})).pipe(socket);
  };
  const proxy =
    scheme !== "socks5"
      ? (scheme === "http" ? createServer() : createHttps(plane.servingCertificate)).on(
          "connect",
          (_, socket: Socket) => join(socket, "HTTP/1.1 200 OK\r\n\r\n"),
        )
      : createTcp((s) =>
          s.once("data", () => s.once("data", () => join(s, "\x05\0\0\x01\0\0\0\0\0\0")).write("\x05\0")),
        );
  const kubeconfig = kubeconfigOf(
    { ...cluster, "proxy-url": `${scheme}://127.0.0.1:${await listen(proxy)}` },
    { token },
  );
  await using client = await connect({ kubeconfig });
  await Promise.all([client, client, client].map(whoAmI));
  expect(tunnels).toBe(1);
});

test("an https proxy that the kubeconfig's authority has not signed is refused by name", async () => {
  const proxy = `127.0.0.1:${await listen(createHttps(plane.servingCertificate))}`;
  await using client = await connect({
    kubeconfig: kubeconfigOf({ server: plane.url, "proxy-url": `https://${proxy}` }, { token }),
  });
  await expect(whoAmI(client)).rejects.toThrow(`cannot reach the proxy ${proxy}: unable to`);
});

test("client-node works beside it, and supplies auth providers", async () => {
  const config = { "access-token": token, expiry: "2999-01-01T00:00:00Z" };
  await using client = await connect({
    kubeconfig: kubeconfigOf(cluster, { "auth-provider": { name: "gcp", config } }),
  });
  const { CoreV1Api } = await import("@kubernetes/client-node");
  const api = (await client.kubeConfig()).makeApiClient(CoreV1Api);
  expect((await api.readNamespace({ name: "default" })).metadata?.name).toBe("default");
});
