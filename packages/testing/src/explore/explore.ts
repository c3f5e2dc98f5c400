// Fault exploration. In this folder a run is one play of the whole scenario, and a step is one of its writes.
// The operator's steps are always spelt `ctx.step`.
//
// 1. explorer.ts makes clean runs (run.ts), from which compare.ts learns what differs by chance, and
//    random-values.ts what holds of that.
// 2. faults.ts derives the faults' names from the writes of those runs. A name is enough to replay a fault.
// 3. Each fault gets a run: fault-injector.ts injects it through the proxy, or data-faults.ts into the stored objects.
//    Meanwhile invariants.ts checks the user's invariants, and each start of the operator has a fresh memory.
// 4. What the run wrote (written-objects.ts) is compared with the clean runs, or with the data before (losses.ts).
//
// A fault that did not happen is reported as missed, never as passed.
import { parseDuration } from "@keelson/api";
import type { Operator } from "@keelson/manager";
import { Explorer } from "./explorer.ts";
import { parseFault, shuffled } from "./faults.ts";
import type { Exploration, ExploreOptions, Scenario } from "./types.ts";

const progressEvery = 5000;

/**
 * Tests that an operator survives faults. It plays a scenario with no fault, and then again for each fault that could
 * happen in it. The faults are a crash before and after each write and step, a lost reply, a step that fails or times
 * out, a stale cache, a missed state, downtime, a restore, an orphaning delete, and a child that the cache misses. It
 * rejects with an `ExplorationError` at the first fault that breaks an invariant, loses data or changes the end state.
 * It also rejects if the operator never comes to rest.
 *
 * @example
 * ```ts
 * await explore(operator, async (t) => {
 *   await t.create(Site, { metadata: { name: "blog" }, spec: { image: "nginx:1.27" } });
 *   await t.settled();
 *   await t.delete(Site, "blog");
 * });
 * ```
 */
export async function explore<Config>(
  operator: Operator<Config>,
  scenario: Scenario,
  options: ExploreOptions = {},
): Promise<Exploration> {
  const { only, sample = Infinity, seed = Number(process.env.KEELSON_SEED || 0), invariants = {}, atEnd } = options;
  if (typeof scenario !== "function")
    throw new TypeError("explore needs a scenario: a function that takes the harness");
  if (!(sample >= 0)) throw new RangeError(`The sample must be a number of faults, not ${sample}`);
  if (!Number.isFinite(seed)) throw new RangeError("The seed, or KEELSON_SEED, must be a number");
  if (typeof only === "string") parseFault(only);
  const checks = [...Object.values(invariants), ...(atEnd === undefined ? [] : [atEnd])];
  if (typeof invariants !== "object" || checks.some((check) => typeof check !== "function"))
    throw new TypeError(
      '`invariants` are functions by name, as in { "no port is shared": (t) => … }, and `atEnd` is one',
    );
  if (options.compare === false && checks.length === 0)
    throw new TypeError(
      "With `compare: false` say what must hold in place of the end state: give `atEnd` or `invariants`",
    );
  const deadline = performance.now() + (options.budget === undefined ? Infinity : parseDuration(options.budget));

  const explorer = new Explorer(operator, scenario, options);
  try {
    return await tryFaults(explorer, operator.name, { ...options, sample, seed }, deadline);
  } finally {
    explorer.close();
  }
}

async function tryFaults(
  explorer: Explorer,
  operator: string,
  options: ExploreOptions & { readonly sample: number; readonly seed: number },
  deadline: number,
): Promise<Exploration> {
  const { only, sample, seed } = options;
  const faults = await explorer.discoverFaults();
  if (faults.length === 0)
    throw new Error("Neither the scenario nor the operator wrote anything, so there is nothing to explore");
  const wanted = typeof only === "string" ? [only] : faults.filter((fault) => only?.(fault) ?? true);
  const partial = sample < wanted.length || options.budget !== undefined;
  const chosen = partial ? shuffled(wanted, seed).slice(0, sample) : wanted;

  const passed: string[] = [];
  const missed: string[] = [];
  const summary = (): Exploration => ({
    passed: [...passed],
    missed: [...missed],
    untried: faults.filter((fault) => !passed.includes(fault) && !missed.includes(fault)),
  });
  const show = options.onProgress ?? printer(operator, chosen.length);
  show(summary());
  for (const fault of chosen) {
    if (performance.now() > deadline) break;
    ((await explorer.try(fault)) ? passed : missed).push(fault);
    show(summary());
  }
  if (typeof only === "string" && missed.length > 0) {
    throw new Error(`The fault "${only}" did not happen. This scenario has a place for:\n  ${faults.join("\n  ")}`);
  }
  if (!options.onProgress && passed.length + missed.length < chosen.length) {
    process.stderr.write(`${line(operator, chosen.length, summary())}; the budget is spent\n`);
  }
  return summary();
}

function printer(operator: string, chosen: number): (progress: Exploration) => void {
  let last = -Infinity;
  return (progress) => {
    const done = progress.passed.length + progress.missed.length === chosen;
    if (!done && performance.now() - last < progressEvery) return;
    last = performance.now();
    process.stderr.write(`${line(operator, chosen, progress)}\n`);
  };
}

function line(operator: string, chosen: number, { passed, missed, untried }: Exploration): string {
  const all = passed.length + missed.length + untried.length;
  const notes = [missed.length > 0 && `, ${missed.length} did not happen`, chosen < all && ` (chosen from ${all})`];
  return `explore ${operator}: ${passed.length} of ${chosen} faults passed${notes.filter(Boolean).join("")}`;
}
