import { createInterface } from "node:readline";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

type Figures = Record<string, number>;

/** Tells the runner something. */
export function report(name: string, figures: Figures = {}): void {
  console.log(JSON.stringify({ report: name, ...figures }));
}

/** Answers the runner's requests, `heap` among them, and exits when the runner does. */
export function serveReports(more: Record<string, () => Figures | Promise<Figures>> = {}): void {
  const answers: typeof more = { heap, ...more };
  createInterface(process.stdin)
    .on("line", (name) => void Promise.resolve(answers[name]!()).then((figures) => report(name, figures)))
    .on("close", () => process.exit());
}

function heap(): Figures {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc") as () => void;
  collect();
  collect();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return { heapBytes: heapUsed + arrayBuffers };
}
