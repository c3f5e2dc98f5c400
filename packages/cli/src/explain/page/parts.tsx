// The pieces that the views share. Text from a cluster is only ever a child of an element, so it stays text.
import type { ComponentChildren, VNode } from "preact";
import type { ObjectRow, ObjectState } from "@keelson/manager";
import { objectPath } from "./live.tsx";
import type { Live } from "./live.tsx";
import { span } from "./units.tsx";

export type Tone = "good" | "wait" | "bad" | "stop" | "busy" | "quiet";

/** In the order in which they are shown. */
export const states: readonly ObjectState[] = [
  "failing",
  "stalled",
  "waiting",
  "pending",
  "deleting",
  "paused",
  "ready",
];

const wordsOfTone: Readonly<Record<Tone, readonly string[]>> = {
  good: ["ready", "done", "open", "watching", "leader", "active"],
  wait: ["waiting", "slow", "closed", "stopping", "missing", "retry"],
  bad: ["failing", "failed", "stuck", "backoff", "forbidden", "timeout", "unreachable"],
  stop: ["stalled"],
  busy: ["running", "pending", "listing"],
  quiet: [],
};

/** The colour of a state or a result. */
export function toneOf(word: string): Tone {
  return (Object.keys(wordsOfTone) as Tone[]).find((tone) => wordsOfTone[tone].includes(word)) ?? "quiet";
}

export function Badge({ word, tone = toneOf(word) }: { word: string; tone?: Tone }): VNode {
  return <span class={`badge ${tone}`}>{word}</span>;
}

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <span class="aside">{props.aside}</span>
      </header>
      {props.children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** What stands in for an answer that has not come. */
export function Absent({ live }: { live: Live<unknown> }): VNode {
  if (live.error) return <Empty title="No answer from the operator">{live.error}</Empty>;
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      {[0, 1, 2, 3, 4].map((row) => (
        <i key={row} />
      ))}
    </div>
  );
}

/** Says that an answer is no longer kept fresh. When the operator has gone altogether, style.css hides it. */
export function Outdated({ live: { error, at } }: { live: Live<unknown> }): VNode | null {
  if (!error || at === undefined) return null;
  return (
    <p class="callout wait outdated">
      <strong>Last updated at {new Date(at).toLocaleTimeString()}.</strong> {error}
    </p>
  );
}

/** Only running controllers have objects to show. */
export function NoObjects({ controllers }: { controllers: number }): VNode {
  return controllers > 0 ? (
    <Empty title="No objects yet">Create one of a kind that a controller serves, and it appears here.</Empty>
  ) : (
    <Empty title="No controller is running">
      <a href="/runtime">See what the runnables wait for</a>
    </Empty>
  );
}

/** A heading that begins with `>` is that of a column of numbers. */
export function Table(props: { name: string; heads: readonly string[]; children: ComponentChildren }): VNode {
  return (
    <div class="scroll">
      <table class={props.name}>
        <thead>
          <tr>
            {props.heads.map((head) => (
              <th key={head} scope="col" class={head.startsWith(">") ? "number" : undefined}>
                {head.replace(/^>/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </div>
  );
}

/** The time since an instant, which its tooltip gives in full. */
export function Since({ time, suffix = "" }: { time: number | string; suffix?: string }): VNode {
  const date = new Date(time);
  return (
    <time title={date.toLocaleString()}>
      {Number.isNaN(date.getTime()) ? "" : span(Date.now() - date.getTime()) + suffix}
    </time>
  );
}

/** `namespace/name`, with the namespace in the background. */
export function Key({ text }: { text: string }): VNode {
  const cut = text.indexOf("/") + 1;
  return (
    <span class="key" title={text}>
      <span class="dim">{text.slice(0, cut)}</span>
      {text.slice(cut)}
    </span>
  );
}

/** A link that makes its whole row lead to an object. */
export function RowLink({ controller, objectKey }: { controller: string; objectKey: string }): VNode {
  return (
    <a class="row-link" href={objectPath(controller, objectKey)}>
      <Key text={objectKey} />
    </a>
  );
}

export function Why({ reason, message }: { reason?: string; message?: string }): VNode {
  return (
    <span title={message}>
      {reason && <span class="reason">{reason}</span>} <span class="dim">{message}</span>
    </span>
  );
}

export function ObjectTable({ rows }: { rows: readonly ObjectRow[] }): VNode {
  // Several shards may serve one key.
  const seen = new Map<string, number>();
  const idOf = ({ controller, key }: ObjectRow): string => {
    const id = `${controller} ${key}`;
    seen.set(id, (seen.get(id) ?? 0) + 1);
    return `${seen.get(id)} ${id}`;
  };
  return (
    <Table name="objects" heads={["State", "Object", "Kind", "Why", ">Unready for"]}>
      {rows.map((row) => (
        <tr key={idOf(row)}>
          <td>
            <Badge word={row.state} />
          </td>
          <td>
            <RowLink controller={row.controller} objectKey={row.key} />
          </td>
          <td class="dim" title={`Controller ${row.controller}`}>
            {row.kind ?? row.controller}
          </td>
          <td>
            <Why reason={row.reason} message={row.message} />
          </td>
          <td class="number">{row.since !== undefined && <Since time={row.since} />}</td>
        </tr>
      ))}
    </Table>
  );
}

export function Stat({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    <div class="stat">
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

/** A bar that is filled to `share`, from 0 to 1. */
export function Meter({ share }: { share: number }): VNode {
  return (
    <span class="meter" aria-hidden="true">
      <i style={{ width: `${Math.min(1, share || 0) * 100}%` }} />
    </span>
  );
}
