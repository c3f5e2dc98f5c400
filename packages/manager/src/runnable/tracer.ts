// What the other packages know of tracing. With tracing off there is no `Tracer`, and none of OpenTelemetry is loaded.
import type { ApiRequest } from "@keelson/client";

/** What a span says of its work. No value may hold an object's contents. */
export type SpanAttributes = Readonly<Record<string, string | number | boolean | undefined>>;

/** The headers of a request that came in. */
export type IncomingHeaders = Readonly<Record<string, string | string[] | undefined>>;

/** One piece of work in a trace. */
export interface Span {
  /** The fields that tie a log line to it. */
  readonly ids: { readonly trace_id: string; readonly span_id: string };
  /** Calls `work` so that the spans which it starts lie beneath this one. */
  within<T>(work: () => T): T;
  /** Remembers that it made a write, for the spans which that causes. */
  wrote(writeId: string): void;
  /** `error` must have been redacted. */
  end(attributes?: SpanAttributes, error?: string): void;
}

/** Starts spans. */
export interface Tracer {
  /** Begins a trace, with a link to each span that made one of the writes in `causes`. */
  root(name: string, attributes: SpanAttributes, causes?: readonly string[]): Span;
  /** Lies beneath the span that the caller is within. */
  child(name: string, attributes: SpanAttributes): Span;
  /** Continues the trace that a request's headers name, or begins one. */
  server(name: string, attributes: SpanAttributes, headers: IncomingHeaders): Span;
  /** The span of a call to an API server, if that is made within another span. */
  request(call: {
    readonly request: ApiRequest | undefined;
    readonly method: string;
  }): { readonly headers: readonly string[]; end(code: number, failed: boolean): void } | undefined;
}
