// What `hack/test --pod` runs, from the repository's root. It never uses a cluster that the command line does not name.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { parseArgs } from "node:util";
import { startGuest } from "./guest/guest.ts";

const text = { type: "string" } as const;
const { values } = parseArgs({ options: { pod: { type: "boolean" }, context: text, registry: text, base: text } });
const guest = values.context ? undefined : await startGuest();
const { context, registry = "", base = "node:24-slim" } = guest?.flags ?? values;
const vitest = spawn("vitest", ["run", "--config=e2e/pod/vitest.config.ts", "--reporter=verbose"], {
  stdio: "inherit",
  env: {
    ...process.env,
    ...(guest && { KUBECONFIG: guest.kubeconfig }),
    KEELSON_POD_CONTEXT: context,
    KEELSON_POD_REGISTRY: registry,
    KEELSON_POD_BASE: base,
  },
});
const [code] = (await once(vitest, "exit")) as [number | null];
if (code !== 0 && guest) console.error(await guest.log());
await guest?.stop();
process.exitCode = code ?? 1;
