import { createHash } from "node:crypto";
import type { Server } from "node:https";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Clock, Logger } from "@keelson/api";
import { SelfSubjectAccessReview, SubjectAccessReview, TokenReview } from "@keelson/api/kinds";
import { connect, isApiError } from "@keelson/client";
import type { Client } from "@keelson/client";
import type { ManagerOptions } from "../config/options.ts";
import type { Metrics } from "../runnable/runnable.ts";
import { selfSigned } from "../tls/self-signed.ts";
import type { KeyPair } from "../tls/certificate.ts";
import { followKeyPair, readKeyPair } from "../tls/mounted.ts";
import { sendText, serve } from "./server.ts";
import type { Listening } from "./server.ts";

/** Options of `serveMetrics`. */
export interface MetricsOptions {
  readonly address: string;
  /** Use TLS, and answer only callers whom the API server allows to get `/metrics`. */
  readonly secure: boolean;
  readonly metrics: Metrics;
  readonly client: Client;
  readonly clock: Clock;
  readonly log: Logger;
  /** Where a mounted certificate is, and where the cluster is. */
  readonly operator?: Omit<ManagerOptions, "name">;
}

interface Refusal {
  readonly code: number;
  readonly text: string;
}

type CachedAuthResult = { readonly until: number; readonly refusal: Refusal | undefined };

const unauthorized: Refusal = { code: 401, text: "Unauthorized" };
const limits = { verdicts: 256, reviewsAtOnce: 8, allowFor: 60_000, refuseFor: 10_000 };

/** Serves `/metrics`. */
export async function serveMetrics(options: MetricsOptions): Promise<Listening> {
  const { address, secure, metrics, clock, log } = options;
  const { metricsCertPath: folder, metricsCertName = "tls.crt", metricsCertKey = "tls.key" } = options.operator ?? {};
  const files = secure && folder && { cert: join(folder, metricsCertName), key: join(folder, metricsCertKey) };
  const tls = files ? await readKeyPair(files) : secure ? selfSigned(clock.now()) : undefined;
  let use: (pair: KeyPair) => void;
  const closed = new AbortController();
  const refusalOf = secure ? authorizer(options, closed.signal) : undefined;
  const server = await serve({ what: "metrics", flag: "--metrics-bind-address", address, tls }, (app) => {
    use = (pair) => (app.server as Server).setSecureContext(pair);
    app.get("/metrics", async (request, reply) => {
      const refusal = await refusalOf?.(request.headers.authorization);
      if (refusal) return sendText(reply, refusal.code, `${refusal.text}\n`);
      const text = await metrics.registry.metrics();
      return reply.type(metrics.registry.contentType).send(text);
    });
  });
  if (files) void followKeyPair(files, use!, { clock, log, signal: closed.signal });
  return {
    port: server.port,
    close() {
      closed.abort();
      return server.close();
    },
  };
}

/** Decides on an Authorization header. Callers without a right can neither flood the API server nor evict those with one. */
function authorizer(
  { client, clock, log, operator }: MetricsOptions,
  signal: AbortSignal,
): (header: string | undefined) => Promise<Refusal | undefined> {
  const allowed = new LRUCache<string, CachedAuthResult>({ max: limits.verdicts });
  const refused = new LRUCache<string, CachedAuthResult>({ max: limits.verdicts });
  const inFlight = new Map<string, Promise<Refusal | undefined>>();

  async function review(token: string): Promise<Refusal | undefined> {
    const call = { signal, timeout: 10_000 };
    const { status } = await client.create(TokenReview, { spec: { token } }, call);
    if (!status?.authenticated) return unauthorized;
    const { username: user, uid, groups, extra } = status.user ?? {};
    const spec = { user, uid, groups, extra, nonResourceAttributes: { path: "/metrics", verb: "get" } };
    const access = await client.create(SubjectAccessReview, { spec }, call);
    return access.status?.allowed ? undefined : { code: 403, text: `Authorization denied for user ${user}` };
  }

  /** An install without cluster rights may review nobody, but whoever holds a token may ask what that allows. */
  async function reviewAsCaller(token: string): Promise<Refusal | undefined> {
    const { kubeconfig, context, env } = operator!;
    const caller = await connect({ kubeconfig, context, env, token });
    try {
      const spec = { nonResourceAttributes: { path: "/metrics", verb: "get" } };
      const access = await caller.create(SelfSubjectAccessReview, { spec }, { signal, timeout: 10_000 });
      return access.status?.allowed ? undefined : { code: 403, text: "Authorization denied" };
    } catch (error) {
      if (isApiError(error, "Unauthorized")) return unauthorized;
      throw error;
    } finally {
      await caller.close();
    }
  }

  async function decide(key: string, token: string): Promise<Refusal | undefined> {
    try {
      const refusal = await review(token).catch((error: unknown) => {
        if (operator?.watchNamespaces?.length && isApiError(error, "Forbidden")) return reviewAsCaller(token);
        throw error;
      });
      allowed.delete(key);
      refused.delete(key);
      const verdicts = refusal ? refused : allowed;
      verdicts.set(key, { refusal, until: clock.monotonic() + (refusal ? limits.refuseFor : limits.allowFor) });
      return refusal;
    } catch (error) {
      const reason = (error instanceof Error ? error.message : String(error)).replaceAll(token, "[redacted]");
      if (!signal.aborted) log.error({ reason }, "A caller of /metrics could not be checked");
      return { code: 500, text: "Authentication failed" };
    } finally {
      inFlight.delete(key);
    }
  }

  return async (header) => {
    const token = /^bearer +(\S+)$/i.exec(header ?? "")?.[1];
    if (!token) return unauthorized;
    const key = createHash("sha256").update(token).digest("base64");
    const verdict = allowed.peek(key) ?? refused.peek(key);
    if (verdict && verdict.until > clock.monotonic()) return verdict.refusal;
    if (!inFlight.has(key)) {
      if (inFlight.size >= limits.reviewsAtOnce && !allowed.has(key)) return { code: 429, text: "Too many requests" };
      inFlight.set(key, decide(key, token));
    }
    return inFlight.get(key);
  };
}
