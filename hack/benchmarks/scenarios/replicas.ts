import { setTimeout as sleep } from "node:timers/promises";
import { ConfigMap, Lease } from "../../../packages/api/src/kinds.ts";
import { crdOf, install } from "../../../packages/manifests/src/index.ts";
import type { Bench, Launcher, Scenario } from "../lib/bench.ts";
import type { Program, Report } from "../lib/program.ts";
import type { Metrics } from "../lib/results.ts";
import { secondsSince, until } from "../lib/waiting.ts";
import { Widgets } from "../lib/widgets.ts";
import { Widget } from "../programs/widget.ts";

const waiting = { waitMs: 150 };
/** About 8 ms of one core. */
const computing = { spins: 6_000_000 };
/** Between the changes by which a pause is measured. */
const changeEveryMs = 20;

export default {
  description: "one to four replicas on 2,000 objects (or --size): throughput, shares, handovers and Lease traffic",
  rounds: 1,
  async prepare(bench) {
    await install(await bench.client(), [crdOf(Widget)]);
    const [keelson, go] = await Promise.all([bench.keelson("programs/replicas.ts"), bench.go("replicas")]);
    const widgets = await Widgets.fresh(bench, bench.size ?? 2000);
    const counters = { task: 0, change: 0 };
    return {
      keelson: () => measure(new Fleet(bench, widgets, keelson, counters, true)),
      "controller-runtime": () => measure(new Fleet(bench, widgets, go, counters, false)),
    };
  },
} satisfies Scenario;

async function measure(fleet: Fleet): Promise<Metrics> {
  await fleet.reset();
  await fleet.scaleTo(1);
  const [waitOne, computeOne] = [await fleet.work(waiting), await fleet.work(computing)];
  await fleet.scaleTo(2);
  const computeTwo = await fleet.work(computing);
  await fleet.scaleTo(4);
  const [before, began] = [await fleet.leaseRequests(), performance.now()];
  const waitFour = await fleet.work(waiting);
  await sleep(Math.max(0, began + 10_000 - performance.now()));
  const leaseRequestsPerSecond = ((await fleet.leaseRequests()) - before) / secondsSince(began);

  await fleet.work({});
  const join = await fleet.pausesDuring(() => fleet.scaleTo(5));
  const ofFive = await fleet.work({});
  const stop = await fleet.pausesDuring(async () => fleet.remove(await fleet.leader(), "SIGTERM"));
  await fleet.work({});
  const victim = await fleet.leader();
  const isOwn = await fleet.keysOf(victim);
  const kill = await fleet.pausesDuring(() => fleet.remove(victim, "SIGKILL"));
  const longest = (pauses: readonly Pause[]): number => Math.max(...pauses.map(({ seconds }) => seconds));
  const others = kill.filter(({ index }) => !isOwn(index));
  return {
    waitingOnOnePerSecond: waitOne.perSecond,
    waitingOnFourPerSecond: waitFour.perSecond,
    waitingSpeedup: waitFour.perSecond / waitOne.perSecond,
    computingOnOnePerSecond: computeOne.perSecond,
    computingOnTwoPerSecond: computeTwo.perSecond,
    computingSpeedup: computeTwo.perSecond / computeOne.perSecond,
    largestShare: Math.max(...[computeTwo, waitFour, ofFive].map(({ largestShare }) => largestShare)),
    joinPauseSeconds: longest(join),
    stopPauseSeconds: longest(stop),
    killPauseSeconds: longest(kill),
    killKeysHeldUp: 1 - others.length / kill.length,
    ...(others.length > 0 && { killOthersPauseSeconds: longest(others) }),
    leaseRequestsPerSecond,
  };
}

/** From sending a change of one Widget until a replica has reconciled it. */
interface Pause {
  readonly index: number;
  readonly seconds: number;
}

/** The replicas of one system. */
class Fleet {
  readonly #bench: Bench;
  readonly #widgets: Widgets;
  readonly #launch: Launcher;
  readonly #counters: { task: number; change: number };
  /** Whether all replicas work, or only the leader. */
  readonly #shares: boolean;
  /** When each change was first reconciled. */
  readonly #seenAt = new Map<number, number>();
  #programs: Program[] = [];

  constructor(
    bench: Bench,
    widgets: Widgets,
    launch: Launcher,
    counters: { task: number; change: number },
    shares: boolean,
  ) {
    this.#bench = bench;
    this.#widgets = widgets;
    this.#launch = launch;
    this.#counters = counters;
    this.#shares = shares;
  }

  /** Clears what the killed replicas of the last round have left. */
  async reset(): Promise<void> {
    await (await this.#bench.client()).deleteAll(Lease, { namespace: "default" });
    await this.#ask({});
  }

  async scaleTo(count: number): Promise<void> {
    while (this.#programs.length < count) {
      const program = await this.#launch({ args: [this.#widgets.flag] });
      this.#programs.push(program);
      // It fails when the program has exited.
      this.#follow(program).catch(() => {});
    }
    await this.#settle();
  }

  async remove(program: Program, signal: NodeJS.Signals): Promise<void> {
    this.#programs = this.#programs.filter((each) => each !== program);
    await program.stop(signal);
    await this.#settle();
  }

  async leader(): Promise<Program> {
    return this.#programs[(await this.#states()).findIndex(({ leading }) => leading)]!;
  }

  /** Tells the Widgets that a replica reconciled for the last task. */
  async keysOf(program: Program): Promise<(index: number) => boolean> {
    const keys = this.#shares ? await program.ask("keys") : undefined;
    return (index) => !keys || index in keys;
  }

  /** Has every Widget reconciled once with this work, from rest. A share of 1 is an even one. */
  async work(work: object): Promise<{ perSecond: number; largestShare: number }> {
    await this.#complete(await this.#ask({}));
    const began = performance.now();
    const done = await this.#complete(await this.#ask(work));
    const { count } = this.#widgets;
    return { perSecond: count / secondsSince(began), largestShare: (Math.max(...done) * done.length) / count };
  }

  /** Changes one Widget after another until half a second after `event` has ended. */
  async pausesDuring(event: () => Promise<void>): Promise<Pause[]> {
    const sent: { change: number; index: number; at: number }[] = [];
    const writes: Promise<void>[] = [];
    const ended = sleep(200)
      .then(event)
      .then(() => sleep(500, true));
    do {
      const change = ++this.#counters.change;
      const index = change % this.#widgets.count;
      sent.push({ change, index, at: performance.now() });
      writes.push(this.#widgets.change(index, String(change)));
    } while (!(await Promise.race([ended, sleep(changeEveryMs)])));
    await Promise.all(writes);
    // A later change of the same Widget stands for those before it.
    const seenAt = (change: number): number | undefined =>
      change > this.#counters.change ? undefined : (this.#seenAt.get(change) ?? seenAt(change + this.#widgets.count));
    await until("every change to be reconciled", () => sent.every(({ change }) => seenAt(change)));
    return sent.map(({ change, index, at }) => ({ index, seconds: (seenAt(change)! - at) / 1000 }));
  }

  /** The API server's own count, in which its own Lease is one request in ten seconds. Watches aside. */
  async leaseRequests(): Promise<number> {
    const text = String(await this.#bench.plane.request("GET", "/metrics"));
    const series = text.matchAll(/^apiserver_request_total\{.*,resource="leases".*verb="(?!WATCH).*\} (\S+)$/gm);
    return series.reduce((sum, [, value]) => sum + Number(value), 0);
  }

  async #follow(program: Program): Promise<never> {
    for (;;) {
      const { change = 0 } = await program.report("saw");
      if (!this.#seenAt.has(change)) this.#seenAt.set(change, performance.now());
    }
  }

  async #ask(work: object): Promise<number> {
    const task = ++this.#counters.task;
    const metadata = { namespace: this.#widgets.namespace, name: "work" };
    const data = { work: JSON.stringify({ task, ...work }) };
    await (await this.#bench.client()).apply(ConfigMap, { metadata, data }, { fieldManager: "bench" });
    return task;
  }

  /** Gives how many Widgets each replica reconciled. */
  async #complete(task: number): Promise<number[]> {
    let done: number[] = [];
    await until("every Widget to be reconciled", async () => {
      done = (await this.#states()).map((state) => (state.task === task ? state.done! : 0));
      return done.reduce((sum, each) => sum + each) >= this.#widgets.count;
    });
    return done;
  }

  #settle(): Promise<void> {
    return until("the replicas to divide the work", async () => {
      const states = await this.#states();
      const even = states.every(({ buckets }) => buckets === 60 / states.length);
      return states.some(({ leading }) => leading) && (even || !this.#shares);
    });
  }

  #states(): Promise<Report[]> {
    return Promise.all(this.#programs.map((program) => program.ask("state")));
  }
}
