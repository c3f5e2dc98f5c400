// What `hack/test --pod` runs, from the repository's root. It never uses a cluster that the command line does not name.
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";

const { values } = parseArgs({
  options: { pod: { type: "boolean" }, context: { type: "string" }, registry: { type: "string" } },
});
const { status } = spawnSync("vitest", ["run", "--config=e2e/pod/vitest.config.ts", "--reporter=verbose"], {
  stdio: "inherit",
  env: { ...process.env, KEELSON_POD_CONTEXT: values.context ?? "", KEELSON_POD_REGISTRY: values.registry ?? "" },
});
process.exitCode = status ?? 1;
