import { X509Certificate } from "node:crypto";
import { watch, type FSWatcher } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { helpAt, Notifier, sleep, systemClock } from "@keelson/api";
import { issuedCertificatePath } from "@keelson/manager";
import type { KeyPair, RunContext } from "@keelson/manager";
import type { CertStore } from "./store.ts";
import { movedByOverlay, renamedByOverlay } from "./overlays.ts";
import { problemWith } from "./pem.ts";

/** Serves a certificate and key from a directory, following their changes, until the runnable is stopped. */
export async function watchCertFiles(directory: string, store: CertStore, context: RunContext): Promise<void> {
  const { signal, log, metrics, operator } = context;
  const { webhookCertName = "tls.crt", webhookCertKey = "tls.key" } = operator;
  const files = { cert: join(directory, webhookCertName), key: join(directory, webhookCertKey) };
  const reads = metrics.counter({
    name: "certwatcher_read_certificate_total",
    help: "Reads of the certificate files.",
  });
  const errors = metrics.counter({
    name: "certwatcher_read_certificate_errors_total",
    help: "Reads of the certificate files that gave no usable pair.",
  });
  const changes = new Notifier();
  let reported: string | undefined;

  while (!signal.aborted) {
    // Watched afresh each time, since the directory itself may appear late or be replaced.
    const watcher = watchDirectory(directory, () => changes.notify());
    let found = await readPair(files, store.pair);
    // The two reads may have fallen on either side of a swap.
    if (typeof found === "string") {
      await sleep(systemClock, 50, signal);
      found = await readPair(files, store.pair);
    }
    if (typeof found !== "string" && !store.isOpen && directory === issuedCertificatePath) {
      found = movedByOverlay(found, operator) ?? (await renamedByOverlay(context).catch(String)) ?? found;
    }
    reads.inc();
    if (typeof found === "string") {
      errors.inc();
      const problem = `cannot use ${webhookCertName} and ${webhookCertKey} in ${directory}: ${found}`;
      store.setClosedReason(problem);
      if (problem !== reported) {
        log.error(
          { problem, ...helpAt("cannot-maintain-the-webhook-certificate") },
          store.pair ? "Keeping the last good certificate" : "Waiting for a certificate",
        );
      }
      reported = problem;
    } else {
      reported = undefined;
      if (store.load(found)) log.info({ directory }, "Loaded the certificate");
      store.open();
    }
    await changes.wait(signal, { clock: systemClock, ms: reported ? 1000 : 10_000 });
    watcher?.close();
    await sleep(systemClock, 20, signal);
  }
}

async function readPair(files: KeyPair, current: KeyPair | undefined): Promise<KeyPair | string> {
  try {
    const [cert, key] = await Promise.all([readFile(files.cert, "utf8"), readFile(files.key, "utf8")]);
    const now = systemClock.now();
    const problem = problemWith({ cert, key }, now);
    if (problem) return problem;
    const { validFrom } = new X509Certificate(cert);
    const early = Date.parse(validFrom) > now && current && current.cert !== cert && !problemWith(current, now);
    return early ? `the certificate is not valid until ${validFrom}` : { cert, key };
  } catch (error) {
    return (error as Error).message;
  }
}

/** Where a watch cannot be had, polling is enough. */
function watchDirectory(directory: string, changed: () => void): FSWatcher | undefined {
  try {
    return watch(directory, changed).on("error", () => {});
  } catch {
    return undefined;
  }
}
