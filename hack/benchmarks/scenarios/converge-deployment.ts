import { Deployment } from "../../../packages/api/src/kinds.ts";
import type { Scenario } from "../lib/bench.ts";
import { converging } from "../lib/converging.ts";

export default {
  description: "as converge, but each child is a Deployment",
  prepare: (bench) => converging(bench, { child: Deployment }),
} satisfies Scenario;
