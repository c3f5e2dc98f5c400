import type { VNode } from "preact";
import type { ObjectDetail } from "@keelson/builder";
import type { ObjectAnswer } from "../web/api.ts";
import { Graph } from "./graph.tsx";
import { pathTo, useLive } from "./live.tsx";
import { Absent, Badge, Card, Empty, Key, Outdated, Since, Stat, Table, toneOf, Why } from "./parts.tsx";
import { Notes } from "./queues.tsx";
import { Timeline } from "./timeline.tsx";
import { shortName, span } from "./units.tsx";

/** One object: how it stands, what it reads and owns, and its runs. */
export function ObjectView({ query }: { query: URLSearchParams }): VNode {
  const [controller, key] = [query.get("controller") ?? "", query.get("key") ?? ""];
  const live = useLive<ObjectAnswer>(pathTo("/api/object", { controller, key }));
  const detail = live.data?.detail;
  return (
    <>
      <nav class="crumbs" aria-label="Breadcrumbs">
        <a href="/objects">Objects</a> / <a href={pathTo("/objects", { controller })}>{controller}</a>
      </nav>
      <h1 class="title">
        {detail?.kind && <span class="kind">{detail.kind}</span>}
        <Key text={key} />
        {detail && <Badge word={detail.summary?.state ?? "not served"} />}
      </h1>
      <Outdated live={live} />
      {detail ? (
        <Detail detail={detail} pod={live.data?.pod} />
      ) : (
        <section class="card">
          {live.data ? (
            <Empty title="No running controller knows this object">
              It may have been deleted. <a href={pathTo("/objects", { search: shortName(key) })}>Search for its name</a>
            </Empty>
          ) : (
            <Absent live={live} />
          )}
        </section>
      )}
    </>
  );
}

function Detail({ detail, pod }: { detail: ObjectDetail; pod?: string }): VNode {
  const { summary, conditions, failures, orphans, runs } = detail;
  const last = runs.at(-1);
  return (
    <>
      {!summary && <p class="callout quiet">The object is gone, or this controller leaves it alone.</p>}
      {summary?.reason !== undefined && (
        <p class={`callout ${toneOf(summary.state)}`}>
          <strong>{summary.reason}</strong> {summary.message}
        </p>
      )}
      <dl class="card stats">
        {summary?.since !== undefined && (
          <Stat label="Unready for">
            <Since time={summary.since} />
          </Stat>
        )}
        <Stat label="Next run">{nextRun(detail)}</Stat>
        <Stat label="Last run">{last ? <Since time={last.startedAt} suffix=" ago" /> : "–"}</Stat>
        <Stat label="Failures in a row">{failures}</Stat>
        {pod && <Stat label="Replica">{shortName(pod)}</Stat>}
      </dl>
      <Card title="What it reads and owns">
        <Graph detail={detail} />
      </Card>
      <Notes title="Children of an earlier object of this name" notes={orphans.map(({ object }) => [object, ""])} />
      <Card title="Runs" aside="newest first">
        <Timeline detail={detail} />
      </Card>
      {conditions.length > 0 && (
        <Card title="Conditions">
          <Table name="conditions" heads={["Type", "Status", "Why", ">Since"]}>
            {conditions.map(({ type, status, reason, message, lastTransitionTime }) => (
              <tr key={type}>
                <td>{type}</td>
                <td>{status}</td>
                <td class="wraps">
                  <Why reason={reason} message={message} />
                </td>
                <td class="number dim">{lastTransitionTime && <Since time={lastTransitionTime} suffix=" ago" />}</td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
    </>
  );
}

function nextRun({ next }: ObjectDetail): string {
  if (next === "running") return "Running now";
  if (next === "queued") return "Queued";
  return next === "on a change" ? "On a change" : `In ${span(Date.parse(next) - Date.now() + 999)}`;
}
