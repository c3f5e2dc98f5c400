import type { VNode } from "preact";
import type { ObjectPage } from "@keelson/manager";
import type { ReplicasAnswer } from "../web/api.ts";
import { navigate, pathTo, queuesOf, useLive } from "./live.tsx";
import { Absent, Empty, NoObjects, ObjectTable, Outdated, states, toneOf } from "./parts.tsx";
import { count } from "./units.tsx";

/** Every object, a page at a time. The operator searches and sorts, so the browser never holds more than a page. */
export function Objects({ answer, query }: { answer: ReplicasAnswer; query: URLSearchParams }): VNode {
  const filter = { search: query.get("search"), state: query.get("state"), controller: query.get("controller") };
  const after = query.get("after");
  const live = useLive<ObjectPage>(pathTo("/api/objects", { ...filter, after }));
  const pathWith = (change: Record<string, string | null>): string => pathTo("/objects", { ...filter, ...change });
  const counts = live.data?.counts ?? {};
  const total = states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  const controllers = new Set([
    ...queuesOf(answer).map(({ name }) => name),
    ...(filter.controller ? [filter.controller] : []),
  ]);
  return (
    <>
      <h1>Objects</h1>
      <Outdated live={live} />
      <div class="toolbar">
        <label class="search">
          <input
            id="search"
            type="search"
            aria-label="Search objects"
            placeholder="Search by name, namespace, kind, reason or message"
            autocomplete="off"
            spellcheck={false}
            maxLength={500}
            value={filter.search ?? ""}
            onInput={({ currentTarget }) => navigate(pathWith({ search: currentTarget.value }), true)}
          />
          <kbd>/</kbd>
        </label>
        {controllers.size > 1 && (
          <select
            aria-label="Controller"
            value={filter.controller ?? ""}
            onChange={({ currentTarget }) => navigate(pathWith({ controller: currentTarget.value }))}
          >
            <option value="">All controllers</option>
            {[...controllers].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        )}
      </div>
      <nav class="chips" aria-label="States">
        <a href={pathWith({ state: null })} aria-current={!filter.state}>
          all <b>{count(total)}</b>
        </a>
        {states
          .filter((state) => counts[state] || state === filter.state)
          .map((state) => (
            <a key={state} class={toneOf(state)} href={pathWith({ state })} aria-current={state === filter.state}>
              {state} <b>{count(counts[state] ?? 0)}</b>
            </a>
          ))}
      </nav>
      <section class="card">
        {!live.data ? (
          <Absent live={live} />
        ) : live.data.rows.length > 0 ? (
          <>
            <ObjectTable rows={live.data.rows} />
            <Pager
              page={live.data}
              matching={filter.state ? (counts[filter.state as "ready"] ?? 0) : total}
              pathWith={pathWith}
            />
          </>
        ) : query.size > 0 ? (
          <Empty title="No object matches">
            <a href="/objects">Show all objects</a>
          </Empty>
        ) : (
          <NoObjects controllers={controllers.size} />
        )}
      </section>
    </>
  );
}

function Pager(props: {
  page: ObjectPage;
  matching: number;
  pathWith: (change: Record<string, string>) => string;
}): VNode {
  const { rows, remaining } = props.page;
  const before = Math.max(0, props.matching - remaining);
  return (
    <footer>
      <span class="dim">{`${count(before + 1)}–${count(before + rows.length)} of ${count(before + remaining)}, the longest unready first`}</span>
      {before > 0 && <a href={props.pathWith({})}>← First page</a>}
      {remaining > rows.length && <a href={props.pathWith({ after: rows.at(-1)!.order })}>Next page →</a>}
    </footer>
  );
}
