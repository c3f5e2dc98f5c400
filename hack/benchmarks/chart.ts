// Draws the chart of docs/performance.md.
//
// usage: hack/bench --json | hack/run node hack/benchmarks/chart.ts > docs/performance.svg
import { json } from "node:stream/consumers";
import type { Row } from "./lib/results.ts";

/** Scenario, metric and caption. Less is better in each. */
const charted = [
  ["webhook", "cpuSeconds", "CPU"],
  ["webhook", "p99Seconds", "p99"],
  ["converge", "seconds", "time"],
  ["converge", "writesPerObject", "writes"],
  ["converge", "cpuSeconds", "CPU"],
  ["converge", "peakRssBytes", "peak RSS"],
  ["cache", "heapBytes", "live heap"],
  ["cache", "peakRssBytes", "peak RSS"],
  ["cache", "cpuSeconds", "CPU"],
  ["cache", "seconds", "time to sync"],
  ["latency", "p99Seconds", "p99 at rest"],
  ["latency", "backlogP99Seconds", "p99 behind a backlog"],
  ["failover", "seconds", "time"],
  ["idle", "rssBytes", "RSS"],
] as const;

const [width, top, rowHeight, middle, perDoubling, doublings] = [760, 64, 24, 470, 56, 4];
const xOf = (ratio: number): number =>
  Math.round(middle + perDoubling * Math.max(-doublings, Math.min(doublings, Math.log2(ratio))));
const text = (x: number, y: number, anchor: string, words: string): string =>
  `<text x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`;

const rows = (await json(process.stdin)) as Row[];
const bars = charted.flatMap(([scenario, metric, caption]) => {
  const row = rows.find((each) => each.scenario === scenario && each.metric === metric && each.system === "keelson");
  if (!row?.ratio) return [];
  const { ratio, value, min, max } = row;
  return [{ label: `${scenario}: ${caption}`, ratio, low: (ratio * min) / value, high: (ratio * max) / value }];
});
if (bars.length === 0) throw new Error("The input has no row of keelson's with a ratio to controller-runtime.");

const bottom = top + bars.length * rowHeight;
const grid = Array.from({ length: 2 * doublings + 1 }, (_, at) => {
  const power = at - doublings;
  const x = xOf(2 ** power);
  const line = `<path d="M${x} ${top - 4}V${bottom}" stroke="${power === 0 ? "#333" : "#ddd"}"/>`;
  return line + text(x, top - 10, "middle", power < 0 ? `1/${2 ** -power}` : `${2 ** power}×`);
});
const drawn = bars.map(({ label, ratio, low, high }, at) => {
  const y = top + (at + 0.5) * rowHeight;
  return [
    text(16, y + 4, "start", label),
    `<path d="M${middle} ${y}H${xOf(ratio)}" stroke="${ratio <= 1 ? "#2b7bba" : "#d9822b"}" stroke-width="14"/>`,
    `<path d="M${xOf(low)} ${y}H${xOf(high)}" stroke="#111" stroke-width="2"/>`,
    text(width - 12, y + 4, "end", `${ratio.toFixed(2)}×`),
  ].join("");
});
const title = "keelson over controller-runtime: left is better. Bars are medians, and black lines span the rounds.";
console.log(
  [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${bottom + 12}" font-family="sans-serif" font-size="13">`,
    `<title>${title}</title><rect width="100%" height="100%" fill="#fff"/>`,
    text(16, 24, "start", title),
    ...grid,
    ...drawn,
    "</svg>",
  ].join("\n"),
);
