// OpenTelemetry's SDK, set up from the standard variables. Only `start.ts` loads it, and only when tracing is on.
import { hostname } from "node:os";
import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { setGlobalErrorHandler, W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import {
  BatchSpanProcessor,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import type { Sampler } from "@opentelemetry/sdk-trace";
import { systemClock, ThrottledLog } from "@keelson/api";
import type { Logger } from "@keelson/api";
import { messageOf } from "../error-message.ts";

/** Registers the SDK for the whole process. */
export function registerSdk(operator: string, log: Logger): void {
  const throttled = new ThrottledLog(log, systemClock);
  setGlobalErrorHandler((error) => {
    throttled.report("warn", "export", `Spans could not be sent to the collector, and are lost: ${messageOf(error)}`);
  });
  const own = resourceFromAttributes({ "service.name": operator, "service.instance.id": hostname() });
  const provider = new TracerProvider({
    resource: defaultResource()
      .merge(own)
      .merge(detectResources({ detectors: [envDetector] })),
    sampler: samplerOf(process.env, log),
    spanProcessors: [new BatchSpanProcessor({ exporter: new OTLPTraceExporter() })],
  });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  trace.setGlobalTracerProvider(provider);
  log.info("Tracing is on");
}

/** The SDK itself leaves these variables to its caller. */
function samplerOf(
  { OTEL_TRACES_SAMPLER: name, OTEL_TRACES_SAMPLER_ARG: given }: NodeJS.ProcessEnv,
  log: Logger,
): Sampler {
  const [, parentBased, type = ""] = /^(parentbased_)?(.*)$/s.exec(
    name?.trim().toLowerCase() || "parentbased_always_on",
  )!;
  const ratios = new Map(Object.entries({ always_on: 1, always_off: 0, traceidratio: Number(given?.trim() || 1) }));
  const ratio = ratios.get(type) ?? NaN;
  if (!(ratio >= 0 && ratio <= 1)) {
    log.warn(
      "Every trace is kept, since OTEL_TRACES_SAMPLER is not always_on, always_off or traceidratio, with or without " +
        "parentbased_ before it, or OTEL_TRACES_SAMPLER_ARG is not from 0 to 1",
    );
    return samplerOf({}, log);
  }
  const root = new TraceIdRatioBasedSampler(ratio);
  return parentBased ? new ParentBasedSampler({ root }) : root;
}
