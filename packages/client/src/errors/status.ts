import { isFields, resourceName } from "@keelson/api";
import type { ApiRequest } from "../types.ts";
import { ApiError, describeRequest, type ApiErrorReason, type Status, type StatusCause } from "./errors.ts";

const reasonsByCode: Readonly<Record<number, ApiErrorReason>> = {
  400: "BadRequest",
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  405: "MethodNotAllowed",
  406: "NotAcceptable",
  409: "Conflict",
  410: "Expired",
  413: "RequestEntityTooLarge",
  415: "UnsupportedMediaType",
  422: "Invalid",
  429: "TooManyRequests",
  500: "InternalError",
  503: "ServiceUnavailable",
  504: "Timeout",
};

const rbacRefusal =
  /is forbidden: User "(?:[^"\\]|\\.)*" cannot (\w+) resource "([\w./-]+)" in API group "([\w.-]*)"(?: in the namespace "([\w.-]+)")?/;

/** The server then lists every right that is missing, one to a line. */
const escalation = /is attempting to grant RBAC permissions not currently held:\n/;

/** Whether a request changes something, or would but for a dry run. */
export function isWrite(request: ApiRequest | undefined): request is ApiRequest & { verb: MutatingVerb } {
  return request !== undefined && request.verb !== "get" && request.verb !== "list" && request.verb !== "watch";
}
type MutatingVerb = Exclude<ApiRequest["verb"], "get" | "list" | "watch">;

/** Whether the request's objects hold secret data, which the server's texts may quote. */
export function isSensitive(request: ApiRequest | undefined): boolean {
  const name = request && resourceName(request.kind);
  return name === "secrets" || name === "tokenreviews.authentication.k8s.io";
}

/** The error for an HTTP failure, whose body may decode to a Status or be any text. */
export function errorOfReply(code: number, decoded: unknown, body: string, request: ApiRequest | undefined): ApiError {
  if (isFields(decoded) && decoded.kind === "Status") return errorOfStatus({ ...decoded, code }, request);
  // Only a short first line is a message. Anything else might be an object.
  const line = /^[^\n{[]{0,300}(?=\n|$)/.exec(body.trimStart())?.[0].trim();
  return errorOfStatus({ code, message: line }, request);
}

/** The error for a Status, from a reply or from a watch's ERROR event. */
export function errorOfStatus(raw: Record<string, unknown>, request: ApiRequest | undefined): ApiError {
  const full = normalise(raw);
  const reason = classify(full, request);
  const withhold = isSensitive(request) && (isWrite(request) || full.code === 500);
  const status = unknownFields(full, request) ?? (withhold ? scrub(full) : full);
  const text = [abridged(status.message, request), advice(reason, full, request)].filter(Boolean).join(". ");
  const message = `Cannot ${describeRequest(request)}: ${reason} (${full.code})${text ? `: ${text}` : ""}`;
  return new ApiError(message, { reason, status, request });
}

function normalise(raw: Record<string, unknown>): Status {
  const details = isFields(raw.details) ? raw.details : undefined;
  const causes = Array.isArray(details?.causes) ? details.causes.filter(isFields) : undefined;
  return {
    ...raw,
    code: typeof raw.code === "number" ? raw.code : 500,
    reason: typeof raw.reason === "string" ? raw.reason : undefined,
    message: typeof raw.message === "string" ? raw.message : undefined,
    details: details && { ...details, causes },
  };
}

function classify({ code, reason, message, details }: Status, request: ApiRequest | undefined): ApiErrorReason {
  if (details?.causes?.some((cause) => cause.reason === "ResourceVersionTooLarge")) return "ResourceVersionTooLarge";
  if (code === 504 && message?.includes("Too large resource version")) return "ResourceVersionTooLarge";
  const given = reason || reasonsByCode[code] || "Unknown";
  if (given === "Gone") return "Expired";
  if (given !== "NotFound") return given;
  if (!details?.name) return "NotServed";
  const aboutNamespace = details.kind === "namespaces" && !details.group;
  return aboutNamespace && request && resourceName(request.kind) !== "namespaces" ? "NamespaceNotFound" : "NotFound";
}

/** The server names unknown fields only in its text, in one way for an apply and another, after the object, for a patch. */
function unknownFields(status: Status, request: ApiRequest | undefined): Status | undefined {
  const { code, reason, message = "", details } = status;
  if (!isWrite(request)) return undefined;
  const strict = message.lastIndexOf("strict decoding error: ");
  const matches = message.startsWith("failed to create typed patch object")
    ? message.matchAll(/(?:\): |\n\s*)\.(.+): field not declared in schema/g)
    : message.slice(strict < 0 ? message.length : strict).matchAll(/unknown field "((?:[^"\\]|\\.)*)"/g);
  const fields = Array.from(matches, (match) => match[1]!);
  if (fields.length === 0) return undefined;
  const remedy = request.kind.builtIn
    ? "This version of Kubernetes lacks it: leave it out, or upgrade the cluster"
    : `The installed CRD ${resourceName(request.kind)} lacks it: apply the CRD that has it, or leave it out`;
  return {
    code,
    reason,
    message: `${fields.map((field) => `unknown field "${field}"`).join(", ")}. ${remedy}`,
    details: { ...details, causes: fields.map((field) => ({ reason: "UnknownField", field })) },
  };
}

function scrub({ code, reason, details }: Status): Status {
  const causes = details?.causes?.map(({ reason, field, message }): StatusCause => ({
    reason,
    field,
    // Our own words, so that nothing of the server's text gets through.
    ...(message?.includes("field is immutable") && { message: "field is immutable" }),
  }));
  const fields = causes?.map((cause) => [cause.field, cause.reason].filter(Boolean).join(": ")).join(", ");
  const message = `${fields ? `${fields}. ` : ""}The server's text is withheld, since it can quote secret data`;
  if (!details) return { code, reason, message };
  const { name, group, kind, uid, retryAfterSeconds } = details;
  return { code, reason, message, details: { name, group, kind, uid, retryAfterSeconds, causes } };
}

function isBinding({ kind }: ApiRequest): boolean {
  return kind.group === "rbac.authorization.k8s.io" && kind.kind.endsWith("Binding");
}

/** A binding's refusal without the role's rights. Those of `edit` fill a hundred lines, and would bury the advice. */
function abridged(message: string | undefined, request: ApiRequest | undefined): string | undefined {
  return request && isBinding(request) && escalation.test(message ?? "") ? message?.split(":\n")[0] : message;
}

function advice(reason: ApiErrorReason, status: Status, request: ApiRequest | undefined): string | undefined {
  if (reason === "Unauthorized") return "The credentials were not accepted: check that they are for this cluster";
  if (!request) return undefined;
  const { kind, subresource } = request;
  if (reason === "NotServed") {
    const what = `${resourceName(kind)}${subresource ? `/${subresource}` : ""}`;
    return `The server does not serve ${what} at version ${kind.version}: check that its CRD or API is installed`;
  }
  if (reason !== "Forbidden") return undefined;
  if (escalation.test(status.message ?? "")) {
    return isBinding(request)
      ? 'Grant the verb "bind" on the role that it refers to, or every right of that role'
      : 'Grant those rights to the writer too, or the verb "escalate" on the role';
  }
  // The server's words win: an apply can lack `create`, and a 403 from a quota or a webhook lacks no rule at all.
  const refusal = rbacRefusal.exec(status.message ?? "");
  const ours = [request.verb, kind.plural + (subresource ? `/${subresource}` : ""), kind.group, request.namespace];
  const [verb, resource, group, namespace] = refusal ? refusal.slice(1) : ours;
  const rule = `{apiGroups: ["${group}"], resources: ["${resource}"], verbs: ["${verb}"]}`;
  const where = namespace ? `in namespace ${namespace}` : "in a ClusterRole";
  if (refusal) return `Grant the rule ${rule} ${where}`;
  // Admission never sees a read.
  return isWrite(request) ? undefined : `It needs the rule ${rule} ${where}`;
}
