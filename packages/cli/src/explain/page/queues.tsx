import type { VNode } from "preact";
import type { ReplicasAnswer } from "../web/api.ts";
import { pathTo, queuesOf } from "./live.tsx";
import type { Queue } from "./live.tsx";
import { Badge, Card, Empty, Meter, NoObjects, RowLink, Since, Stat, Table, Why } from "./parts.tsx";
import { count, shortName, took } from "./units.tsx";

const latestRuns = 20;

/** Each controller's queue, and the runs that are under way or have just ended. */
export function Queues({ answer }: { answer: ReplicasAnswer }): VNode {
  const queues = queuesOf(answer);
  if (queues.length === 0) {
    return (
      <>
        <h1>Queues</h1>
        <section class="card">
          <NoObjects controllers={0} />
        </section>
      </>
    );
  }
  const fights = queues.flatMap(({ fights }) =>
    fights.map(({ object, fields }) => [object, fields.join(", ")] as const),
  );
  const orphans = queues.flatMap(({ orphans }) =>
    orphans.map(({ object, owner }) => [object, `was made for ${owner}`] as const),
  );
  return (
    <>
      <h1>Queues</h1>
      <div class="grid">
        {queues.map(({ name, pod, running, workers, queued, delayed }) => (
          <Card
            key={`${pod} ${name}`}
            title={name}
            aside={
              <>
                {pod && `${shortName(pod)} · `}
                <a href={pathTo("/objects", { controller: name })}>Objects →</a>
              </>
            }
          >
            <dl class="stats">
              <Stat label="Workers busy">
                {running} <span class="dim">of {workers}</span>
                <Meter share={running / workers} />
              </Stat>
              <Stat label="Queued">{count(queued)}</Stat>
              <Stat label="On a timer">{count(delayed)}</Stat>
            </dl>
          </Card>
        ))}
      </div>
      <RunningNow queues={queues} />
      <Notes title="Rewritten again and again" notes={fights} />
      <Notes title="Children that stay, though their owner is gone" notes={orphans} />
      <LatestRuns queues={queues} />
    </>
  );
}

export function RunningNow({ queues, limit }: { queues: readonly Queue[]; limit?: number }): VNode {
  const runs = queues
    .flatMap(({ name, slow, active = slow }) => active.map((run) => ({ ...run, controller: name })))
    .sort((a, b) => b.seconds - a.seconds);
  const queued = queues.reduce((sum, queue) => sum + queue.queued, 0);
  return (
    <Card title="Running now" aside={limit ? <a href="/queues">{count(queued)} queued →</a> : undefined}>
      {runs.length === 0 ? (
        <Empty title="Nothing is running" />
      ) : (
        <Table name="running" heads={["State", "Object", "Waits in", ">For"]}>
          {runs.slice(0, limit).map(({ controller, key, state, waitsIn, seconds }) => (
            <tr key={`${controller} ${key}`}>
              <td>
                <Badge word={state} />
              </td>
              <td>
                <RowLink controller={controller} objectKey={key} />
              </td>
              <td class="dim" title={waitsIn}>
                {waitsIn}
              </td>
              <td class="number">{took(seconds)}</td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

function LatestRuns({ queues }: { queues: readonly Queue[] }): VNode {
  const runs = queues
    .flatMap(({ name, runs }) => runs.map((run) => ({ ...run, controller: name })))
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt))
    .slice(0, latestRuns);
  return (
    <Card title="Latest runs">
      {runs.length === 0 ? (
        <Empty title="Nothing has run yet" />
      ) : (
        <Table name="runs" heads={["Result", "Object", "Because", "Ended with", ">Took", ">When"]}>
          {runs.map(({ controller, key, result, cause, reason, message, seconds, startedAt }) => (
            <tr key={`${controller} ${key} ${startedAt} ${seconds}`}>
              <td>
                <Badge word={result} />
              </td>
              <td>
                <RowLink controller={controller} objectKey={key} />
              </td>
              <td class="dim">{cause}</td>
              <td>
                <Why reason={reason} message={message} />
              </td>
              <td class="number">{took(seconds)}</td>
              <td class="number dim">
                <Since time={startedAt} suffix=" ago" />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}

/** Objects, each with a remark. It is not shown if there are none. */
export function Notes({
  title,
  notes,
}: {
  title: string;
  notes: readonly (readonly [string, string])[];
}): VNode | null {
  if (notes.length === 0) return null;
  return (
    <Card title={title}>
      <ul class="list">
        {notes.map(([object, remark]) => (
          <li key={object}>
            <span>{object}</span>
            <span class="dim wraps">{remark}</span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
