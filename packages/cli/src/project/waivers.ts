import { createReadStream } from "node:fs";
import { z } from "zod";
import { FileError, parseYaml, plain, readManifestText } from "@keelson/client";
import type { BreakingChange } from "@keelson/manifests";

/** A breaking change that the author accepts. Without a `version` it holds for every version. */
export type Waiver = Pick<BreakingChange, "crd" | "version" | "path" | "rule"> & { readonly reason: string };

/** Reads a YAML list of waivers. */
export async function readWaivers(file: string): Promise<Waiver[]> {
  const text = z.string().trim().min(1);
  const waivers = z.array(
    z.strictObject({
      crd: text,
      version: text.optional(),
      path: text.optional(),
      rule: text,
      reason: z.string("say why this change is safe").trim().min(1, "say why this change is safe"),
    }),
  );
  const source = await readManifestText(createReadStream(file), file);
  try {
    return [...parseYaml(source, { strict: true })].flatMap((document) => {
      const { data, error } = waivers.safeParse(plain(document.value) ?? []);
      if (data) return data;
      const { path, message } = error.issues[0]!;
      const line = document.placesOf(path as (string | number)[]).at(-1)?.line ?? document.line;
      throw new FileError(line, `${path.length > 1 ? `${String(path[1])}: ` : ""}${message}`);
    });
  } catch (cause) {
    const advice = "It is a list, and each waiver has crd, version, path, rule and reason.";
    throw new Error(
      `${file}${cause instanceof FileError ? `:${cause.line}` : ""}: ${(cause as Error).message}. ${advice}`,
      { cause },
    );
  }
}

/** Whether a waiver is for this change. */
export function waives({ crd, version, path, rule }: Waiver, change: BreakingChange): boolean {
  return (
    crd === change.crd && rule === change.rule && path === change.path && (version ?? change.version) === change.version
  );
}
