// The Progressing condition, which an add-on has for each cluster and for each placement.
import { findCondition } from "keelson";
import type { Condition } from "keelson";
import { isApplied } from "./configs.ts";
import type { Reference } from "./configs.ts";

export type Progress = { type: "Progressing"; status: "True" | "False"; reason: string; message: string };

export function underWay(upgrade: boolean, message: string): Progress {
  return { type: "Progressing", status: "True", reason: upgrade ? "Upgrading" : "Installing", message };
}

export function succeeded(upgrade: boolean, message: string): Progress {
  return { type: "Progressing", status: "False", reason: upgrade ? "UpgradeSucceed" : "InstallSucceed", message };
}

export function heldUp(reason: string, message: string): Progress {
  return { type: "Progressing", status: "False", reason, message };
}

/** Whether a status has applied all its references and says so. It then stands until they change. */
export function isFinished(status: {
  readonly configReferences?: readonly Reference[];
  readonly conditions?: readonly Condition[];
}): boolean {
  const { configReferences = [], conditions } = status;
  const reason = findCondition(conditions, "Progressing")?.reason;
  const saysSo = reason === "InstallSucceed" || reason === "UpgradeSucceed";
  return saysSo && configReferences.length > 0 && configReferences.every(isApplied);
}
