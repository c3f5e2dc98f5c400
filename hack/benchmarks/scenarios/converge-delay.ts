import type { Scenario } from "../lib/bench.ts";
import { converging } from "../lib/converging.ts";
import { delayedUrl } from "../lib/delay.ts";

export default {
  description: "as converge, but a round trip to the API server takes 50 ms more",
  prepare: async (bench) => converging(bench, { url: await delayedUrl(bench.plane.url, 25) }),
} satisfies Scenario;
