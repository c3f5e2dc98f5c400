import { BlockList, isIP } from "node:net";
import type { Environment, RestConfig } from "./config.ts";

const defaultPorts: Readonly<Record<string, number>> = {
  "http:": 80,
  "https:": 443,
  "socks5:": 1080,
  "socks5h:": 1080,
};

/** The host, without an IPv6 address's brackets, and the port of a URL. */
export function addressOf(url: URL): { host: string; port: number } {
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port) || defaultPorts[url.protocol]! };
}

/** Whether a URL names this machine. */
export function isLoopback(url: URL): boolean {
  const { host } = addressOf(url);
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

/** The proxy to go through: the kubeconfig's, else the environment's by Go's rules. */
export function proxyFor({ server, proxy }: Pick<RestConfig, "server" | "proxy">, env: Environment): URL | undefined {
  if (proxy) return parseProxy(proxy, "The kubeconfig's proxy-url");
  const name = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const value = env[name] || env[name.toLowerCase()];
  if (!value || isLoopback(server)) return undefined;
  const exemptions = (env.NO_PROXY || env.no_proxy || "").toLowerCase().split(",");
  return exemptions.some((entry) => exempts(entry.trim(), server)) ? undefined : parseProxy(value, name);
}

function parseProxy(text: string, what: string): URL {
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  // It may hold a password, so it is not quoted.
  if (!url?.hostname || !defaultPorts[url.protocol]) throw new Error(`${what} must be an http, https or socks5 URL`);
  return url;
}

function exempts(entry: string, server: URL): boolean {
  if (entry === "*") return true;
  const { host, port } = addressOf(server);
  const range = /^(.+)\/(\d+)$/.exec(entry);
  if (range) return inRange(host, range[1]!, Number(range[2]));

  const [, name = entry, onlyPort] = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry) ?? [];
  if (name === "" || (onlyPort && Number(onlyPort) !== port)) return false;
  if (isIP(name) || isIP(host)) return inRange(host, name, isIP(name) === 4 ? 32 : 128);
  // `example.com` covers itself and its subdomains; `.example.com` and `*.example.com` only the subdomains.
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inRange(host: string, network: string, bits: number): boolean {
  const family = isIP(network);
  if (family === 0 || family !== isIP(host) || bits > (family === 4 ? 32 : 128)) return false;
  const type = family === 4 ? "ipv4" : "ipv6";
  const range = new BlockList();
  range.addSubnet(network, bits, type);
  return range.check(host, type);
}
