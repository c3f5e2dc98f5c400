import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { exchange } from "./http.ts";
import { newClientCertificate, type KeyPair } from "./pki.ts";

/** A ServiceAccount, by name. */
export interface ServiceAccountName {
  /** The ServiceAccount's namespace. */
  readonly namespace: string;
  /** The ServiceAccount's name. */
  readonly name: string;
}

/** Who a kubeconfig is for, and where it points. With no identity it is the administrator's. */
export interface KubeconfigOptions {
  /** Signs in with a token of this ServiceAccount, which must exist. */
  readonly serviceAccount?: ServiceAccountName;
  /** Signs in with a client certificate for this user, who has no rights until RBAC gives some. */
  readonly user?: string;
  /** The groups of `user`. */
  readonly groups?: readonly string[];
  /** The server, such as a fault proxy's URL. Default: the API server. */
  readonly url?: string;
  /** The context's namespace. Default: the ServiceAccount's, else `default`. */
  readonly namespace?: string;
}

/** What anyone may do with a control plane, also one that others are using. */
export interface SharedControlPlane {
  /** The API server: `https://127.0.0.1:PORT`. */
  readonly url: string;
  /** The certificate authority of the API server and its fault proxies, PEM. */
  readonly ca: string;
  /** The administrator's bearer token. */
  readonly token: string;
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** The path of the file that describes this control plane: the value for `KEELSON_CONTROL_PLANE`. */
  readonly descriptor: string;
  /** A certificate for `localhost` and the loopback addresses, signed by `ca`. */
  readonly servingCertificate: KeyPair;
  /**
   * One JSON request as the administrator; `PATCH` is a merge patch. Unless the reply is 2xx it rejects, with an error
   * that has the HTTP `status`.
   */
  request<T = unknown>(method: string, path: string, body?: unknown): Promise<T>;
  /** Writes a new kubeconfig, which lasts as long as the control plane, and returns its path. */
  writeKubeconfig(options?: KubeconfigOptions): Promise<string>;
  /** A token of an existing ServiceAccount, good for a day. */
  serviceAccountToken(account: ServiceAccountName): Promise<string>;
  /** A client certificate for any user. */
  clientCertificate(user: string, groups?: readonly string[]): Promise<KeyPair>;
  /**
   * Makes the garbage collector see the CRDs that are established now. Left alone it looks every 30 s, and until then
   * collects nothing that a new kind owns. This restarts the controller manager, which pauses it for a second or two.
   */
  refreshGarbageCollector(): Promise<void>;
}

/** The content of a descriptor file. */
export interface ControlPlaneInfo {
  readonly directory: string;
  readonly url: string;
  readonly token: string;
  readonly authority: KeyPair;
  readonly serving: KeyPair;
}

/** The files in a control plane's directory that other processes use. */
export function sharedPaths(directory: string): { descriptor: string; kubeconfig: string; socket: string } {
  return {
    descriptor: join(directory, "control-plane.json"),
    kubeconfig: join(directory, "kubeconfig"),
    socket: join(directory, "refresh.sock"),
  };
}

/** A kubeconfig's text. JSON is YAML, and needs no care over quoting. */
export function kubeconfigText(url: string, ca: string, user: object, namespace = "default"): string {
  const name = "keelson";
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster: { server: url, "certificate-authority-data": btoa(ca) } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    "current-context": name,
  };
  return `${JSON.stringify(config, null, 2)}\n`;
}

/** The operations that need only a descriptor's content, not the processes. */
export function handleFor({ directory, url, token, authority, serving }: ControlPlaneInfo): SharedControlPlane {
  const paths = sharedPaths(directory);
  const ca = authority.cert;

  async function credentials({ serviceAccount, user, groups }: KubeconfigOptions): Promise<object> {
    if (serviceAccount && user !== undefined)
      throw new Error("A kubeconfig is for a serviceAccount or a user, not both");
    if (groups && user === undefined) throw new Error("A kubeconfig with groups needs a user too");
    if (serviceAccount) return { token: await handle.serviceAccountToken(serviceAccount) };
    if (user === undefined) return { token };
    const { cert, key } = await handle.clientCertificate(user, groups);
    return { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) };
  }

  const handle: SharedControlPlane = {
    url,
    ca,
    token,
    kubeconfig: paths.kubeconfig,
    descriptor: paths.descriptor,
    servingCertificate: serving,
    request: <T>(method: string, path: string, body?: unknown) =>
      exchange(url + path, { method, ca, headers: { authorization: `Bearer ${token}` } }, body) as Promise<T>,
    async writeKubeconfig(options = {}) {
      const path = join(directory, `kubeconfig-${randomUUID()}`);
      const namespace = options.namespace ?? options.serviceAccount?.namespace;
      await writeFile(path, kubeconfigText(options.url ?? url, ca, await credentials(options), namespace), {
        mode: 0o600,
      });
      return path;
    },
    async serviceAccountToken({ namespace, name }) {
      const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/serviceaccounts/${encodeURIComponent(name)}/token`;
      const body = { spec: { expirationSeconds: 86_400 } };
      return (await handle.request<{ status: { token: string } }>("POST", path, body)).status.token;
    },
    clientCertificate: (user, groups = []) => newClientCertificate(authority, user, groups),
    async refreshGarbageCollector() {
      // The process that owns the controller manager restarts it for each connection, and answers with any error.
      const failure = await text(connect(paths.socket));
      if (failure !== "") throw new Error(failure);
    },
  };
  return handle;
}
