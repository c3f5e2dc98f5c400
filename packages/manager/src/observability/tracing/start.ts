// Turns tracing on, and empties it at the end. This file imports nothing of OpenTelemetry until it is wanted.
import { helpAt, systemClock } from "@keelson/api";
import type { Logger } from "@keelson/api";
import type { Tracer } from "../../runnable/tracer.ts";
import { messageOf } from "../error-message.ts";
import type { Registered } from "./api-tracer.ts";

/** A collector that is away must not hold up the exit. */
const longestFlushMs = 2000;

interface Provider {
  getDelegate?(): Provider;
  forceFlush?(): Promise<void>;
}

/** What every copy of OpenTelemetry's API shares. */
function sharedApi(): { trace?: Provider } | undefined {
  return (globalThis as Record<symbol, object | undefined>)[Symbol.for("opentelemetry.js.api.1")];
}

/** The SDK that the process has registered. */
function registeredProvider(): Provider | undefined {
  const api = sharedApi();
  return api?.trace?.getDelegate?.() ?? api?.trace;
}

/**
 * Registers OpenTelemetry's SDK, if the environment names a collector and the program has brought no SDK of its own. It
 * never rejects: these variables are often set for a whole cluster, and are no reason for an operator not to work.
 */
export async function startTracing(operator: string, log: Logger): Promise<void> {
  const setting = (name: string): string => process.env[`OTEL_${name}`]?.trim().toLowerCase() ?? "";
  const endpoint = setting("EXPORTER_OTLP_TRACES_ENDPOINT") || setting("EXPORTER_OTLP_ENDPOINT");
  const off = setting("SDK_DISABLED") === "true" || setting("TRACES_EXPORTER") === "none";
  if (!endpoint || off || registeredProvider()) return;
  const protocol = setting("EXPORTER_OTLP_TRACES_PROTOCOL") || setting("EXPORTER_OTLP_PROTOCOL");
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint) || protocol === "grpc") {
    return log.error(
      helpAt("tracing-is-off"),
      "Tracing is off: keelson sends OTLP over HTTP. Set OTEL_EXPORTER_OTLP_ENDPOINT to a URL such as " +
        "http://collector:4318, and OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or nothing",
    );
  }
  try {
    (await import("./sdk.ts")).registerSdk(operator, log);
  } catch (error) {
    log.error(`Tracing is off, since its SDK did not start: ${messageOf(error)}`);
  }
}

/** A tracer, if the process has an SDK to send its spans to. */
export async function loadTracer(): Promise<Tracer | undefined> {
  const api = sharedApi();
  if (!api?.trace) return undefined;
  const { ApiTracer } = await import("./api-tracer.ts");
  return new ApiTracer(api as Registered);
}

/** Sends the spans that are left, whoever registered the SDK. It never rejects. */
export async function flushSpans(log: Logger): Promise<void> {
  const provider = registeredProvider();
  if (!provider) return;
  const flush = async (): Promise<void> => {
    // A span that waited for a write's reply ends in the next turn.
    await new Promise(setImmediate);
    await provider.forceFlush?.();
  };
  const patience = Promise.withResolvers<never>();
  const cancel = systemClock.after(longestFlushMs, () => patience.reject(new Error("it did not answer in time")));
  await Promise.race([flush(), patience.promise]).catch((error: unknown) => {
    log.warn(
      `The last spans could not be sent to the collector: ${messageOf(Array.isArray(error) ? error[0] : error)}`,
    );
  });
  cancel();
}
