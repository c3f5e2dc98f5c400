// An object's runs. Each unfolds into its steps and writes, laid out along the time that the run took.
import type { VNode } from "preact";
import type { ActiveRunReport, ObjectDetail, RunReport } from "@keelson/builder";
import { Badge, Empty, Since, toneOf, Why } from "./parts.tsx";
import { took } from "./units.tsx";

const unfoldedRuns = 2;

type Run = Partial<RunReport & ActiveRunReport> & Omit<RunReport, "result">;

interface Moment {
  readonly type: "step" | "write";
  readonly text: string;
  readonly at: number;
  readonly seconds?: number;
  readonly result?: string;
  readonly fields?: readonly string[];
}

export function Timeline({ detail: { runs, active } }: { detail: ObjectDetail }): VNode {
  // A run that has overrun is in the history while it still goes on.
  const all: Run[] = [...(active ? [active] : []), ...runs.toReversed()];
  if (all.length === 0) {
    return (
      <Empty title="No run of it is in memory">
        The operator keeps the latest runs of 1,000 objects. The next one appears here.
      </Empty>
    );
  }
  return (
    <ol class="timeline">
      {all.map((run, at) => (
        <RunItem key={`${run.startedAt} ${run.result && run.seconds}`} run={run} open={at < unfoldedRuns} />
      ))}
    </ol>
  );
}

function RunItem({ run, open }: { run: Run; open: boolean }): VNode {
  const word = run.result ?? run.state ?? "";
  const moments = momentsOf(run);
  return (
    <li class={toneOf(word)}>
      <details open={open}>
        <summary class="row-link">
          <Badge word={word} />
          <span class="cause">
            <span class="dim">because </span>
            {run.cause === "requeueAfter"
              ? "its timer fired"
              : /^(?:a |start-up|resync)/.test(run.cause)
                ? `of ${run.cause}`
                : run.cause}
          </span>
          <span class="number">{took(run.seconds)}</span>
          <span class="number dim">
            <Since time={run.startedAt} suffix=" ago" />
          </span>
        </summary>
        <div class="run">
          {run.reads.length > 0 && (
            <p>
              <span class="label">read</span>
              <span class="dim wraps">{[...new Set(run.reads)].join(", ")}</span>
            </p>
          )}
          {moments.map((moment, at) => (
            <MomentRow key={at} moment={moment} total={run.seconds} />
          ))}
          {run.writes.length === 0 && run.result && (
            <p>
              <span class="label">wrote</span>
              <span class="dim">nothing</span>
            </p>
          )}
          {(run.waitsIn ?? run.message) && (
            <p>
              <span class="label">{run.waitsIn ? "waits in" : "ended"}</span>
              <span class="wraps">{run.waitsIn ?? <Why reason={run.reason} message={run.message} />}</span>
            </p>
          )}
        </div>
      </details>
    </li>
  );
}

function MomentRow({ moment, total }: { moment: Moment; total: number }): VNode {
  const { type, text, at, seconds, result, fields } = moment;
  const percent = (time: number): string => `${total > 0 ? Math.min(100, (100 * time) / total) : 0}%`;
  return (
    <p class="moment">
      <span class="label">{type === "step" ? "step" : "wrote"}</span>
      <span class="wraps">
        {text} {result && result !== "done" && <Badge word={result} />}
        {type === "write" && !fields && !text.startsWith("delete ") && <span class="dim">(fields not recorded)</span>}
        {fields && fields.length > 0 && (
          <span class="fields">
            {fields.map((path) => (
              <code key={path}>{path}</code>
            ))}
          </span>
        )}
      </span>
      <span class="track" aria-hidden="true">
        <i
          class={`${type} ${result ? toneOf(result) : ""}`}
          style={{ left: percent(at), width: seconds === undefined ? undefined : percent(seconds) }}
        />
      </span>
      <span class="number dim">{seconds === undefined ? `at ${took(at)}` : took(seconds)}</span>
    </p>
  );
}

function momentsOf({ steps = [], writes, writtenAt, changed }: Run): Moment[] {
  const moments: Moment[] = [
    ...steps.map(({ name, at, seconds, result }) => ({ type: "step" as const, text: name, at, seconds, result })),
    ...writes.map((text, at) => ({ type: "write" as const, text, at: writtenAt?.[at] ?? 0, fields: changed?.[at] })),
  ];
  return moments.sort((a, b) => a.at - b.at);
}
