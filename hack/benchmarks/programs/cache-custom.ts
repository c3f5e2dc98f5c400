import { cacheAll } from "./cache-all.ts";
import { Workload } from "./workload.ts";

await cacheAll(Workload);
