import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { Worker } from "node:worker_threads";
import { FILES } from "./flags.ts";

/**
 * Starts the proxy that keeps an API server on loopback, and writes the egress selector configuration that sends every
 * webhook call and every connection to an APIService, a Service, a Pod or a Node through it. Their addresses mean
 * nothing here, but may belong to a real network around this machine. Returns a function that stops the proxy.
 */
export async function startEgressProxy(directory: string, port?: number): Promise<() => Promise<unknown>> {
  const socket = join(directory, "egress.sock");
  const connection = { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: socket } } };
  const configuration = {
    apiVersion: "apiserver.k8s.io/v1beta1",
    kind: "EgressSelectorConfiguration",
    egressSelections: ["cluster", "controlplane"].map((name) => ({ name, connection })),
  };
  await writeFile(join(directory, FILES.egress), JSON.stringify(configuration));

  // On a thread of its own, webhooks are still reached while this one waits in a debugger or for a kubectl.
  const entry = new URL(`egress-proxy${extname(import.meta.url)}`, import.meta.url);
  const worker = new Worker(entry, { workerData: { socket, port }, execArgv: [], env: {} });
  await once(worker, "message");
  worker.unref();
  return () => worker.terminate();
}
