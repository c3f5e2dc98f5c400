// What `keelson explain` prints, for tests of what it reports.
export { formatObject, formatOperator } from "../src/explain/format.ts";
