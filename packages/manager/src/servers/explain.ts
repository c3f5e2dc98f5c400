// What `keelson explain` and `keelson profile` ask, on loopback:
//
//   GET  /explain           the manager's inspection, or what it knows of one object
//   GET  /explain/objects   one page of the objects that its controllers serve
//   GET  /explain/object    all that one controller knows of one key
//   POST /explain/profile   a CPU or allocation profile
import type { FastifyInstance, FastifyReply } from "fastify";
import { systemClock } from "@keelson/api";
import type { Logger } from "@keelson/api";
import { messageOf } from "../observability/error-message.ts";
import type { Inspection } from "../observability/inspection.ts";
import { redact, redactText } from "../observability/redact.ts";
import type { ObjectView } from "../runnable/objects.ts";
import type { Subject } from "../runnable/runnable.ts";
import { queryOf, sendText, serve } from "./server.ts";
import type { Listening } from "./server.ts";

/** Options of `serveExplain`. */
export interface ExplainOptions {
  /** 0 picks a free one. */
  readonly port: number;
  readonly inspect: (subject?: Subject) => unknown;
  /** By the name of the runnable that exposes each. */
  readonly views?: () => ReadonlyMap<string, ObjectView>;
  /** The memory that each watch takes, by its name. */
  readonly sizes?: () => ReadonlyMap<string, number>;
  readonly log: Logger;
}

/** A web page can point a name of its own at 127.0.0.1, but cannot choose the Host header. */
const loopbackHost = /^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/i;
const longestProfileSeconds = 300;

/** Serves `/explain` on loopback. If it cannot listen it warns, and gives no port. */
export async function serveExplain(options: ExplainOptions): Promise<Partial<Listening> & Pick<Listening, "close">> {
  const address = `127.0.0.1:${options.port}`;
  try {
    return await serve({ what: "keelson explain", flag: "--explain-port", address }, (app) => {
      app.addHook("onRequest", ({ headers }, reply, next) => {
        if (!loopbackHost.test(headers.host ?? "")) {
          sendText(reply, 403, "Ask for localhost or 127.0.0.1, through kubectl port-forward if need be\n");
        } else if (headers.origin !== undefined) sendText(reply, 403, "Web pages may not ask this port\n");
        else next();
      });
      routeInspection(app, options);
      routeProfiles(app, options.log);
    });
  } catch (error) {
    options.log.warn((error as Error).message);
    return { close: () => Promise.resolve() };
  }
}

function routeInspection(app: FastifyInstance, { inspect, views = () => new Map(), sizes }: ExplainOptions): void {
  app.get("/explain", async (request, reply) => {
    const { kind, namespace, name } = parametersOf(request.url);
    if (!kind !== !name) return sendText(reply, 400, "Give both kind and name, or neither\n");
    if (kind && name) return sendJson(reply, JSON.stringify(await inspect({ kind, namespace, name })));
    const answer = (await inspect()) as Inspection;
    return sendJson(reply, JSON.stringify(sizes ? withMemory(answer, sizes()) : answer));
  });
  app.get("/explain/objects", async (request, reply) => {
    const signal = whileWaiting(reply);
    const { listObjects } = await import("../observability/objects.ts");
    return sendJson(reply, JSON.stringify(await listObjects(views(), parametersOf(request.url), signal)));
  });
  app.get("/explain/object", async (request, reply) => {
    const { controller, key } = parametersOf(request.url);
    if (!controller || !key) return sendText(reply, 400, "Give a controller and a key\n");
    const detail: unknown = await views().get(controller)?.detail(key, whileWaiting(reply));
    return sendJson(reply, JSON.stringify(redact(detail ?? null)));
  });
}

function routeProfiles(app: FastifyInstance, log: Logger): void {
  let busy = false;
  app.post("/explain/profile", async (request, reply) => {
    const { type, seconds: given } = parametersOf(request.url);
    const seconds = Number(given);
    if ((type !== "cpu" && type !== "allocations") || !(seconds > 0 && seconds <= longestProfileSeconds)) {
      return sendText(reply, 400, `Give a type, cpu or allocations, and up to ${longestProfileSeconds} seconds\n`);
    }
    if (busy) return sendText(reply, 409, "Another profile is being taken. Try again when that has ended\n");
    busy = true;
    try {
      const signal = whileWaiting(reply);
      log.info({ type, seconds }, "Taking a profile");
      const { takeProfile } = await import("../observability/profile.ts");
      return sendJson(reply, await takeProfile(type, seconds, signal));
    } finally {
      busy = false;
    }
  });
}

function withMemory(answer: Inspection, sizes: ReadonlyMap<string, number>): Inspection {
  const [{ rss, heapUsed }, { user, system }] = [process.memoryUsage(), process.cpuUsage()];
  return {
    ...answer,
    watches: answer.watches.map((watch) => ({ ...watch, bytes: sizes.get(watch.name) })),
    process: {
      now: systemClock.now(),
      uptimeSeconds: process.uptime(),
      cpuSeconds: (user + system) / 1e6,
      residentBytes: rss,
      heapBytes: heapUsed,
    },
  };
}

/** An empty parameter counts as absent. */
function parametersOf(url: string): Record<string, string | undefined> {
  return Object.fromEntries([...queryOf(url)].filter(([, value]) => value));
}

/** Aborted when the caller has gone. */
function whileWaiting(reply: FastifyReply): AbortSignal {
  const gone = new AbortController();
  reply.raw.once("close", () => gone.abort());
  return gone.signal;
}

function sendJson(reply: FastifyReply, json: string): FastifyReply {
  return reply.type("application/json").header("x-content-type-options", "nosniff").send(json);
}

/** An inspection with each report as redacted JSON. One that cannot be serialized spoils only itself. */
export function publishable(inspection: Inspection): Inspection {
  const runnables = inspection.runnables.map((each) => {
    try {
      return each.report === undefined ? each : { ...each, report: redact(JSON.parse(JSON.stringify(each.report))) };
    } catch (error) {
      return { ...each, report: { error: redactText(messageOf(error)) } };
    }
  });
  return { ...inspection, runnables };
}
