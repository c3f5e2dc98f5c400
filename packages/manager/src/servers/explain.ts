import type { Logger } from "@keelson/api";
import { messageOf } from "../observability/error-message.ts";
import type { Inspection } from "../observability/inspection.ts";
import { redact, redactText } from "../observability/redact.ts";
import type { Subject } from "../runnable/runnable.ts";
import { queryOf, sendText, serve } from "./server.ts";
import type { Listening } from "./server.ts";

/** Options of `serveExplain`. */
export interface ExplainOptions {
  /** 0 picks a free one. */
  readonly port: number;
  readonly inspect: (subject?: Subject) => unknown;
  readonly log: Logger;
}

/** A web page can point a name of its own at 127.0.0.1, but cannot choose the Host header. */
const loopbackHost = /^(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?$/i;

/** Serves `/explain` on loopback. If it cannot listen it warns, and gives no port. */
export async function serveExplain({
  port,
  inspect,
  log,
}: ExplainOptions): Promise<Partial<Listening> & Pick<Listening, "close">> {
  try {
    return await serve({ what: "keelson explain", flag: "--explain-port", address: `127.0.0.1:${port}` }, (app) => {
      app.get("/explain", async (request, reply) => {
        if (!loopbackHost.test(request.headers.host ?? "")) {
          return sendText(reply, 403, "Ask for localhost or 127.0.0.1, through kubectl port-forward if need be\n");
        }
        const query = queryOf(request.url);
        const [kind, namespace, name] = ["kind", "namespace", "name"].map((key) => query.get(key) || undefined);
        if (!kind !== !name) return sendText(reply, 400, "Give both kind and name, or neither\n");
        const answer = await inspect(kind && name ? { kind, namespace, name } : undefined);
        return reply.type("application/json").header("x-content-type-options", "nosniff").send(JSON.stringify(answer));
      });
    });
  } catch (error) {
    log.warn((error as Error).message);
    return { close: () => Promise.resolve() };
  }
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
