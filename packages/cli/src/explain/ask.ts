// Asks one operator's `/explain` endpoint. in-cluster.ts reaches that through a port-forward, and format.ts lays the
// answer out.
import { request } from "node:http";
import type { RequestOptions } from "node:http";
import { text } from "node:stream/consumers";
import type { Inspection, Subject } from "@keelson/manager";

/** Where an operator serves `/explain` unless it is told otherwise. */
export const defaultExplainPort = 8082;

/** Nothing listens where an operator was expected. */
export class NoOperator extends Error {}

/** Asks the operator at `base` about one object, or about itself. */
export function ask(base: URL, subject: Subject | undefined, options: RequestOptions = {}): Promise<Inspection> {
  const url = new URL("/explain", base);
  for (const [key, value] of Object.entries(subject ?? {})) if (value) url.searchParams.set(key, value as string);
  const signal = AbortSignal.timeout(15_000);
  return new Promise((resolve, reject) => {
    const fail = (error: NodeJS.ErrnoException): void => {
      if (error.code === "ECONNREFUSED") reject(new NoOperator(`No operator listens on ${base.host}.`));
      else reject(new Error(`Cannot ask ${base.host}: ${signal.aborted ? "no answer in 15 s" : error.message}.`));
    };
    request(url, { signal, ...options }, (response) => {
      text(response)
        .then((body) => resolve(inspectionIn(response.statusCode, body)))
        .catch(fail);
    })
      .on("error", fail)
      .end();
  });
}

function inspectionIn(status: number | undefined, body: string): Inspection {
  try {
    const answer = JSON.parse(body) as Inspection;
    if (status === 200 && Array.isArray(answer.runnables)) return answer;
  } catch {}
  throw new Error(`what answers there (HTTP ${status}) is not a keelson operator's explain port`);
}
