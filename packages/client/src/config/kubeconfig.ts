import { readFile } from "node:fs/promises";
import { dirname, resolve, sep } from "node:path";
import { isFields } from "@keelson/api";
import { parseJson, plain, Unquoted } from "../files/scalar.ts";
import { decodeText, FileError } from "../files/text.ts";
import { parseYaml } from "../files/yaml.ts";
import type { AuthProvider, DataOrFile, ExecPlugin, Impersonation, RestConfig } from "./config.ts";

const execVersions = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

/** One mapping of a kubeconfig. Its errors say where the mistake is, and never quote a value. */
class Section {
  readonly fields: Record<string, unknown>;
  readonly file: string;
  readonly #place: string;

  constructor(value: unknown, file: string, place: string) {
    this.file = file;
    this.#place = place;
    if (value != null && (!isFields(value) || value instanceof Unquoted)) throw this.error("must be a mapping");
    this.fields = (value as Record<string, unknown> | undefined) ?? {};
  }

  error(problem: string): Error {
    return new Error(`In the kubeconfig ${this.file}, ${this.#place} ${problem}`);
  }

  text(name: string): string | undefined {
    return this.#scalar(this.fields[name], name) || undefined;
  }

  texts(name: string): string[] {
    return this.list(name).map((item) => this.#scalar(item, name));
  }

  /** kubectl reads YAML 1.1, which has more words for true. */
  flag(name: string): boolean {
    const word = this.text(name) ?? "false";
    if (/^(true|yes|y|on)$/i.test(word)) return true;
    if (/^(false|no|n|off)$/i.test(word)) return false;
    throw this.error(`needs true or false for ${name}`);
  }

  list(name: string): unknown[] {
    const value = this.fields[name] ?? [];
    if (!Array.isArray(value)) throw this.error(`needs a list for ${name}`);
    return value;
  }

  section(name: string, place = `${name} of ${this.#place}`): Section {
    return new Section(this.fields[name], this.file, place);
  }

  sections(name: string): Section[] {
    return this.list(name).map((item, index) => new Section(item, this.file, `${name}[${index}] of ${this.#place}`));
  }

  path(name: string): string | undefined {
    const path = this.text(name);
    return path && resolve(dirname(this.file), path);
  }

  /** PEM, from `NAME-data` or else from the file `NAME`. */
  pem(name: string): DataOrFile | undefined {
    const data = this.text(`${name}-data`)?.replace(/\s/g, "");
    if (data && !/^[\w+/-]+=*$/.test(data)) throw this.error(`needs base64 for ${name}-data`);
    if (data) return { text: Buffer.from(data, "base64").toString() };
    return this.text(name) ? { file: this.path(name) } : undefined;
  }

  #scalar(value: unknown, name: string): string {
    if (value == null) return "";
    if (value instanceof Unquoted) return value.text;
    if (typeof value === "string" || typeof value === "boolean") return String(value);
    throw this.error(`needs text for ${name}`);
  }
}

/** Merges kubeconfigs as kubectl does: missing files are skipped, and the first to define a name wins. */
export async function readKubeconfigs(paths: string[], chosen: string | undefined, hint: string): Promise<RestConfig> {
  const files: Section[] = [];
  for (const path of paths) {
    const file = await readKubeconfig(resolve(path));
    if (file) files.push(file);
  }
  const where = paths.join(", ");
  if (files.length === 0) throw new Error(`There is no kubeconfig at ${where}. ${hint}`);

  const entries = (type: string): Section[] => files.flatMap((file) => file.sections(`${type}s`));
  const find = (type: string, name = ""): Section | undefined =>
    entries(type)
      .find((entry) => (entry.text("name") ?? "") === name)
      ?.section(type, `the ${type} "${name}"`);

  const name = chosen || files.map((file) => file.text("current-context")).find(Boolean);
  const context = find("context", name);
  if (!context) {
    const known = new Set(entries("context").map((entry) => JSON.stringify(entry.text("name") ?? "")));
    const choice = known.size > 0 ? `Pass --context with one of ${[...known].join(", ")}` : "It defines no contexts";
    throw new Error(`The kubeconfig ${where} has no ${name ? `context "${name}"` : "current-context"}. ${choice}`);
  }
  const cluster = find("cluster", context.text("cluster"));
  if (!cluster) throw context.error(`names the cluster "${context.text("cluster") ?? ""}", which is not defined`);

  const server = serverOf(cluster);
  const user = find("user", context.text("user"));
  return {
    server,
    inCluster: false,
    namespace: context.text("namespace") ?? "default",
    proxy: cluster.text("proxy-url"),
    disableCompression: cluster.flag("disable-compression"),
    impersonate: user && impersonationOf(user),
    // Like kubectl, send no credentials in the clear.
    ...(server.protocol === "https:" && {
      ...trustOf(cluster),
      ...(user && identityOf(user, context.text("user") ?? "", cluster)),
    }),
  };
}

async function readKubeconfig(path: string): Promise<Section | undefined> {
  let bytes: Buffer;
  try {
    bytes = await readFile(path);
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT") return undefined;
    throw new Error(`Cannot read the kubeconfig ${path}: ${code}`, { cause });
  }
  // JSON is UTF-8, and needs no library.
  return new Section(parseJson(bytes.toString()) ?? yamlOf(await decodeText(bytes), path), path, "the top level");
}

/** Like kubectl, reads only the first document. */
function yamlOf(text: string, path: string): unknown {
  if (text.includes("\0")) throw new Error(`The kubeconfig ${path} is not UTF-8 text. Save it as UTF-8`);
  try {
    return parseYaml(text, { keysAsWritten: true }).next().value?.value;
  } catch (error) {
    if (!(error instanceof FileError)) throw error;
    throw new Error(`In the kubeconfig ${path}, line ${error.line}: ${error.message}`);
  }
}

function serverOf(cluster: Section): URL {
  const text = cluster.text("server");
  if (!text) throw cluster.error("has no server");
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (url?.protocol === "https:" || url?.protocol === "http:") return url;
  throw cluster.error("needs a server such as https://HOST:PORT");
}

function trustOf(cluster: Section): Partial<RestConfig> {
  const ca = cluster.pem("certificate-authority");
  const insecure = cluster.flag("insecure-skip-tls-verify");
  if (ca && insecure) throw cluster.error("has both a certificate authority and insecure-skip-tls-verify. Remove one");
  return { ca, insecure, serverName: cluster.text("tls-server-name") };
}

function identityOf(user: Section, name: string, cluster: Section): Partial<RestConfig> {
  const [text, file] = [user.text("token"), user.path("tokenFile")];
  const token = text || file ? { text, file } : undefined;
  const basic = user.text("username") && `${user.text("username")}:${user.text("password") ?? ""}`;
  const [cert, key] = [user.pem("client-certificate"), user.pem("client-key")];
  if (cert && !key) throw user.error("has a client certificate but no client-key");
  return {
    token,
    basic,
    cert,
    key: cert && key,
    // Credentials that are given outright win over a plugin.
    exec: user.fields.exec && !token && !basic && !cert ? pluginOf(user.section("exec"), cluster) : undefined,
    authProvider: user.fields["auth-provider"] && !token ? providerOf(user.section("auth-provider"), name) : undefined,
  };
}

function providerOf(provider: Section, user: string): AuthProvider {
  const section = provider.section("config");
  const config = Object.fromEntries(Object.keys(section.fields).map((key) => [key, section.text(key) ?? ""]));
  return { name: provider.text("name") ?? "", config, file: provider.file, user };
}

function impersonationOf(user: Section): Impersonation | undefined {
  const extras = user.section("as-user-extra");
  const extra = Object.fromEntries(Object.keys(extras.fields).map((key) => [key, extras.texts(key)]));
  const [name, uid, groups] = [user.text("as"), user.text("as-uid"), user.texts("as-groups")];
  if (name) return { user: name, uid, groups, extra };
  if (uid || groups.length > 0 || Object.keys(extra).length > 0) throw user.error("impersonates without `as`");
  return undefined;
}

function pluginOf(exec: Section, cluster: Section): ExecPlugin {
  const [command, apiVersion = ""] = [exec.text("command"), exec.text("apiVersion")];
  if (!command) throw exec.error("has no command");
  if (!execVersions.includes(apiVersion)) throw exec.error(`needs the apiVersion ${execVersions.join(" or ")}`);
  if (exec.text("interactiveMode") === "Always") throw exec.error("demands a terminal, and an operator has none");
  const extension = cluster.sections("extensions").find((e) => e.text("name") === "client.authentication.k8s.io/exec");
  const info = {
    server: cluster.text("server"),
    "tls-server-name": cluster.text("tls-server-name"),
    "insecure-skip-tls-verify": cluster.flag("insecure-skip-tls-verify") || undefined,
    "proxy-url": cluster.text("proxy-url"),
    "disable-compression": cluster.flag("disable-compression") || undefined,
    config: plain(extension?.fields.extension),
  };
  return {
    apiVersion,
    // A bare name is looked up on PATH.
    command: command.includes("/") || command.includes(sep) ? exec.path("command")! : command,
    args: exec.texts("args"),
    env: Object.fromEntries(exec.sections("env").map((entry) => [entry.text("name") ?? "", entry.text("value") ?? ""])),
    installHint: exec.text("installHint"),
    cluster: exec.flag("provideClusterInfo") ? info : undefined,
  };
}
