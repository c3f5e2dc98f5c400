import { expect, test } from "vitest";
import { ConfigMap } from "@keelson/api/kinds";
import type { InformerStatus } from "@keelson/cache";
import { liveness } from "../../src/servers/checks.ts";

test.each<[InformerStatus["state"], number, number, boolean]>([
  ["watching", 800_000, 200_000, false],
  // A quiet kind, in the last moment of the longest watch.
  ["watching", 620_000, 900_000, true],
  ["watching", 800_000, 5000, true],
  ["forbidden", 800_000, 200_000, true],
  ["missing", 800_000, 200_000, true],
  ["failing", 800_000, 200_000, true],
])(
  "a watch that is %s and silent for %d ms, with answers for %d ms, is healthy: %s",
  (state, silentFor, answering, healthy) => {
    const cluster = {
      cache: { status: () => [{ name: "configmaps", kind: ConfigMap, state, silentFor, synced: true, objects: 0 }] },
      reachableFor: answering,
    };
    const check = () => liveness(cluster, new Set()).watches!(new AbortController().signal);
    if (healthy) expect(check).not.toThrow();
    else expect(check).toThrow("the watch of configmaps has been silent");
  },
);
