import { byIndex, formatKey } from "keelson";
import type { Context, KubeObject, ObjectKey, Reads } from "keelson";
import { cmasByPlacement } from "./indexes.ts";
import { Placement, PlacementDecision, placementLabel } from "./kinds/cluster.ts";

/** Maps a Placement to the add-ons that list it. */
export const byPlacement = byIndex(cmasByPlacement, ({ metadata }: KubeObject) => formatKey(metadata));

/** Maps a decision to the add-ons that list its Placement. */
export const byDecision = byIndex(cmasByPlacement, ({ metadata: { namespace, labels } }: KubeObject) => {
  const name = labels?.[placementLabel];
  return name && formatKey({ namespace, name });
});

/** The names of the clusters that a Placement has chosen. A missing Placement has none. */
export async function clustersOf(
  ctx: Context<Reads<typeof Placement | typeof PlacementDecision>>,
  { namespace, name }: ObjectKey,
): Promise<Set<string>> {
  if (!(await ctx.get(Placement, { namespace, name }))) return new Set();
  const labelSelector = { matchLabels: { [placementLabel]: name } };
  const decisions = await ctx.list(PlacementDecision, { namespace, labelSelector });
  return new Set(decisions.flatMap(({ status }) => status?.decisions ?? []).map((each) => each.clusterName));
}
