import { run } from "keelson";
import operator from "./operator.ts";

await run(operator);
