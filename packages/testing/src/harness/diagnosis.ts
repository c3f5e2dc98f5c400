import type { KubeObject } from "@keelson/api";
import type { ControllerReport, RunReport } from "@keelson/builder";
import type { Inspection } from "@keelson/manager";
import { toYaml } from "@keelson/manifests";
import type { Manifest } from "@keelson/manifests";
import type { LogEntry } from "./types.ts";

const shown = { objects: 5, objectLines: 80, runs: 10, logs: 20, lineLength: 400 };

/** The reports of a manager's controllers, by name. */
export function controllersOf({ runnables }: Inspection): [string, ControllerReport][] {
  return runnables.flatMap(({ name, report }) => {
    const isController = (report as Partial<ControllerReport> | undefined)?.type === "controller";
    return isController ? [[name, report as ControllerReport] as [string, ControllerReport]] : [];
  });
}

/** A heading and its indented lines, or nothing if there are none. */
export function section(heading: string, lines: readonly string[]): string {
  const indented = lines.map(
    (line) => `  ${line.length > shown.lineLength ? `${line.slice(0, shown.lineLength)}…` : line}`,
  );
  return lines.length === 0 ? "" : `\n\n${heading}:\n${indented.join("\n")}`;
}

/** Objects as YAML, without their managed fields or a Secret's values. */
export function describeObjects(objects: readonly KubeObject[]): string {
  const lines = objects.slice(0, shown.objects).flatMap((object) => {
    const { managedFields: _fields, annotations, ...metadata } = object.metadata;
    const secret = object.kind === "Secret";
    const plain = {
      ...object,
      metadata: secret ? metadata : { ...metadata, annotations },
      ...(secret && { data: "(hidden)" }),
    };
    const text = toYaml([JSON.parse(JSON.stringify(plain)) as Manifest])
      .replace(/^---\n/, "")
      .trimEnd()
      .split("\n");
    return ["---", ...text.slice(0, shown.objectLines), ...(text.length > shown.objectLines ? ["…"] : [])];
  });
  const more = objects.length - shown.objects;
  return section("Last read", more > 0 ? [...lines, `… and ${more} more`] : lines);
}

/** What some replicas are waiting for, and their latest runs and log lines. */
export function describeOperator(inspections: readonly Inspection[], logs: readonly LogEntry[]): string {
  const problems = inspections.flatMap(({ state, runnables, watches }) => {
    if (state !== "running") return [`the operator is ${state}`];
    return [
      ...runnables
        .filter((each) => each.state === "waiting" || each.state === "backoff")
        .map(({ name, waitingFor, error }) => `${name} is not running: ${error ?? JSON.stringify(waitingFor)}`),
      ...watches.flatMap(({ resource, error }) => (error ? `the watch of ${resource} fails: ${error}` : [])),
    ];
  });
  const runs = inspections
    .flatMap(controllersOf)
    .flatMap(([name, report]) => report.runs.map((run) => ({ name, run })))
    .toSorted((a, b) => a.run.startedAt.localeCompare(b.run.startedAt));
  return (
    section("Not running", problems) +
    section(
      "Recent runs",
      runs.slice(-shown.runs).map(({ name, run }) => describeRun(name, run)),
    ) +
    section("Recent logs", logs.slice(-shown.logs).map(describeLog))
  );
}

function describeRun(
  controller: string,
  { startedAt, key, cause, result, reason, message, writes }: RunReport,
): string {
  const outcome = [result, reason, message].filter(Boolean).join(": ");
  const wrote = writes.length > 0 ? `; wrote ${writes.join(", ")}` : "";
  return `${startedAt.slice(11, 23)} ${controller} ${key} (${cause}) ${outcome}${wrote}`;
}

function describeLog({ time, level, msg = "", err, ...fields }: LogEntry): string {
  const error = (err as { message?: string } | undefined)?.message;
  const rest = Object.keys(fields).length > 0 ? ` ${JSON.stringify(fields)}` : "";
  return `${time.slice(11, 23)} ${level} ${msg}${error ? `: ${error}` : ""}${rest}`;
}
