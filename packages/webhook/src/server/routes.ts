import { helpAt, systemClock } from "@keelson/api";
import type { RunContext } from "@keelson/manager";
import { admit, type AdmissionResponse } from "../admission/admit.ts";
import type { DeclaredAccess, HandlerDeps, Webhook } from "../admission/webhook.ts";
import { reviewConversion } from "../conversion/review.ts";
import type { Converter } from "../conversion/converter.ts";
import { parseReview } from "../json/managed-fields.ts";
import { scan } from "../json/parse.ts";
import type { Route } from "./listener.ts";
import { admitTraced, convertTraced } from "./tracing.ts";
import type { ReviewMemory } from "../review/memory.ts";

/** Where every kind is converted. */
export const conversionPath = "/convert";

/**
 * The API server takes objects of 3 MiB, and stores ones of 1.5 MiB. A review holds one of each, and JSON can spend six
 * bytes on one of theirs.
 */
export const maxAdmissionBytes = 32 * 2 ** 20;
/** A conversion can be asked for a whole list. */
const maxConversionBytes = 256 * 2 ** 20;

/** What a server's builder calls have collected. */
export interface Handlers {
  readonly webhooks: Webhook[];
  readonly converter: Converter;
  readonly access: DeclaredAccess;
}

/** The route for each path, counted under controller-runtime's metric names. */
export function routesOf(
  { webhooks, converter, access }: Handlers,
  context: RunContext,
  { bodies, heap }: ReviewMemory,
): Map<string, Route> {
  const { metrics, log, tracer } = context;
  const requests = metrics.counter({
    name: "controller_runtime_webhook_requests_total",
    help: "Webhook requests, by path and HTTP status.",
    labelNames: ["webhook", "code"],
  });
  const latency = metrics.histogram({
    name: "controller_runtime_webhook_latency_seconds",
    help: "How long webhook requests took.",
    labelNames: ["webhook"],
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
  });
  const inFlight = metrics.gauge({
    name: "controller_runtime_webhook_requests_in_flight",
    help: "Webhook requests under way.",
    labelNames: ["webhook"],
  });
  const panics = metrics.counter({
    name: "controller_runtime_webhook_panics_total",
    help: "Admission handlers that threw or overran.",
  });
  const conversionPanics = metrics.counter({
    name: "controller_runtime_conversion_webhook_panics_total",
    help: "Conversions that failed.",
  });

  const routes = new Map<string, Route>();
  const add = (webhook: string, maxBytes: number, timeout: number, answer: Route["answer"]): void => {
    const labels = { webhook };
    for (const code of [200, 500]) requests.inc({ webhook, code }, 0);
    inFlight.inc(labels, 0);
    routes.set(webhook, {
      maxBytes: Math.min(maxBytes, bodies.size),
      timeout,
      answer,
      onStart: () => inFlight.inc(labels, 1),
      onEnd(code, seconds) {
        inFlight.dec(labels, 1);
        if (code === 0) return;
        requests.inc({ webhook, code }, 1);
        latency.observe(labels, seconds);
      },
    });
  };

  const { reader, client, operator } = context;
  const onFailure = (): void => panics.inc();
  // The API server's timeout runs in real time, so this is not `context.clock`, which tests advance.
  const clock = systemClock;
  const deps: HandlerDeps = { access, namespace: operator.namespace, reader, client, log, clock, onFailure };
  for (const webhook of webhooks) {
    add(webhook.config.path, maxAdmissionBytes, webhook.config.timeoutSeconds * 1000, (bytes, deadline, request) => {
      const scanned = scan(bytes, heap.size);
      const release = (): void => heap.release(scanned.heapBytes);
      const answer = (): string | Promise<string> => {
        let response: ReturnType<typeof admit> | undefined;
        try {
          const body = parseReview(bytes, scanned);
          response = tracer
            ? admitTraced(tracer, request.headers, webhook, body, deps, deadline)
            : admit(webhook, body, deps, deadline);
          return response instanceof Promise
            ? response.finally(release).then(admissionReview)
            : admissionReview(response);
        } finally {
          if (!(response instanceof Promise)) release();
        }
      };
      return heap.tryAcquire(scanned.heapBytes) ? answer() : heap.acquire(scanned.heapBytes, deadline).then(answer);
    });
  }
  if (converter.hubs.length > 0) {
    const onFailure = (error: Error, ids?: object): void => {
      conversionPanics.inc();
      log.error({ ...ids, err: error, ...helpAt("webhook-failed") }, "Conversion failed");
    };
    add(conversionPath, maxConversionBytes, 30_000, (bytes, deadline, request) => {
      const convert = (failed: typeof onFailure): ReturnType<typeof reviewConversion> =>
        reviewConversion(converter, bytes, { heap, deadline, onFailure: failed });
      return tracer ? convertTraced(tracer, request.headers, convert, onFailure) : convert(onFailure);
    });
  }
  return routes;
}

/** The body that carries a response. */
export function admissionReview(response: AdmissionResponse): string {
  return `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":${JSON.stringify(response)}}`;
}
