import { once } from "node:events";
import { join } from "node:path";
import { keelsonCommand } from "../support/cli.ts";
import { setStage } from "./stage.ts";
import { tour } from "./tour.ts";

const args = process.argv.slice(2);
if (args.some((arg) => arg !== "--keep")) {
  console.error("usage: hack/demo [--keep]    --keep leaves it running until Ctrl-C, and prints the KUBECONFIG");
  process.exit(args.includes("--help") ? 0 : 2);
}

const directory = join(import.meta.dirname, "../../examples/site");
const stage = await setStage({ directory, keelson: keelsonCommand });
const interrupted = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
const say = (topic: string, seen: string): void => console.log(`${topic.padEnd(10)} ${seen}`);

async function show(): Promise<void> {
  say("cluster", `a real API server at ${stage.plane.url}`);
  for await (const [topic, seen] of tour(stage, directory)) say(topic, seen);
  if (!args.includes("--keep")) return;
  console.log(`\nIt runs until Ctrl-C. In another terminal:\n  export KUBECONFIG=${stage.plane.kubeconfig}`);
  console.log("  hack/run kubectl get sites,deployments");
  await interrupted;
}

try {
  await Promise.race([show(), interrupted]);
} catch (error) {
  console.error(error, `\nThe operator logged:\n${stage.logs()}`);
  process.exitCode = 1;
}
await stage.close();
// An interrupted tour may still be waiting for something.
process.exit();
