import type { VNode } from "preact";
import type { ObjectPage } from "@keelson/manager";
import { atWork, roleOf } from "../roles.ts";
import type { ReplicasAnswer } from "../web/api.ts";
import { pathTo, queuesOf, useLive } from "./live.tsx";
import { Absent, Badge, Card, NoObjects, ObjectTable, Outdated, states, toneOf } from "./parts.tsx";
import { RunningNow } from "./queues.tsx";
import { bytes, count, plural, shortName, span } from "./units.tsx";

const mostRows = 6;

/** The first view: what is wrong, since when, and what the operator is doing. */
export function Overview({ answer }: { answer: ReplicasAnswer }): VNode {
  const objects = useLive<ObjectPage>("/api/objects");
  const unready = objects.data?.rows.filter(({ since }) => since !== undefined).slice(0, mostRows) ?? [];
  return (
    <>
      <Outdated live={objects} />
      {objects.data ? (
        <Summary counts={objects.data.counts} controllers={queuesOf(answer).length} />
      ) : (
        <Absent live={objects} />
      )}
      <Problems answer={answer} />
      {unready.length > 0 && (
        <Card title="Longest unready" aside={<a href="/objects">All objects →</a>}>
          <ObjectTable rows={unready} />
        </Card>
      )}
      <div class="columns">
        <RunningNow queues={queuesOf(answer)} limit={mostRows} />
        <Replicas answer={answer} />
      </div>
    </>
  );
}

function Summary({ counts, controllers }: Pick<ObjectPage, "counts"> & { controllers: number }): VNode {
  const total = states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  const unready = total - (counts.ready ?? 0) - (counts.paused ?? 0);
  if (total === 0) {
    return (
      <section class="card">
        <h1 class="hidden">Overview</h1>
        <NoObjects controllers={controllers} />
      </section>
    );
  }
  const calm = counts.paused ? "Every object is ready or paused" : "Every object is ready";
  return (
    <section class="summary">
      <h1>
        {unready > 0
          ? `${count(unready)} of ${plural(total, "object")} ${unready === 1 ? "is" : "are"} not ready`
          : calm}
      </h1>
      <div class="spectrum" aria-hidden="true">
        {states.map((state) =>
          counts[state] ? <i key={state} class={toneOf(state)} style={{ flexGrow: counts[state] }} /> : null,
        )}
      </div>
      <div class="tiles">
        {states.map((state) => (
          <a key={state} class={`tile ${counts[state] ? toneOf(state) : "none"}`} href={pathTo("/objects", { state })}>
            <span>{state}</span>
            <strong>{count(counts[state] ?? 0)}</strong>
          </a>
        ))}
      </div>
    </section>
  );
}

/** What holds work up, apart from the objects themselves. A standby's wait for the Lease is as it should be. */
function Problems({ answer }: { answer: ReplicasAnswer }): VNode | null {
  const { replicas, unreachable } = answer;
  const working = atWork(replicas);
  const problems = [
    ...unreachable.map(({ error }) => ["unreachable", error, "/runtime"]),
    ...working.flatMap(({ runnables, buckets }) =>
      runnables.flatMap(({ name, state, waitingFor, error }) => [
        ...waitingFor
          .filter(({ gate }) => !buckets || (gate !== "leader" && gate !== "exclusive"))
          .map(({ gate, reason }) => ["waiting", `${name} waits for ${gate}${reason && `: ${reason}`}`, "/runtime"]),
        ...(state === "backoff" ? [["backoff", `${name} failed: ${error}`, "/runtime"]] : []),
      ]),
    ),
    ...replicas.flatMap(({ watches }) =>
      watches.flatMap(({ name, state, error }) =>
        error && state !== "missing" ? [[state, `The watch of ${name}: ${error}`, "/runtime"]] : [],
      ),
    ),
    ...queuesOf(answer).flatMap(({ name, fights }) =>
      fights.map(({ object }) => ["fight", `${name} keeps rewriting ${object}`, "/queues"]),
    ),
  ];
  const distinct = [...new Map(problems.map((problem) => [problem[1], problem])).values()];
  if (distinct.length === 0) return null;
  return (
    <Card title="Needs attention" aside={distinct.length > mostRows && `and ${distinct.length - mostRows} more`}>
      <ul class="list">
        {distinct.slice(0, mostRows).map(([word = "", text, path]) => (
          <li key={text}>
            <Badge word={word} tone={word === "fight" ? "bad" : undefined} />
            <a class="row-link wraps" href={path}>
              {text}
            </a>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function Replicas({ answer: { replicas, unreachable } }: { answer: ReplicasAnswer }): VNode {
  return (
    <Card title="Replicas" aside={<a href="/runtime">Runtime →</a>}>
      <ul class="list">
        {replicas.map(({ pod, state, process }, at) => (
          <li key={pod}>
            <Badge word={state !== "running" ? state : roleOf(replicas[at]!)} />
            <a class="row-link" href={pathTo("/runtime", { pod })}>
              {pod ? shortName(pod) : "This machine"}
            </a>
            {process && (
              <span class="dim end">{`${bytes(process.residentBytes)} · up ${span(process.uptimeSeconds * 1000)}`}</span>
            )}
          </li>
        ))}
        {unreachable.map(({ pod = "" }) => (
          <li key={pod}>
            <Badge word="unreachable" />
            {shortName(pod)}
          </li>
        ))}
      </ul>
    </Card>
  );
}
