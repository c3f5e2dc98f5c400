// What a call throws: an `ApiError` if the server refused it (`status.ts` makes those), and a `ConnectionError` if no
// usable reply came. Neither quotes a body, since that may be a Secret.
import type { ApiRequest } from "../types.ts";

/** One thing that the server found wrong. */
export interface StatusCause {
  /** What sort of mistake it is, such as `FieldValueInvalid`. */
  readonly reason?: string;
  /** What is wrong. */
  readonly message?: string;
  /** The field's path, such as `spec.replicas`. */
  readonly field?: string;
}

/** The server's account of a failure. */
export interface Status {
  /** The HTTP status code. */
  readonly code: number;
  /** Why the request failed, in one word. */
  readonly reason?: string;
  /** Why the request failed, in a sentence. */
  readonly message?: string;
  /** The object concerned, and each thing that was wrong. */
  readonly details?: {
    readonly name?: string;
    readonly group?: string;
    readonly kind?: string;
    readonly uid?: string;
    readonly retryAfterSeconds?: number;
    readonly causes?: readonly StatusCause[];
  };
}

/** Why a request was refused. Webhooks and aggregated APIs may give reasons of their own. */
export type ApiErrorReason =
  | "AlreadyExists"
  | "BadRequest"
  | "Conflict"
  /** The resourceVersion or the list's snapshot is too old. */
  | "Expired"
  | "Forbidden"
  | "InternalError"
  | "Invalid"
  | "MethodNotAllowed"
  /** The object's namespace does not exist. */
  | "NamespaceNotFound"
  | "NotAcceptable"
  /** The object does not exist. */
  | "NotFound"
  /** The server does not know the resource. */
  | "NotServed"
  | "RequestEntityTooLarge"
  /** The resourceVersion is ahead of the server. */
  | "ResourceVersionTooLarge"
  | "ServerTimeout"
  | "ServiceUnavailable"
  | "Timeout"
  | "TooManyRequests"
  | "Unauthorized"
  | "Unknown"
  | "UnsupportedMediaType"
  | (string & {});

/** The API server answered with a failure. */
export class ApiError extends Error {
  /** The error's name. */
  override readonly name = "ApiError";
  /** The HTTP status code. */
  readonly code: number;
  /** Why the request was refused, such as `NotFound`. */
  readonly reason: ApiErrorReason;
  /** As the server sent it, but without any text that could hold a Secret's data. */
  declare readonly status: Status;
  /** Each thing that the server found wrong. */
  readonly causes: readonly StatusCause[];
  /** Absent for discovery. */
  declare readonly request: ApiRequest | undefined;

  /** The client makes these. Make one yourself only to stand in for the server. */
  constructor(message: string, details: { reason: ApiErrorReason; status: Status; request?: ApiRequest | undefined }) {
    super(message);
    this.code = details.status.code;
    this.reason = details.reason;
    this.causes = details.status.details?.causes ?? [];
    hide(this, { status: details.status, request: details.request });
  }
}

/** No usable answer came: the connection failed, fell silent or was closed, or the call's deadline passed. */
export class ConnectionError extends Error {
  /** The error's name. */
  override readonly name = "ConnectionError";
  /** Whether the request may have reached the server, so that a write may have happened. */
  readonly sent: boolean;
  /** Whether it was the call's deadline that ended it. */
  readonly timedOut: boolean;
  /** Absent for discovery. */
  declare readonly request: ApiRequest | undefined;

  /** The client makes these. Make one yourself only to stand in for the network. */
  constructor(
    message: string,
    details: { sent?: boolean; timedOut?: boolean; request?: ApiRequest | undefined; cause?: unknown } = {},
  ) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.sent = details.sent ?? false;
    this.timedOut = details.timedOut ?? false;
    hide(this, { request: details.request });
  }
}

// Loggers print every enumerable field, and a request holds its kind with the whole schema.
function hide(error: Error, fields: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(fields)) Object.defineProperty(error, name, { value });
}

/**
 * Whether `error` is the server's refusal, for this reason if one is given.
 *
 * @example
 * ```ts
 * try {
 *   await client.create(ConfigMap, { metadata: { namespace: "shop", name: "settings" } });
 * } catch (error) {
 *   if (!isApiError(error, "AlreadyExists")) throw error;
 * }
 * ```
 */
export function isApiError(error: unknown): error is ApiError;
export function isApiError<const R extends ApiErrorReason>(
  error: unknown,
  reason: R,
): error is ApiError & { readonly reason: R };
export function isApiError(error: unknown, reason?: ApiErrorReason): boolean {
  return error instanceof ApiError && (reason === undefined || error.reason === reason);
}

/** Gives `undefined` where the server forbids the call. */
export function unlessForbidden<T>(attempt: Promise<T>): Promise<T | undefined> {
  return attempt.catch((error: unknown) => {
    if (isApiError(error, "Forbidden")) return undefined;
    throw error;
  });
}

/** A request in words, such as `patch Deployment shop/web (status)`. */
export function describeRequest(request: ApiRequest | undefined): string {
  if (!request) return "discover the API";
  const { verb, kind, namespace, name, subresource } = request;
  const target = name ? ` ${namespace ? `${namespace}/` : ""}${name}` : namespace ? ` in namespace ${namespace}` : "";
  return `${verb} ${kind.kind}${target}${subresource ? ` (${subresource})` : ""}`;
}

/** The error for a reply that is not what was asked for. It never quotes the reply. */
export function unreadable(request: ApiRequest | undefined, what: string): ConnectionError {
  return new ConnectionError(`Cannot ${describeRequest(request)}: ${what}`, { request, sent: true });
}
