import type { Scenario } from "../lib/bench.ts";
import { converging } from "../lib/converging.ts";

export default {
  description: "from the start of a process until 2,000 objects (or --size) each have a ConfigMap and a status",
  prepare: (bench) => converging(bench),
} satisfies Scenario;
