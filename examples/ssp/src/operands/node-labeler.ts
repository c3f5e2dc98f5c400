import { ClusterRole, ClusterRoleBinding, ConfigMap, DaemonSet, ServiceAccount } from "keelson/kinds";
import { labeller } from "../declarations.ts";
import type { Operand } from "./operand.ts";

/** A retired component, so it only deletes. */
export const nodeLabeler: Operand = {
  name: "node-labeler",
  component: "schedule",
  async install({ ctx }) {
    for (const kind of [ClusterRole, ClusterRoleBinding, ServiceAccount, DaemonSet, ConfigMap]) {
      const leftover = await ctx.get(kind, kind === ConfigMap ? labeller.configMap : labeller.name);
      if (leftover) await ctx.delete(kind, leftover);
    }
    return [];
  },
};
