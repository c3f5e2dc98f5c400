import {
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import type {
  Context,
  ContextManager,
  Span as ApiSpan,
  SpanContext,
  TextMapPropagator,
  TracerProvider,
} from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import { resourceName } from "@keelson/api";
import type { IncomingHeaders, Span, SpanAttributes, Tracer } from "../../runnable/tracer.ts";

const writesRemembered = 10_000;
/** How long a span that has ended is held back, for the reply to a write that may have caused it. */
const longestHoldMs = 1000;

/** What an SDK has registered, through any copy of OpenTelemetry's API. */
export interface Registered {
  readonly trace: TracerProvider;
  readonly context?: ContextManager;
  readonly propagation?: TextMapPropagator;
}

/**
 * A `Tracer` over whichever SDK the process has registered. It calls the registered parts itself, since the API silently
 * ignores those that an older copy of it has registered. So it must need nothing that version 1.0 of the API lacks.
 */
export class ApiTracer implements Tracer {
  readonly #sdk: Registered;
  readonly #tracer: ReturnType<TracerProvider["getTracer"]>;
  readonly #writers = new LRUCache<string, SpanContext>({ max: writesRemembered });
  /** The writes whose replies are still to come. */
  readonly #writing = new Set<Promise<void>>();

  constructor(sdk: Registered) {
    this.#sdk = sdk;
    this.#tracer = sdk.trace.getTracer("keelson");
  }

  root(name: string, attributes: SpanAttributes, causes: readonly string[] = []): Span {
    // Samplers see only the links that a span starts with.
    const links = this.#writersOf(causes).map((writer) => ({ context: writer }));
    const unknown = causes.filter((writeId) => !this.#writers.has(writeId));
    const span = this.#tracer.startSpan(name, { attributes, links }, ROOT_CONTEXT);
    const end = (time?: number): void => {
      const linked = new Set(links.map((link) => link.context));
      for (const writer of this.#writersOf(unknown)) if (!linked.has(writer)) span.addLink?.({ context: writer });
      span.end(time);
    };
    return this.#wrap(span, ROOT_CONTEXT, () => {
      if (unknown.length === 0 || this.#writing.size === 0) return end();
      // A watch can bring a write before its reply does.
      const time = performance.now();
      const patience = new Promise((resolve) => setTimeout(resolve, longestHoldMs).unref());
      void Promise.race([Promise.all(this.#writing), patience]).then(() => setImmediate(end, time));
    });
  }

  child(name: string, attributes: SpanAttributes): Span {
    const parent = this.#active;
    return this.#wrap(this.#tracer.startSpan(name, { attributes }, parent), parent);
  }

  server(name: string, attributes: SpanAttributes, headers: IncomingHeaders): Span {
    const parent = this.#sdk.propagation?.extract(ROOT_CONTEXT, headers, defaultTextMapGetter) ?? ROOT_CONTEXT;
    return this.#wrap(this.#tracer.startSpan(name, { attributes, kind: SpanKind.SERVER }, parent), parent);
  }

  request({ request, method }: Parameters<Tracer["request"]>[0]): ReturnType<Tracer["request"]> {
    const parent = this.#active;
    // A watch or a timer that a run has started goes on in that run's context, long after its span has ended.
    if (request?.verb === "watch" || !trace.getSpan(parent)?.isRecording()) return undefined;
    const resource = request && resourceName(request.kind) + (request.subresource ? `/${request.subresource}` : "");
    const attributes = {
      "http.request.method": method,
      "k8s.namespace.name": request?.namespace,
      "keelson.object.name": request?.name,
    };
    const name = request ? `${request.verb} ${resource}` : "discovery";
    const span = this.#tracer.startSpan(name, { attributes, kind: SpanKind.CLIENT }, parent);
    const carrier: Record<string, string> = {};
    this.#sdk.propagation?.inject(trace.setSpan(parent, span), carrier, defaultTextMapSetter);
    const reply = Promise.withResolvers<void>();
    if (method !== "GET") this.#writing.add(reply.promise);
    return {
      headers: Object.entries(carrier).flat(),
      end: (code, failed) => {
        this.#writing.delete(reply.promise);
        reply.resolve();
        if (code > 0) span.setAttribute("http.response.status_code", code);
        // That an object is absent is an answer. The server's message stays out, since it may quote what was sent.
        if (failed && code !== 404) {
          span.setAttribute("error.type", code >= 300 ? String(code) : "no reply");
          span.setStatus({ code: SpanStatusCode.ERROR });
        }
        span.end();
      },
    };
  }

  get #active(): Context {
    return this.#sdk.context?.active() ?? ROOT_CONTEXT;
  }

  #writersOf(writeIds: readonly string[]): SpanContext[] {
    return [...new Set(writeIds.flatMap((writeId) => this.#writers.peek(writeId) ?? []))];
  }

  #wrap(span: ApiSpan, parent: Context, end = (): void => span.end()): Span {
    const own = span.spanContext();
    return {
      ids: { trace_id: own.traceId, span_id: own.spanId },
      within: (work) => (this.#sdk.context ? this.#sdk.context.with(trace.setSpan(parent, span), work) : work()),
      wrote: (writeId) => void this.#writers.set(writeId, own),
      end(attributes = {}, error) {
        span.setAttributes(attributes);
        if (error !== undefined) span.setStatus({ code: SpanStatusCode.ERROR, message: error });
        end();
      },
    };
  }
}
