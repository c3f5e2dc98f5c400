import type { Clock, Kind, Logger, Permission, ReadDeclaration, WebhookDeclaration } from "@keelson/api";
import type { Reader } from "@keelson/cache";
import type { Client } from "@keelson/client";
import type { Tried } from "./types.ts";

/** A handler, without its type parameters. */
export type AdmissionHandler = (object: unknown, context: unknown) => unknown;

/** One admission webhook: its handler, and its entry in a webhook configuration. */
export interface Webhook {
  readonly config: Omit<WebhookDeclaration, "configuration">;
  /** The server's method that declared it. Like `kind`, it is absent for a raw handler. */
  readonly method?: "mutate" | "validate" | "enforce";
  readonly kind?: Kind;
  readonly handler: AdmissionHandler;
  readonly everyUpdate: boolean;
  /** Whether it stays out of Kubernetes' namespaces and the operator's own namespace. */
  readonly excludesSystemNamespaces: boolean;
}

/** What a server has declared with `reads`, `tries` and `permit`. */
export interface DeclaredAccess {
  readonly reads: ReadDeclaration[];
  readonly tries: Tried[];
  readonly permissions: Permission[];
}

/** What all requests to one server share. */
export interface HandlerDeps {
  readonly access: DeclaredAccess;
  /** The operator's own. */
  readonly namespace: string;
  readonly reader: Omit<Reader, "live" | "release">;
  readonly client: Client;
  readonly log: Logger;
  /** What deadlines are measured by. */
  readonly clock: Clock;
  /** Called for each handler that threw or overran. */
  onFailure(error: unknown): void;
}
