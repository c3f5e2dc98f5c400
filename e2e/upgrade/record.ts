// Runs the release, and keeps what it stored as the upgrade test's fixture. usage: hack/run node e2e/upgrade/record.ts
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setStage } from "../demo/stage.ts";
import { runRelease } from "./deploy.ts";
import { fixturePath } from "./fixture.ts";
import { checkOutRelease } from "./release.ts";

const release = await checkOutRelease();
const stage = await setStage(release);
try {
  // The fixture must not expire. Its keys are good only for 127.0.0.1 and a cluster that no longer exists.
  const source = join(release.directory, "src/operator.ts");
  const lasting = 'certificates({ caLifetime: "876000h", lifetime: "438000h" })';
  await writeFile(source, (await readFile(source, "utf8")).replace("certificates()", lasting));

  const running = await runRelease(stage, release);
  await running.replica.stop("SIGTERM");
  // Each version of Kubernetes makes its own of these.
  const objects = (await running.read()).filter(({ kind }) => kind !== "ReplicaSet" && kind !== "Pod");
  await writeFile(fixturePath, `[\n${objects.map((each) => JSON.stringify(each)).join(",\n")}\n]\n`);
  console.log(`Wrote ${objects.length} objects to ${fixturePath}`);
} finally {
  await stage.close();
  await release[Symbol.asyncDispose]();
}
