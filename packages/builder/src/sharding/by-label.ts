import type { KeyAssignment } from "./assignment.ts";
import type { Claims } from "./claims.ts";
import { moveChildrenAway, moveChildrenHere } from "./relabel.ts";

/**
 * Assigns keys by the selectors of `for` and of the shard. Where there are none, every key is ours and it does nothing.
 */
export function assignByLabel(claims: Claims | undefined): KeyAssignment {
  /** The uid of the object under each key whose children are known to be in this shard too. */
  const moved = new Map<string, string>();
  return {
    acquire: async (scope, object) => claims?.acquire(scope, object),
    findTerminating: async (scope) => claims?.findTerminating(scope),
    async onAcquired(scope, object) {
      const { state, ownership } = scope;
      if (ownership.shardLabels.length === 0 || moved.get(state.id) === object.metadata.uid) return;
      await moveChildrenHere(scope, object);
      moved.set(state.id, object.metadata.uid);
    },
    async release(scope) {
      moved.delete(scope.state.id);
      await claims?.release(scope);
      if (scope.ownership.shardLabels.length > 0) await moveChildrenAway(scope);
    },
  };
}
