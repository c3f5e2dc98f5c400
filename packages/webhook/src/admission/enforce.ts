import { deepEqual } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";
import { deny } from "./deny.ts";
import type { AdmissionRequest } from "./types.ts";
import type { AdmissionHandler, Webhook } from "./webhook.ts";

/** The handler that checks objects against a kind's zod schema. `all` is the server's webhooks, later ones included. */
export function enforceSchema(kind: Kind, all: readonly Webhook[]): AdmissionHandler {
  const { check, group, plural } = kind;
  if (!check) throw new Error(`${kind.kind} has no zod schema to enforce. Only a kind from defineKind has one.`);
  const content = ({ metadata: _metadata, status: _status, ...rest }: Fields): Fields => rest;
  const isMain = (kind.definition?.() as { version?: string } | undefined)?.version === kind.version;
  const isEnforced = (version: string): boolean =>
    all.some(
      ({ method, kind: other }) =>
        method === "enforce" && other?.group === group && other.plural === plural && other.version === version,
    );
  return (object, context) => {
    const { old, request } = context as { old?: Fields; request: AdmissionRequest };
    // The API server converts each write for the webhooks of every version, and only the main one checks them all.
    const written = request.requestKind?.version ?? kind.version;
    if (!isMain && written !== kind.version && isEnforced(written)) return undefined;
    // An object stored before a rule existed can still be labelled and annotated.
    return old && deepEqual(content(old), content(object as Fields)) ? undefined : deny(check(object));
  };
}
