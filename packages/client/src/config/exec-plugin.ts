import { spawn } from "node:child_process";
import { isFields, type Clock } from "@keelson/api";
import { tryParse } from "../codec/json/parse.ts";
import type { Environment, ExecPlugin } from "./config.ts";

const maxOutputSize = 2 ** 20;

/** What a plugin printed. */
export interface ExecCredential {
  readonly token?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** Milliseconds since the epoch. */
  readonly expiresAt: number;
}

/** What a plugin's run needs. */
export interface PluginContext {
  readonly env: Environment;
  readonly clock: Clock;
  /** Ends the plugin's process. */
  readonly signal: AbortSignal;
  readonly timeout: number;
}

/** Runs an exec plugin once. What it says on stderr goes to ours, as with kubectl, and never into an error. */
export async function runPlugin(
  plugin: ExecPlugin,
  ca: string | undefined,
  context: PluginContext,
): Promise<ExecCredential> {
  const { apiVersion } = plugin;
  const cluster = plugin.cluster && {
    ...plugin.cluster,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
  };
  const info = JSON.stringify({ apiVersion, kind: "ExecCredential", spec: { interactive: false, cluster } });
  const printed = tryParse(
    await outputOf(plugin, { ...context.env, ...plugin.env, KUBERNETES_EXEC_INFO: info }, context),
  );

  if (!isFields(printed) || !isFields(printed.status)) throw failure(plugin, "did not print an ExecCredential");
  if (printed.apiVersion !== apiVersion) throw failure(plugin, `did not print the apiVersion ${apiVersion}`);
  const { status } = printed;
  const [token, cert, key, expiry] = ["token", "clientCertificateData", "clientKeyData", "expirationTimestamp"].map(
    (name) => (typeof status[name] === "string" && status[name]) || undefined,
  );
  if (!cert !== !key) throw failure(plugin, "printed only one of a certificate and its key");
  if (!token && !cert) throw failure(plugin, "printed neither a token nor a certificate");
  const expiresAt = expiry ? Date.parse(expiry) : Infinity;
  if (Number.isNaN(expiresAt)) throw failure(plugin, "printed an expirationTimestamp that is not a time");
  return { token, cert, key, expiresAt };
}

function failure(plugin: ExecPlugin, problem: string): Error {
  return new Error(`The credential plugin ${plugin.command} ${problem}`);
}

function outputOf(plugin: ExecPlugin, env: Environment, { clock, signal, timeout }: PluginContext): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(plugin.command, plugin.args, {
      env,
      signal,
      killSignal: "SIGKILL",
      stdio: ["ignore", "pipe", "inherit"],
    });
    const fail = (problem: string): void => {
      cancel();
      child.kill("SIGKILL");
      child.stdout.destroy();
      reject(failure(plugin, problem));
    };
    const cancel = clock.after(timeout, () => fail(`did not finish within ${timeout} ms`));
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (output.length > maxOutputSize) fail("printed more than 1 MiB");
    });
    // Node's error lists the arguments, which can hold secrets, so it is not kept as a cause.
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
      fail(code === "ENOENT" ? `was not found. ${plugin.installHint ?? "Install it"}` : `could not run: ${code}`);
    });
    child.on("close", (code, killedBy) => {
      if (code !== 0) return fail(`ended with ${killedBy ?? `exit code ${code}`}. Its own words are on stderr`);
      cancel();
      resolve(output);
    });
  });
}
