// What the live page asks, and the answers, which are put together from those of all the replicas.
import type { ObjectDetail } from "@keelson/builder";
import type { ObjectPage, ObjectState } from "@keelson/manager";
import { inspect } from "../ask.ts";
import type { Answer, Replica, Target } from "../ask.ts";

/** A replica that hangs must not freeze the page. */
const seconds = 8;
const pageSize = 100;

/** A replica that did not answer. */
export interface Unreachable {
  readonly pod?: string;
  readonly error: string;
}

/** The answer of `/api/replicas`. */
export interface ReplicasAnswer {
  readonly replicas: readonly Answer[];
  readonly unreachable: readonly Unreachable[];
}

/** The answer of `/api/object`. */
export interface ObjectAnswer {
  /** Absent if no replica knows the object. */
  readonly detail?: ObjectDetail;
  readonly pod?: string;
}

type Route = (target: Target, query: URLSearchParams, signal: AbortSignal) => Promise<unknown>;

/** By path. Each throws if no replica answers. */
export const routes: Readonly<Record<string, Route>> = {
  async "/api/replicas"(target, _query, signal): Promise<ReplicasAnswer> {
    const { answers, unreachable } = await askAll(target, (each) => inspect(each, undefined, { seconds, signal }));
    return { replicas: answers, unreachable };
  },

  async "/api/objects"(target, given, signal): Promise<ObjectPage> {
    const question = { path: "/explain/objects", query: pick(given, "search", "state", "controller", "after") };
    const { answers } = await askAll(
      target,
      (each) => each.ask({ ...question, seconds, signal }) as Promise<ObjectPage>,
    );
    const counts: ObjectPage["counts"] = {};
    for (const [state, count] of answers.flatMap((page) => Object.entries(page.counts) as [ObjectState, number][])) {
      counts[state] = (counts[state] ?? 0) + count;
    }
    const all = answers.flatMap((page) => page.rows).sort((a, b) => (a.order < b.order ? -1 : 1));
    // Every shard runs a controller that has no kind. The next page begins after an `order`, so equal ones stay together.
    const rows = all.filter(({ order }, at) => at < pageSize || order === all[pageSize - 1]!.order);
    return { counts, rows, remaining: answers.reduce((sum, page) => sum + page.remaining, 0) };
  },

  async "/api/object"(target, given, signal): Promise<ObjectAnswer> {
    const query = pick(given, "controller", "key");
    if (!query.controller || !query.key) return {};
    const { answers } = await askAll(target, async (each): Promise<ObjectAnswer> => {
      const detail = (await each.ask({ path: "/explain/object", query, seconds, signal })) as ObjectDetail | null;
      return detail ? { detail, pod: each.pod } : {};
    });
    // A shard that has handed the object over still remembers its runs. Of those that serve a key, show one in trouble.
    return (
      answers.find(({ detail }) => detail?.summary?.since !== undefined) ??
      answers.find(({ detail }) => detail?.summary) ??
      answers.find(({ detail }) => detail) ??
      {}
    );
  },
};

function pick(query: URLSearchParams, ...names: string[]): Record<string, string | null> {
  return Object.fromEntries(names.map((name) => [name, query.get(name)]));
}

async function askAll<T>(
  target: Target,
  ask: (replica: Replica) => Promise<T>,
): Promise<{ answers: T[]; unreachable: Unreachable[] }> {
  const replicas = await target.replicas();
  const results = await Promise.allSettled(replicas.map(ask));
  const answers = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
  const unreachable = results.flatMap((result, at) =>
    result.status === "rejected" ? [{ pod: replicas[at]!.pod, error: (result.reason as Error).message }] : [],
  );
  if (answers.length === 0) throw new Error(unreachable.map(({ error }) => error).join("\n"));
  return { answers, unreachable };
}
