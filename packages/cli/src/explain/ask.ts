// Asks one replica's explain port. in-cluster.ts reaches that through a port-forward, and format.ts lays the answer out.
import { request } from "node:http";
import type { Agent } from "node:http";
import { text } from "node:stream/consumers";
import type { Inspection, Subject } from "@keelson/manager";
import { atWork } from "./roles.ts";

/** Where an operator serves `/explain` unless it is told otherwise. */
export const defaultExplainPort = 8082;

/** Nothing listens where an operator was expected. */
export class NoOperator extends Error {}

/** One request to an explain port. */
export interface Question {
  readonly path: string;
  readonly query?: object | undefined;
  readonly method?: "POST";
  /** 15 by default. */
  readonly seconds?: number;
  readonly signal?: AbortSignal;
}

/** One process of an operator. */
export interface Replica {
  /** `namespace/name`, for an operator in a cluster. */
  readonly pod?: string;
  /** Gives the reply's JSON, parsed. */
  ask(question: Question): Promise<unknown>;
}

/** An operator, here or in a cluster. */
export interface Target {
  /** Where an object is looked for unless its namespace is given. */
  readonly namespace: string;
  /** Those that run now. Throws if there is none. */
  replicas(): Promise<Replica[]>;
  close(): Promise<void>;
}

/** One replica's inspection. */
export interface Answer extends Inspection {
  readonly pod?: string;
}

/** The operator whose explain port is at `base`. */
export function targetAt(base: URL): Target {
  const replica: Replica = { ask: (question) => ask(base, question) };
  return { namespace: "default", replicas: () => Promise.resolve([replica]), close: () => Promise.resolve() };
}

/** Asks a replica about one object, or about itself. */
export async function inspect(replica: Replica, subject?: Subject, more?: Omit<Question, "path">): Promise<Answer> {
  const answer = (await replica.ask({ path: "/explain", query: subject, ...more })) as Inspection | null;
  if (!Array.isArray(answer?.runnables))
    throw new Error("What answers there is not a keelson operator's explain port.");
  return { ...(replica.pod && { pod: replica.pod }), ...answer };
}

/** The answers of each shard's leader, and of every active replica. A replica that cannot be asked is named on stderr. */
export async function askWorkers(replicas: readonly Replica[], subject?: Subject): Promise<Answer[]> {
  const results = await Promise.allSettled(replicas.map((replica) => inspect(replica, subject)));
  const answers = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const failures = results.flatMap((result) =>
    result.status === "rejected" ? [(result.reason as Error).message] : [],
  );
  if (answers.length === 0) throw new Error(failures.join("\n"));
  for (const failure of failures) console.error(failure);
  return atWork(answers);
}

/** Sends a question to `base`, over a connection of `agent`. */
export function ask(base: URL, question: Question, agent?: Agent): Promise<unknown> {
  const { path, query = {}, method, seconds = 15 } = question;
  const url = new URL(path, base);
  for (const [key, value] of Object.entries(query)) if (value) url.searchParams.set(key, String(value));
  const late = AbortSignal.timeout(seconds * 1000);
  const signal = question.signal ? AbortSignal.any([late, question.signal]) : late;
  return new Promise((resolve, reject) => {
    const fail = (error: NodeJS.ErrnoException): void => {
      if (error.code === "ECONNREFUSED") reject(new NoOperator(`No operator listens on ${base.host}.`));
      else reject(new Error(`Cannot ask ${base.host}: ${late.aborted ? `no answer in ${seconds} s` : error.message}.`));
    };
    const sent = request(url, { signal, method, agent }, (response) => {
      text(response)
        .then((body) => resolve(answerIn(path, response.statusCode, body)))
        .catch(fail);
    });
    // A request that still waits for its connection hears of the signal only once it has one.
    signal.addEventListener("abort", () => fail(new Error("the caller has gone")), { once: true });
    sent.on("error", fail).end();
  });
}

function answerIn(path: string, status: number | undefined, body: string): unknown {
  try {
    if (status === 200) return JSON.parse(body);
  } catch {}
  if (status === 409) throw new Error("another profile is being taken there. Try again when that has ended");
  if (status === 404 && path !== "/explain") throw new Error("its keelson is too old for this. Upgrade the operator");
  throw new Error(`what answers there (HTTP ${status}) is not a keelson operator's explain port`);
}
