// All use of @kubernetes/client-node, which is slow to load and so is imported only on demand.
import type { RequestOptions } from "node:https";
import type { KubeConfig, User } from "@kubernetes/client-node";
import type { Credential, RestConfig } from "./config.ts";

const name = "keelson";

async function kubeConfigFor(config: RestConfig, user: Partial<User>, proxy?: URL): Promise<KubeConfig> {
  const kubeConfig = new (await import("@kubernetes/client-node")).KubeConfig();
  const { server, ca } = config;
  const cluster = {
    name,
    server: server.origin + server.pathname.replace(/\/+$/, ""),
    caFile: ca?.file,
    caData: ca?.text && Buffer.from(ca.text).toString("base64"),
    // client-node refuses plain HTTP without this.
    skipTLSVerify: config.insecure === true || server.protocol === "http:",
    tlsServerName: config.serverName,
    proxyUrl: proxy?.href,
  };
  kubeConfig.loadFromOptions({
    clusters: [cluster],
    users: [{ name, ...user }],
    contexts: [{ name, cluster: name, user: name, namespace: config.namespace }],
    currentContext: name,
  });
  return kubeConfig;
}

/** A function that gets the `Authorization` header from an `auth-provider` other than `oidc`. */
export async function authProviderOf(config: RestConfig): Promise<() => Promise<string | undefined>> {
  const kubeConfig = await kubeConfigFor(config, { authProvider: config.authProvider });
  const provider = `The auth-provider ${JSON.stringify(config.authProvider?.name)}`;
  return async () => {
    const options: RequestOptions = {};
    // Its errors can quote tokens and commands.
    const failed = await kubeConfig.applyToHTTPSOptions(options).then(
      () => false,
      () => true,
    );
    const header = (options.headers as Record<string, string> | undefined)?.Authorization;
    if (failed || !header) throw new Error(`${provider} gave no token. Sign in again, or use an exec plugin`);
    return header;
  };
}

/** A `KubeConfig` for the same cluster, which signs in with our credentials and so follows their rotation. */
export async function kubeConfigOf(
  config: RestConfig,
  signIn: () => Promise<Credential>,
  proxy?: URL,
): Promise<KubeConfig> {
  const { user, uid, groups = [], extra = {} } = config.impersonate ?? {};
  const kubeConfig = await kubeConfigFor(config, { impersonateUser: user }, proxy);
  kubeConfig.addAuthenticator({
    isAuthProvider: (candidate) => candidate.name === name,
    async applyAuthentication(_user, options) {
      const { authorization, cert, key } = await signIn();
      if (cert) Object.assign(options, { cert, key });
      const headers = (options.headers ??= {}) as Record<string, string | readonly string[]>;
      if (authorization) headers.Authorization = authorization;
      if (uid) headers["Impersonate-Uid"] = uid;
      if (groups.length > 0) headers["Impersonate-Group"] = groups;
      for (const [field, values] of Object.entries(extra)) {
        headers[`Impersonate-Extra-${encodeURIComponent(field)}`] = values;
      }
    },
  });
  return kubeConfig;
}
