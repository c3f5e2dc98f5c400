import type { VNode } from "preact";
import type { RunnableReport, WatchReport } from "@keelson/manager";
import type { ReplicasAnswer } from "../web/api.ts";
import { pathTo } from "./live.tsx";
import { Badge, Card, Empty, Meter, Stat, Table } from "./parts.tsx";
import { Notes } from "./queues.tsx";
import { bytes, count, shortName, span, took } from "./units.tsx";

/** One replica: its runnables and the gates that they wait for, and its watches. */
export function Runtime({ answer, query }: { answer: ReplicasAnswer; query: URLSearchParams }): VNode {
  const { replicas, unreachable } = answer;
  const shown =
    replicas.find(({ pod }) => pod === query.get("pod")) ?? replicas.find(({ leading }) => leading) ?? replicas[0]!;
  const { leading, buckets, state, process, runnables, gates, watches } = shown;
  return (
    <>
      <h1>Runtime</h1>
      {shown.pod && (
        <nav class="chips" aria-label="Replicas">
          {replicas.map(({ pod = "", leading, buckets }) => (
            <a
              key={pod}
              class={leading || buckets ? "good" : "quiet"}
              href={pathTo("/runtime", { pod })}
              aria-current={pod === shown.pod}
            >
              {shortName(pod)}
            </a>
          ))}
        </nav>
      )}
      <Notes title="Unreachable replicas" notes={unreachable.map(({ pod = "", error }) => [shortName(pod), error])} />
      <dl class="card stats">
        <Stat label="Role">{state !== "running" ? state : leading ? "Leader" : buckets ? "Active" : "Standby"}</Stat>
        {buckets && <Stat label="Buckets">{`${buckets.held} of ${buckets.of}`}</Stat>}
        {process && (
          <>
            <Stat label="Up for">{span(process.uptimeSeconds * 1000)}</Stat>
            <Stat label="CPU time">{took(process.cpuSeconds)}</Stat>
            <Stat label="Memory">{bytes(process.residentBytes)}</Stat>
            <Stat label="Heap">{bytes(process.heapBytes)}</Stat>
          </>
        )}
      </dl>
      <div class="columns">
        <Card title="Runnables">
          <ul class="list">
            {runnables.map((runnable) => (
              <li key={runnable.name}>
                <Badge word={runnable.state} tone={runnable.state === "running" ? "good" : undefined} />
                <span>{runnable.name}</span>
                <span class="dim wraps">{remarksOn(runnable)}</span>
              </li>
            ))}
          </ul>
          {runnables.length === 0 && <Empty title="It has no runnables" />}
        </Card>
        <Card title="Gates">
          <ul class="list">
            {gates.map(({ name, open, reason }) => (
              <li key={name}>
                <Badge word={open ? "open" : "closed"} />
                <span>{name}</span>
                <span class="dim wraps">{reason}</span>
              </li>
            ))}
          </ul>
          {gates.length === 0 && <Empty title="No runnable has a gate" />}
        </Card>
      </div>
      <Watches watches={watches} />
    </>
  );
}

function remarksOn({ waitingFor, error }: RunnableReport): string {
  const waits = waitingFor.map(({ gate, reason }) => `waits for ${gate}${reason && ` (${reason})`}`);
  return [...waits, ...(error ? [`last failed: ${error}`] : [])].join("; ");
}

function Watches({ watches }: { watches: readonly WatchReport[] }): VNode {
  const total = watches.reduce((sum, watch) => sum + (watch.bytes ?? 0), 0);
  return (
    <Card title="Watches" aside={total > 0 && `about ${bytes(total)} of objects`}>
      {watches.length === 0 ? (
        <Empty title="Nothing is watched" />
      ) : (
        <Table name="watches" heads={["State", "Watch", ">Objects", ">Memory", "Share", ">Last heard"]}>
          {watches
            .toSorted((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0))
            .map((watch) => (
              <tr key={watch.name}>
                <td>
                  <Badge word={watch.state} />
                </td>
                <td class="wraps">
                  {watch.name}
                  {watch.error && <div class="dim">{watch.error}</div>}
                </td>
                <td class="number">{count(watch.objects)}</td>
                <td class="number">{watch.bytes !== undefined && bytes(watch.bytes)}</td>
                <td>
                  <Meter share={(watch.bytes ?? 0) / total} />
                </td>
                <td class="number dim">{span(watch.silentFor)} ago</td>
              </tr>
            ))}
        </Table>
      )}
    </Card>
  );
}
