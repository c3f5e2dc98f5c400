// One operator definition hands over to another, in the order that `keelson deploy` keeps: the CRDs as far as the running
// replicas can follow, then the replicas one by one with a spare beside them, then the rest.
import { messageOf } from "@keelson/manager";
import type { Description } from "@keelson/manager";
import type { Installation } from "../install/installation.ts";
import type { LocalReplica } from "./replica.ts";
import type { UpgradeOptions } from "./types.ts";

/** What an upgrade needs of its harness. */
export interface UpgradeParts {
  readonly installation: Installation;
  readonly running: readonly LocalReplica[];
  /** The definition that takes over. */
  readonly next: Description;
  /** Has every later start use it. */
  switchOver(): void;
  newReplica(): LocalReplica;
  settled(): Promise<void>;
}

/** See `Harness.upgrade`. */
export async function upgrade(parts: UpgradeParts, { traffic, timeout }: UpgradeOptions): Promise<void> {
  const { installation, running, next } = parts;
  const [first] = running;
  if (!first) throw new Error("No replica is running, so there is nothing to upgrade. Start the operator first.");
  const { name } = first.manager.operator;
  if (next.operator.name !== name) throw new Error(`An upgrade keeps the operator's name, "${name}".`);
  if (!next.options.leaderElect || !first.manager.describe().options.leaderElect) {
    throw new Error(
      'Old and new replicas run side by side in an upgrade. Start the test with args: ["--leader-elect"].',
    );
  }
  const during = (stage: string, work: () => Promise<unknown>): Promise<void> => withTraffic(traffic, stage, work);
  const spare = parts.newReplica();
  try {
    await during("the CRDs were prepared", () => installation.beginUpgrade(next, timeout));
    parts.switchOver();
    await during("a new replica ran beside the old", () => spare.launch(first.launchedWith));
    for (const replica of running) {
      await during("an old replica stopped", () => replica.stop());
      await during("a new replica started", () => replica.launch(replica.launchedWith));
    }
    await during("the spare replica stopped", () => spare.stop());
    await during("the new CRDs and webhooks took effect", () => installation.finishUpgrade(next));
    await during("storage was migrated", () => installation.migrated(timeout));
  } finally {
    await spare.stop();
  }
  await parts.settled();
}

/** Keeps calling `traffic` until `work` has ended, and once more. */
async function withTraffic(
  traffic: UpgradeOptions["traffic"],
  stage: string,
  work: () => Promise<unknown>,
): Promise<void> {
  let ended = false;
  const working = work().finally(() => (ended = true));
  working.catch(() => {});
  try {
    for (let last = !traffic; !last; await new Promise(setImmediate)) {
      last = ended;
      await traffic!();
    }
  } catch (cause) {
    await working;
    throw new Error(`Traffic failed while ${stage}: ${messageOf(cause)}`, { cause });
  }
  await working;
}
