import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import type { AddressInfo, Server } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import type { DecodeOptions } from "../src/codec/codec.ts";
import { JsonListDecoder } from "../src/codec/json/list.ts";

/** A folder that lasts for one test. Objects are written as JSON. */
export function folder(files: Record<string, string | object>): string {
  const root = mkdtempSync(join(tmpdir(), "keelson-client-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return root;
}

export function kubeconfigOf(cluster: object, user: object, files: Record<string, string> = {}): string {
  const contexts = [{ name: "x", context: { cluster: "c", user: "u" } }];
  const config = { clusters: [{ name: "c", cluster }], users: [{ name: "u", user }], contexts, "current-context": "x" };
  return join(folder({ ...files, config }), "config");
}

export async function listen(server: Server): Promise<number> {
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

export const failure = (call: Promise<unknown>): Promise<any> => call.then(() => undefined).catch((error) => error);

/** Every slice of a list, the last of which is `undefined` if the list is malformed. */
export function slicesOf(chunks: Buffer[], sliceSize: number, options: DecodeOptions = {}) {
  const decoder = new JsonListDecoder(options, sliceSize);
  return [...chunks.flatMap((chunk) => [...decoder.push(chunk)]), decoder.finish()];
}
