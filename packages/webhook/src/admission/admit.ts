// One admission request, from top to bottom: check the review, call the handler, and turn the outcome into a response.
//
// - A handler that throws or overruns is answered for by its `failurePolicy`, and is logged and counted.
// - A patch holds only what the handler changed, and is cut back if it would break an immutable field.
// - A handler that is not async is answered with no promise and no timer.
// - Errors, denials and warnings are redacted before they go to the caller.
import { deepEqual, helpAt, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import type { ParsedReview } from "../json/managed-fields.ts";
import { BadRequest, type ExactNumbers } from "../json/parse.ts";
import type { PatchOperation } from "../json/patch.ts";
import { hasWrongType } from "../json/shape.ts";
import { assertWritable, stringify } from "../json/stringify.ts";
import { describeError, requestOf } from "../review/envelope.ts";
import { RequestContext } from "./context.ts";
import { Denial, deny } from "./deny.ts";
import { Draft } from "./draft.ts";
import { withinImmutable } from "./immutable.ts";
import type { AdmissionRequest } from "./types.ts";
import type { HandlerDeps, Webhook } from "./webhook.ts";

/** The `response` of an AdmissionReview. */
export interface AdmissionResponse {
  uid: string;
  allowed: boolean;
  status?: {
    code: number;
    reason: string;
    message: string;
    details?: {
      name: string;
      group: string;
      kind: string;
      causes: { reason: string; field: string; message: string }[];
    };
  };
  warnings?: string[];
  patchType?: "JSONPatch";
  patch?: string;
}

const operations = new Set<unknown>(["CREATE", "UPDATE", "DELETE", "CONNECT"]);

/** Metadata that the server or the garbage collector changes on the way to deleting an object. */
const ignoredMetadata = new Set(["finalizers", "ownerReferences", "managedFields", "resourceVersion", "generation"]);

/** Answers one AdmissionReview by `deadline`, in monotonic time. It throws only `BadRequest`, and never rejects. */
export function admit(
  webhook: Webhook,
  body: ParsedReview,
  deps: HandlerDeps,
  deadline: number,
): AdmissionResponse | Promise<AdmissionResponse> {
  const request = admissionRequestOf(body.value, webhook);
  const { uid, object, oldObject } = request;
  const mutating = webhook.config.type === "mutating";
  if (!webhook.everyUpdate && request.operation === "UPDATE" && changesOnlyIgnoredMetadata(oldObject!, object!)) {
    return { uid, allowed: true };
  }

  const edited: Fields | undefined = mutating ? (object ?? undefined) : undefined;
  const draft = edited && new Draft(edited, body.managedFields);
  const context = new RequestContext(request, webhook, deps, draft);
  const sentMetadata = edited?.metadata;
  const lacksMetadata = edited !== undefined && webhook.kind !== undefined && sentMetadata == null;
  if (lacksMetadata) edited.metadata = {};

  const fail = (error: unknown): AdmissionResponse =>
    error instanceof Denial
      ? withWarnings(denied(request, redacted(error, context)), context)
      : failed(webhook, context, deps, error);
  const finish = (verdict: unknown): AdmissionResponse => {
    if (verdict instanceof Denial) return fail(verdict);
    if (verdict !== undefined) {
      return fail(
        new Error(`a handler must return nothing or deny(…)${mutating ? ", and edit its draft in place" : ""}`),
      );
    }
    try {
      if (!draft) return withWarnings({ uid, allowed: true }, context);
      if (lacksMetadata && deepEqual(edited.metadata, {})) edited.metadata = sentMetadata;
      const { patch, confined } = draft.edits((sent, next) => withinImmutable(request, webhook.kind, sent, next));
      if (confined) {
        context.warn(`webhook ${webhook.config.name} was not applied in full: it would change an immutable field`);
      }
      return withWarnings(patched(uid, patch, body.exact), context);
    } catch (error) {
      return fail(error);
    }
  };

  let verdict: unknown;
  try {
    if (mutating && webhook.kind && hasWrongType(webhook.kind, object)) {
      // The API server goes on to refuse the object, unless its CRD is laxer than the operator's schema.
      context.warn(`webhook ${webhook.config.name} was skipped: a field of the object has the wrong type`);
      return withWarnings({ uid, allowed: true }, context);
    }
    const subject = webhook.kind ? (object ?? oldObject) : { ...request };
    verdict = webhook.handler(subject, context);
  } catch (error) {
    return fail(error);
  }
  if (typeof (verdict as Partial<PromiseLike<unknown>> | undefined)?.then !== "function") return finish(verdict);

  return new Promise((resolve) => {
    let late = false;
    const cancel = deps.clock.after(deadline - deps.clock.monotonic(), () => {
      late = true;
      const error = new Error("the handler did not answer before the deadline");
      resolve(fail(error));
      RequestContext.abort(context, error);
    });
    const settle = (answer: (outcome: unknown) => AdmissionResponse) => (outcome: unknown) => {
      cancel();
      if (!late) resolve(answer(outcome));
    };
    Promise.resolve(verdict).then(settle(finish), settle(fail));
  });
}

function admissionRequestOf(review: unknown, webhook: Webhook): AdmissionRequest {
  const request = requestOf(review, "admission.k8s.io/v1", "AdmissionReview");
  const { operation, kind, userInfo } = request;
  if (!operations.has(operation)) throw new BadRequest("request.operation must be CREATE, UPDATE, DELETE or CONNECT");
  if (!isFields(kind) || typeof kind.kind !== "string") throw new BadRequest("request.kind must name a kind");
  if (userInfo == null) request.userInfo = { username: "" };
  else if (!isFields(userInfo)) throw new BadRequest("request.userInfo must be an object");
  for (const field of ["name", "namespace"]) {
    if (typeof (request[field] ?? "") !== "string") throw new BadRequest(`request.${field} must be a string`);
  }
  const expect = (field: string, needed: boolean): void => {
    if ((needed || request[field] != null) && !isFields(request[field])) {
      throw new BadRequest(`request.${field} must be an object`);
    }
  };
  const typed = webhook.kind;
  expect("object", typed !== undefined && operation !== "DELETE");
  expect("oldObject", typed !== undefined && (operation === "UPDATE" || operation === "DELETE"));
  if (typed) {
    if (kind.kind !== typed.kind || (kind.group ?? "") !== typed.group || kind.version !== typed.version) {
      throw new BadRequest(
        `this webhook takes only ${typed.apiVersion} ${typed.kind}: check its configuration's rules`,
      );
    }
    const handled: readonly unknown[] = webhook.config.rules[0]!.operations;
    if (!handled.includes(operation)) {
      throw new BadRequest(`this webhook takes only ${handled.join(", ")}: check its configuration's rules`);
    }
  }
  return request as unknown as AdmissionRequest;
}

function changesOnlyIgnoredMetadata(before: Fields, after: Fields): boolean {
  const withoutIgnoredMetadata = ({ metadata, ...rest }: Fields): unknown[] => {
    if (!isFields(metadata)) return [metadata, rest];
    // To read `managedFields` would be to parse them.
    const keys = Object.keys(metadata).filter((key) => !ignoredMetadata.has(key));
    return [Object.fromEntries(keys.map((key) => [key, metadata[key]])), rest];
  };
  return deepEqual(withoutIgnoredMetadata(before), withoutIgnoredMetadata(after));
}

function patched(uid: string, patch: readonly PatchOperation[], exact: ExactNumbers | undefined): AdmissionResponse {
  if (patch.length === 0) return { uid, allowed: true };
  for (const operation of patch) if (operation.op !== "remove") assertWritable(operation.value, operation.path, exact);
  return { uid, allowed: true, patchType: "JSONPatch", patch: Buffer.from(stringify(patch, exact)).toString("base64") };
}

function redacted({ message, errors }: Denial, context: RequestContext): Denial {
  const redact = (text: string): string => RequestContext.redact(context, text);
  return deny(errors.map((error) => ({ ...error, message: redact(error.message) }))) ?? deny(redact(message));
}

/** Field errors take the form of the API server's own, which kubectl lays out from `details`. */
function denied(request: AdmissionRequest, { message, errors }: Denial): AdmissionResponse {
  const { uid, name = "" } = request;
  if (errors.length === 0) return { uid, allowed: false, status: { code: 403, reason: "Forbidden", message } };
  const { group, kind } = request.kind;
  const causes = errors.map((error) => ({ reason: "FieldValueInvalid", field: error.field, message: error.message }));
  const subject = `${group && typeof group === "string" ? `${kind}.${group}` : kind} ${JSON.stringify(name)}`;
  const details = { name, group, kind, causes };
  return {
    uid,
    allowed: false,
    status: { code: 422, reason: "Invalid", message: `${subject} is invalid: ${message}`, details },
  };
}

function failed(webhook: Webhook, context: RequestContext, deps: HandlerDeps, error: unknown): AdmissionResponse {
  const { uid } = context.request;
  deps.onFailure(error);
  context.log.error({ err: error, ...helpAt("webhook-failed") }, "Webhook failed");
  const message = `webhook ${webhook.config.name} failed: ${describeError(error, RequestContext.redactorOf(context))}`;
  if (webhook.config.failurePolicy === "Fail") {
    return withWarnings({ uid, allowed: false, status: { code: 500, reason: "InternalError", message } }, context);
  }
  context.warn(message);
  return withWarnings({ uid, allowed: true }, context);
}

function withWarnings(response: AdmissionResponse, context: RequestContext): AdmissionResponse {
  const warnings = RequestContext.warningsOf(context);
  // A warning travels in an HTTP header, and the API server drops one that holds a control character.
  const fit = (warning: string): string => RequestContext.redact(context, warning).replaceAll(/\p{Cc}+/gu, " ");
  if (warnings) response.warnings = [...new Set(warnings.map(fit))];
  return response;
}
