// Every module in scenarios/ is a scenario, named after its file.
import { readdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { startControlPlane } from "../../packages/controlplane/src/index.ts";
import { announce } from "../lib/progress.ts";
import { Bench, type Scenario } from "./lib/bench.ts";
import { formatTable, summarize, type Row, type Sample } from "./lib/results.ts";
import { describeToolchain, officialNode, preferCurrentEtcd } from "./lib/toolchain.ts";

const known = readdirSync(new URL("scenarios", import.meta.url))
  .map((file) => file.replace(/\.ts$/, ""))
  .sort();
const usage = `usage: hack/bench [SCENARIO…] [--json] [--rounds N] [--size N] [--system NAME]… [--official-node]

  SCENARIO         ${known.join(", ")} (default: all)
  --json           print one array of {scenario, metric, system, value, min, max, ratio}
  --rounds         how often each system runs (default: 3); the value is the median
  --size           how many objects, in place of the scenario's own number
  --system         run only this system
  --official-node  fetch the build of Node that an operator's image has from nodejs.org, and measure on that`;

/** How to run each scenario. */
interface Settings {
  readonly node: string;
  readonly rounds: number | undefined;
  readonly size: number | undefined;
  readonly only: readonly string[] | undefined;
}

try {
  await main();
} catch (error) {
  console.error(`hack/bench: ${(error as Error).message}`);
  process.exit(1);
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      json: { type: "boolean" },
      help: { type: "boolean", short: "h" },
      rounds: { type: "string" },
      size: { type: "string" },
      system: { type: "string", multiple: true },
      "official-node": { type: "boolean" },
    },
  });
  if (values.help) return console.log(usage);
  const stray = positionals.find((name) => !known.includes(name));
  if (stray !== undefined) throw new Error(`there is no scenario ${JSON.stringify(stray)}.\n${usage}`);
  const [rounds, size] = [count("--rounds", values.rounds), count("--size", values.size)];
  if (process.platform !== "linux") throw new Error("CPU and memory are read from /proc, so this needs Linux.");

  const node = values["official-node"] ? await officialNode() : process.execPath;
  await preferCurrentEtcd();
  console[values.json ? "error" : "log"](`${await describeToolchain(node)}\n`);

  const rows: Row[] = [];
  for (const name of positionals.length > 0 ? new Set(positionals) : known) {
    const results = summarize(name, await run(name, { node, rounds, size, only: values.system }));
    rows.push(...results);
    if (!values.json) console.log(`${formatTable(results)}\n`);
  }
  if (values.json) console.log(JSON.stringify(rows, undefined, 2));
}

async function run(name: string, { node, rounds, size, only }: Settings): Promise<Sample[]> {
  const scenario = ((await import(`./scenarios/${name}.ts`)) as { default: Scenario }).default;
  console.error(`${name}: ${scenario.description}`);
  const plane = await startControlPlane({ controllerManager: false, ...scenario.controlPlane, onProgress: announce });
  const bench = new Bench(plane, size, node);
  try {
    const all = Object.entries(await scenario.prepare(bench));
    const systems = all.filter(([system]) => only?.includes(system) ?? true);
    if (systems.length === 0) throw new Error(`${name} has only ${all.map(([system]) => system).join(", ")}.`);
    const samples: Sample[] = [];
    for (let round = 1; round <= (rounds ?? scenario.rounds ?? 3); round++) {
      for (const [system, measure] of systems) {
        console.error(`${name}: round ${round}, ${system}`);
        samples.push({ system, metrics: await measure() });
        await bench.stopPrograms();
      }
    }
    return samples;
  } finally {
    await bench.close();
    await plane.stop();
  }
}

function count(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[1-9]\d{0,6}$/.test(text)) return Number(text);
  throw new Error(`${flag} takes a whole number from 1 to 9999999, not ${JSON.stringify(text)}.`);
}
