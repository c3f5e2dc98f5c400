// What an object reads flows in from the left, and what it owns or writes goes out to the right.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ObjectDetail } from "@keelson/builder";
import { Key, toneOf } from "./parts.tsx";
import type { Tone } from "./parts.tsx";

/** A node's height with its gap, in pixels, as style.css has them. */
const pitch = 60;
const foldedNodes = 6;

interface GraphNode {
  readonly kind: string;
  readonly name: string;
  readonly note?: string;
  readonly tone?: Tone;
}

export function Graph({ detail }: { detail: ObjectDetail }): VNode {
  const [unfolded, setUnfolded] = useState(false);
  const { kind, key, summary, childCount, children } = detail;
  const [reads, outputs] = [readsOf(detail), outputsOf(detail)];
  const [left, right] = unfolded ? [reads, outputs] : [reads.slice(0, foldedNodes), outputs.slice(0, foldedNodes)];
  const height = Math.max(left.length, right.length, 1) * pitch;
  const folded = reads.length + outputs.length - left.length - right.length;
  return (
    <>
      <div class="scroll">
        <div class="graph">
          <Column
            name="Reads"
            nodes={left}
            empty={detail.runs.length > 0 ? "Reads nothing else" : "No run in memory"}
          />
          <Edges nodes={left} height={height} side="in" />
          <Column name="The object" nodes={[{ kind: kind ?? "Key", name: key, tone: toneOf(summary?.state ?? "") }]} />
          <Edges nodes={right} height={height} side="out" />
          <Column name="Owns and writes" nodes={right} empty="Owns nothing" />
        </div>
      </div>
      {(folded > 0 || unfolded) && (
        <footer>
          <span class="dim">
            {childCount > children.length && `It owns ${childCount} objects, of which ${children.length} can be shown.`}
          </span>
          <button type="button" onClick={() => setUnfolded(!unfolded)}>
            {unfolded ? "Show fewer" : `Show ${folded} more`}
          </button>
        </footer>
      )}
    </>
  );
}

function Column({ name, nodes, empty }: { name: string; nodes: readonly GraphNode[]; empty?: string }): VNode {
  return (
    <ul aria-label={name}>
      {nodes.map((node) => (
        <li
          key={`${node.kind} ${node.name}`}
          class={`node ${node.tone ?? "quiet"} ${node.note === "absent" ? "absent" : ""}`}
        >
          <small>
            {node.kind} <em>{node.note}</em>
          </small>
          <Key text={node.name} />
        </li>
      ))}
      {nodes.length === 0 && <li class="nothing">{empty}</li>}
    </ul>
  );
}

function Edges({ nodes, height, side }: { nodes: readonly GraphNode[]; height: number; side: "in" | "out" }): VNode {
  const middle = height / 2;
  return (
    <svg viewBox={`0 0 100 ${height}`} height={height} preserveAspectRatio="none" aria-hidden="true">
      {nodes.map(({ note }, at) => {
        const y = middle + (at - (nodes.length - 1) / 2) * pitch;
        const [from, to] = side === "in" ? [y, middle] : [middle, y];
        return (
          <path
            key={at}
            class={note === "absent" ? "absent" : undefined}
            d={`M0 ${from}C55 ${from} 45 ${to} 100 ${to}`}
          />
        );
      })}
    </svg>
  );
}

/** What its latest run read: objects, as in `ConfigMap web/pages (absent)`, and lists, gates and the like. */
function readsOf({ runs, active }: ObjectDetail): GraphNode[] {
  const reads = new Set((runs.at(-1) ?? active)?.reads.filter((read) => !read.startsWith("again from the server")));
  return [...reads].map((read) => {
    const [, kind, name, absent] = /^([A-Z]\w*) (\S+)( \(absent\))?$/.exec(read) ?? [];
    if (kind && name) return absent ? { kind, name, note: "absent", tone: "wait" } : { kind, name, note: "read" };
    const [, list, size] = /^(.*) \((\d+)\)$/s.exec(read) ?? [];
    return list ? { kind: "List", name: list, note: `${size} found` } : { kind: "Also", name: read };
  });
}

/** Its children, and the other objects that its runs wrote to. */
function outputsOf({ kind: ownKind, key, children, runs }: ObjectDetail): GraphNode[] {
  const nodes = new Map<string, GraphNode>();
  for (const write of runs.flatMap(({ writes }) => writes)) {
    const [, verb, kind, name] = /^(.*) ([A-Z]\w*) (\S+)$/.exec(write) ?? [];
    if (!kind || !name || (kind === ownKind && name === key)) continue;
    nodes.set(`${kind} ${name}`, { kind, name, note: verb === "delete" ? "deleted" : "written" });
  }
  const owned = children.map(({ kind, key: name, ready }): GraphNode => {
    nodes.delete(`${kind} ${name}`);
    if (ready === undefined) return { kind, name, note: "owned" };
    return { kind, name, note: ready ? "owned, ready" : "owned, not ready", tone: ready ? "good" : "wait" };
  });
  return [...owned, ...nodes.values()];
}
