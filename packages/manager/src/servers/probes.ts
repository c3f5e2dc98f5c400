import type { Clock, Logger } from "@keelson/api";
import { messageOf } from "../observability/error-message.ts";
import { redactText } from "../observability/redact.ts";
import type { Check } from "../runnable/runnable.ts";
import { queryOf, sendText, serve } from "./server.ts";
import type { Listening } from "./server.ts";

/** Checks by name. One that is `advisory` is shown but not counted. */
export type Checks = ReadonlyMap<string, Check & { readonly advisory?: boolean }>;

/** Options of `serveProbes`. The checks are asked for on each request. */
export interface ProbeOptions {
  readonly address: string;
  readonly healthz: () => Checks;
  readonly readyz: () => Checks;
  readonly clock: Clock;
  readonly log: Logger;
}

/** The kubelet waits one second. */
const checkTimeout = 800;

/** Serves `/healthz` and `/readyz` as Kubernetes components do. */
export function serveProbes(options: ProbeOptions): Promise<Listening> {
  const { address, clock, log } = options;
  return serve({ what: "health probes", flag: "--health-probe-bind-address", address }, (app) => {
    for (const probe of ["healthz", "readyz"] as const) {
      const failing = new Set<string>();

      // The reply withholds the reason, so the log has it, once each time that a check begins to fail.
      const failureOf = async (name: string, checks: Checks): Promise<string | undefined> => {
        const check = checks.get(name)!;
        const reason = await attempt(check, clock);
        if (reason === undefined) {
          if (failing.delete(name)) log.info({ probe, check: name }, "A check passes again");
        } else if (!failing.has(name)) {
          failing.add(name);
          log[probe === "healthz" && !check.advisory ? "warn" : "info"](
            { probe, check: name, reason },
            "A check fails",
          );
        }
        return reason;
      };

      const report = async (checks: Checks, query: URLSearchParams): Promise<[code: number, text: string]> => {
        for (const name of failing) if (!checks.has(name)) failing.delete(name);
        const excluded = new Set(
          query.getAll("exclude").flatMap((names) => names.split(",").map((name) => name.trim())),
        );
        let failed = false;
        const lines = await Promise.all(
          [...checks.keys()].toSorted().map(async (name) => {
            if (excluded.delete(name)) return `[+]${name} excluded: ok\n`;
            const { advisory } = checks.get(name)!;
            if ((await failureOf(name, checks)) === undefined) return `[+]${name} ok\n`;
            failed ||= !advisory;
            return `[-]${name} failed: reason withheld${advisory ? " (not counted)" : ""}\n`;
          }),
        );
        if (!failed && !query.has("verbose")) return [200, "ok"];
        if (excluded.size > 0) {
          const names = [...excluded].toSorted().map((name) => JSON.stringify(name));
          lines.push(`warn: some health checks cannot be excluded: no matches for ${names.join(",")}\n`);
        }
        return [failed ? 500 : 200, `${lines.join("")}healthz check ${failed ? "failed" : "passed"}\n`];
      };

      for (const path of [`/${probe}`, `/${probe}/*`]) {
        app.get<{ Params: { "*"?: string } }>(path, async (request, reply) => {
          const checks = new Map(options[probe]());
          const name = request.params["*"];
          if (!name) return sendText(reply, ...(await report(checks, queryOf(request.url))));
          if (!checks.has(name)) return sendText(reply, 404, "404 page not found\n");
          const reason = await failureOf(name, checks);
          if (reason === undefined) return sendText(reply, 200, "ok");
          return sendText(reply, 500, `internal server error: ${redactText(reason)}\n`);
        });
      }
    }
  });
}

/** Why the check fails, if it does. */
function attempt(check: Check, clock: Clock): Promise<string | undefined> {
  return new Promise((resolve) => {
    const control = new AbortController();
    const cancel = clock.after(checkTimeout, () => {
      resolve(`no answer within ${checkTimeout} ms`);
      control.abort();
    });
    void Promise.resolve(control.signal)
      .then(check)
      .then(
        () => resolve(undefined),
        (error: unknown) => resolve(messageOf(error)),
      )
      .finally(cancel);
  });
}
