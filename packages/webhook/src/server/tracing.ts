// A review as a span in the API server's trace. It names the object, and holds neither its contents nor a denial's text.
import { isFields } from "@keelson/api";
import type { IncomingHeaders, Span, Tracer } from "@keelson/manager";
import { admit, type AdmissionResponse } from "../admission/admit.ts";

/** `admit`, within a span whose ids the handler's log lines carry. */
export function admitTraced(
  tracer: Tracer,
  headers: IncomingHeaders,
  ...[webhook, body, deps, deadline]: Parameters<typeof admit>
): ReturnType<typeof admit> {
  const request = isFields(body.value) && isFields(body.value.request) ? body.value.request : {};
  const text = (value: unknown): string | undefined => (typeof value === "string" ? value.slice(0, 253) : undefined);
  const attributes = {
    "keelson.operation": text(request.operation),
    "k8s.namespace.name": text(request.namespace),
    "keelson.object.name": text(request.name),
  };
  const span = tracer.server(`admit ${webhook.config.name}`, attributes, headers);
  let failure: string | undefined;
  const onFailure = (error: unknown): void => {
    failure = "The handler failed: see the log";
    deps.onFailure(error);
  };
  const end = (response: AdmissionResponse): AdmissionResponse => {
    span.end({ "keelson.allowed": response.allowed, "keelson.patched": response.patch !== undefined }, failure);
    return response;
  };
  try {
    const traced = { ...deps, log: deps.log.child(span.ids), onFailure };
    const response = span.within(() => admit(webhook, body, traced, deadline));
    return response instanceof Promise ? response.then(end) : end(response);
  } catch (error) {
    span.end({}, "The review is malformed");
    throw error;
  }
}

/** A conversion's answer, within a span that ends with its last piece. */
export async function* convertTraced(
  tracer: Tracer,
  headers: IncomingHeaders,
  convert: (onFailure: (error: Error) => void) => AsyncGenerator<string, string>,
  onFailure: (error: Error, ids: Span["ids"]) => void,
): AsyncGenerator<string, string> {
  const span = tracer.server("convert", {}, headers);
  let failure: string | undefined;
  try {
    return yield* convert((error) => {
      failure = "The conversion failed: see the log";
      onFailure(error, span.ids);
    });
  } catch (error) {
    failure = "The review could not be answered";
    throw error;
  } finally {
    span.end({}, failure);
  }
}
