import { helpAt } from "@keelson/api";
import type { ActiveRunReport, ControllerReport, ObjectReport, RunReport } from "@keelson/builder";
import type { Inspection } from "@keelson/manager";
import { columns } from "../command.ts";

type Runnable = Inspection["runnables"][number];

/** An operator of an earlier release leaves these out. */
type Received<Report> = Omit<Report, "slow" | "orphans"> & Partial<Report>;

/** The reasons of keelson's own that need a person. */
const entries = new Map<string | undefined, { readonly help: string }>([
  ["NameTaken", helpAt("nametaken")],
  ["InvalidObject", helpAt("invalidobject")],
  ["SchemaMismatch", helpAt("schemamismatch")],
  ["SecretLost", helpAt("secretlost")],
  ["JobFailed", helpAt("jobfailed")],
  ["CreateUnconfirmed", helpAt("createunconfirmed")],
  ["IdChanged", helpAt("idchanged")],
]);

const orphansTitle = "Children that stay, though their owner is gone";

/** Text from a cluster must not steer the terminal, nor pass for a line of its own. */
function printable<T>(value: T): T {
  const clean = (_key: string, each: unknown): unknown =>
    typeof each === "string" ? each.replace(/\p{Cc}+/gu, " ") : each;
  return JSON.parse(JSON.stringify(value), clean) as T;
}

function reportOf<T extends { type: string }>({ report }: Runnable, type: T["type"]): T | undefined {
  return (report as T | null | undefined)?.type === type ? (report as T) : undefined;
}

function section(title: string, rows: readonly string[][]): string[] {
  return rows.length > 0 ? [`${title}\n${columns(rows)}`] : [];
}

function waitsOf({ waitingFor }: Runnable): string[] {
  return waitingFor.map(({ gate, reason }) => `waits for ${gate}${reason && ` (${reason})`}`);
}

function endingOf({ result, reason, message }: RunReport): string {
  return [result, reason, message].filter(Boolean).join(": ");
}

/** An operator's runnables, gates, watches, queues and fights. */
export function formatOperator(answer: Inspection): string {
  const { operator, state, leading, buckets, runnables, gates, watches } = printable(answer);
  const holds = buckets && `holds ${buckets.held} of ${buckets.of} buckets`;
  const controllers = runnables.flatMap((runnable) => {
    const report = reportOf<Received<ControllerReport>>(runnable, "controller");
    return report ? [{ name: runnable.name, ...report }] : [];
  });
  const describe = (runnable: Runnable): string[] => {
    const { name, state, error, report } = runnable;
    const own = report !== undefined && !reportOf(runnable, "controller") && JSON.stringify(report);
    return [name, state, [...waitsOf(runnable), error && `last failed: ${error}`, own].filter(Boolean).join("; ")];
  };
  return [
    `${operator} is ${state}, and ${[leading && "leads", holds].filter(Boolean).join(" and ") || "stands by"}`,
    ...section("Runnables", runnables.map(describe)),
    ...section(
      "Gates",
      gates.map(({ name, open, reason }) => [name, open ? "open" : "closed", open ? "" : reason]),
    ),
    ...section(
      "Watches",
      watches.map(({ name, state, objects, error }) => [name, state, `${objects} cached`, error ?? ""]),
    ),
    ...section(
      "Queues",
      controllers.map(({ name, running, workers, queued, delayed }) => [
        name,
        `${Math.min(running, workers)} of ${workers} workers busy${running > workers ? `, and ${running - workers} more runs` : ""}`,
        `${queued} queued`,
        `${delayed} on a timer`,
      ]),
    ),
    ...section(
      "Slow runs",
      controllers.flatMap(({ name, slow = [] }) =>
        slow.map((run) => [name, run.key, `${run.state}, ${Math.floor(run.seconds)} s`, `waits in ${run.waitsIn}`]),
      ),
    ),
    ...section(
      "Rewritten again and again",
      controllers.flatMap(({ name, fights }) => fights.map(({ object, fields }) => [name, object, fields.join(", ")])),
    ),
    ...section(
      orphansTitle,
      controllers.flatMap(({ name, orphans = [] }) =>
        orphans.map(({ object, owner }) => [name, object, `was made for ${owner}`]),
      ),
    ),
    ...section(
      "Latest runs",
      controllers.flatMap(({ name, runs }) =>
        runs.slice(-5).map((run) => [run.startedAt, name, run.key, endingOf(run)]),
      ),
    ),
  ].join("\n\n");
}

/** What each runnable knows of one object, or `undefined` if none knows it. */
export function formatObject(answer: Inspection): string | undefined {
  const known = printable(answer).runnables.filter(({ report }) => report !== undefined && report !== null);
  const parts = known.map((runnable) => {
    const report = reportOf<Received<ObjectReport>>(runnable, "object");
    if (!report) return `${runnable.name}\n  ${JSON.stringify(runnable.report)}`;
    const { key, next, failures, active, runs, orphans = [] } = report;
    const now = { running: "is running now", queued: "is queued to run" }[next];
    const outlook = now ?? `runs again ${next === "on a change" ? next : `at ${next}, or on a change`}`;
    return [
      `Controller ${runnable.name}: ${key} ${outlook}${failures > 0 ? ` (failures in a row: ${failures})` : ""}`,
      ...section(
        orphansTitle,
        orphans.map(({ object }) => [object]),
      ),
      ...(active ? [formatActive(active)] : []),
      ...(runs.length > 0 || active ? runs.toReversed().map(formatRun) : ["No run of it is in memory."]),
    ].join("\n\n");
  });
  return parts.length > 0 ? parts.join("\n\n") : undefined;
}

function rowsOf({ cause, reads, writes, changed, steps = [] }: RunReport | ActiveRunReport): string[][] {
  const list = (label: string, items: readonly string[]): string[][] =>
    items.map((item, at) => [at === 0 ? label : "", item]);
  const orNothing = (items: readonly string[]): readonly string[] => (items.length > 0 ? items : ["nothing"]);
  const written = writes.flatMap((write, at) => {
    // Of an object that was created there is a remark, and no field.
    const fields = changed?.[at]?.filter((path) => !path.startsWith("(")) ?? [];
    return fields.length > 0 ? [write, `  ${fields.join(", ")}`] : [write];
  });
  const stepped = steps.map(({ name, result, seconds }) => `${name}: ${result}, ${Math.round(seconds * 1000)} ms`);
  return [
    ["because", cause],
    ...list("read", orNothing(reads)),
    ...list("steps", stepped),
    ...list("wrote", orNothing(written)),
  ];
}

function formatRun(run: RunReport): string {
  const entry = entries.get(run.reason);
  const rows = [...rowsOf(run), ["ended", endingOf(run)], ...(entry ? [["help", entry.help]] : [])];
  return `Ran at ${run.startedAt}, for ${Math.round(run.seconds * 1000)} ms\n${columns(rows)}`;
}

function formatActive(run: ActiveRunReport): string {
  const verdict = { running: "", slow: ", which is slow", stuck: ", which is past its timeout" }[run.state];
  const rows = [...rowsOf(run), ["waits in", run.waitsIn]];
  return `Running since ${run.startedAt}, for ${Math.floor(run.seconds)} s${verdict}\n${columns(rows)}`;
}

/** The runnables that are not running, which may be why an object is unknown. */
export function formatWaits(answer: Inspection): string[] {
  const { runnables, unserved } = printable(answer);
  const waits = runnables.flatMap((runnable) => waitsOf(runnable).map((wait) => `${runnable.name} ${wait}`));
  return unserved ? [unserved, ...waits] : waits;
}
