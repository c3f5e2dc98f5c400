import { setTimeout as sleep } from "node:timers/promises";
import { Lease } from "../../../packages/api/src/kinds.ts";
import type { Launcher, Scenario } from "../lib/bench.ts";
import type { Metrics } from "../lib/results.ts";
import { secondsSince } from "../lib/waiting.ts";
import { atRest, leads, widgetOperators, Widgets } from "../lib/widgets.ts";

/** What SHORT_LEASE sets in both programs. They renew every half second. */
const leaseSeconds = 5;
const key = { namespace: "default", name: "widgets" };

export default {
  description: "each system takes one Lease over from the other, once released and once expired",
  rounds: 1,
  async prepare(bench) {
    const client = await bench.client();
    const { keelson, "controller-runtime": go } = await widgetOperators(bench);
    const widgets = await Widgets.fresh(bench, 10);
    const options = { args: [widgets.flag, "--leader-elect"], env: { SHORT_LEASE: "1" } };

    const takeOver = async (first: Launcher, second: Launcher, signal: NodeJS.Signals): Promise<number> => {
      await client.delete(Lease, key);
      const leader = await first(options);
      await leads(leader);
      const standby = await second(options);
      await standby.ask("state");
      await sleep((leaseSeconds + 1.5) * 1000);
      if ((await standby.ask("state")).leading) throw new Error("the standby took a Lease that was being renewed.");

      const began = performance.now();
      void leader.stop(signal);
      await leads(standby);
      const seconds = secondsSince(began);
      await atRest(standby, widgets.count);
      const transitions = (await client.get(Lease, key))?.spec?.leaseTransitions;
      if (transitions !== 1) throw new Error(`the Lease shows ${transitions} transitions after one.`);
      await standby.stop();
      return seconds;
    };
    const measure = async (first: Launcher, second: Launcher): Promise<Metrics> => {
      const releasedSeconds = await takeOver(first, second, "SIGTERM");
      const expiredSeconds = await takeOver(first, second, "SIGKILL");
      if (releasedSeconds > leaseSeconds - 1) throw new Error("a released Lease was left to expire.");
      if (expiredSeconds < leaseSeconds - 1) throw new Error("a Lease was taken before it had expired.");
      return { releasedSeconds, expiredSeconds };
    };
    // Each is named for the system that takes over.
    return { keelson: () => measure(go, keelson), "controller-runtime": () => measure(keelson, go) };
  },
} satisfies Scenario;
