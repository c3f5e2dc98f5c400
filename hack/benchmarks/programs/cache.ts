import { Pod } from "../../../packages/keelson/src/kinds.ts";
import { cacheAll } from "./cache-all.ts";

await cacheAll(Pod);
