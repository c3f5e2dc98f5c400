import { context, propagation, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { Context, Span as ApiSpan, SpanContext } from "@opentelemetry/api";
import { LRUCache } from "lru-cache";
import { resourceName } from "@keelson/api";
import type { IncomingHeaders, Span, SpanAttributes, Tracer } from "../../runnable/tracer.ts";

const writesRemembered = 10_000;
/** How long a span that has ended is held back, for the reply to a write that may have caused it. */
const longestHoldMs = 1000;

/** A `Tracer` over OpenTelemetry's API, and so over whichever SDK the process has registered. */
export class ApiTracer implements Tracer {
  readonly #tracer = trace.getTracer("keelson");
  readonly #writers = new LRUCache<string, SpanContext>({ max: writesRemembered });
  /** The writes whose replies are still to come. */
  readonly #writing = new Set<Promise<void>>();

  /** The API silently ignores a provider that an older copy of it has registered. */
  static reaches(provider: object): boolean {
    return trace.getTracerProvider() === provider;
  }

  root(name: string, attributes: SpanAttributes, causes: readonly string[] = []): Span {
    // Samplers see only the links that a span starts with.
    const links = this.#writersOf(causes).map((writer) => ({ context: writer }));
    const unknown = causes.filter((writeId) => !this.#writers.has(writeId));
    const span = this.#tracer.startSpan(name, { attributes, links }, ROOT_CONTEXT);
    const end = (time?: number): void => {
      const linked = new Set(links.map((link) => link.context));
      for (const writer of this.#writersOf(unknown)) if (!linked.has(writer)) span.addLink({ context: writer });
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
    return this.#wrap(this.#tracer.startSpan(name, { attributes }), context.active());
  }

  server(name: string, attributes: SpanAttributes, headers: IncomingHeaders): Span {
    const parent = propagation.extract(ROOT_CONTEXT, headers);
    return this.#wrap(this.#tracer.startSpan(name, { attributes, kind: SpanKind.SERVER }, parent), parent);
  }

  request({ request, method }: Parameters<Tracer["request"]>[0]): ReturnType<Tracer["request"]> {
    // A watch or a timer that a run has started goes on in that run's context, long after its span has ended.
    if (request?.verb === "watch" || !trace.getActiveSpan()?.isRecording()) return undefined;
    const resource = request && resourceName(request.kind) + (request.subresource ? `/${request.subresource}` : "");
    const attributes = {
      "http.request.method": method,
      "k8s.namespace.name": request?.namespace,
      "keelson.object.name": request?.name,
    };
    const name = request ? `${request.verb} ${resource}` : "discovery";
    const span = this.#tracer.startSpan(name, { attributes, kind: SpanKind.CLIENT });
    const carrier: Record<string, string> = {};
    propagation.inject(trace.setSpan(context.active(), span), carrier);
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

  #writersOf(writeIds: readonly string[]): SpanContext[] {
    return [...new Set(writeIds.flatMap((writeId) => this.#writers.peek(writeId) ?? []))];
  }

  #wrap(span: ApiSpan, parent: Context, end = (): void => span.end()): Span {
    const own = span.spanContext();
    return {
      ids: { trace_id: own.traceId, span_id: own.spanId },
      within: (work) => context.with(trace.setSpan(parent, span), work),
      wrote: (writeId) => void this.#writers.set(writeId, own),
      end(attributes = {}, error) {
        span.setAttributes(attributes);
        if (error !== undefined) span.setStatus({ code: SpanStatusCode.ERROR, message: error });
        end();
      },
    };
  }
}
