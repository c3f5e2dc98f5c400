import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { sleep } from "@keelson/api";
import type { Clock, Logger } from "@keelson/api";
import type { KeyPair } from "./certificate.ts";

/** Reads the pair in two files. Throws unless TLS takes it. */
export async function readKeyPair(files: KeyPair): Promise<KeyPair> {
  try {
    const [cert, key] = await Promise.all([readFile(files.cert, "utf8"), readFile(files.key, "utf8")]);
    createSecureContext({ cert, key });
    return { cert, key };
  } catch (cause) {
    throw new Error(`Cannot use ${files.cert} and ${files.key}: ${(cause as Error).message}`, { cause });
  }
}

/** Hands the pair in two files to `use` every 10 s, so that a renewed one is served, until `signal` is aborted. */
export async function followKeyPair(
  files: KeyPair,
  use: (pair: KeyPair) => void,
  { clock, log, signal }: { clock: Clock; log: Logger; signal: AbortSignal },
): Promise<void> {
  for (await sleep(clock, 10_000, signal); !signal.aborted; await sleep(clock, 10_000, signal)) {
    await readKeyPair(files).then(use, (err: unknown) => log.error({ err }, "Keeping the last good certificate"));
  }
}
