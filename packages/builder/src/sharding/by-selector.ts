import type { KeyAssignment } from "./assignment.ts";
import type { Claims } from "./claims.ts";
import { moveChildrenAway, moveChildrenHere } from "./relabel.ts";

/**
 * Assigns keys by the selectors of `for` and of the shard. Where there are none, every key is ours and it does nothing.
 */
export function assignBySelector(claims: Claims | undefined): KeyAssignment {
  /** The uid of the object under each key whose children are known to be in this shard too. */
  const moved = new Map<string, string>();
  return {
    owns: () => true,
    *keys() {
      yield* moved.keys();
      yield* claims?.keys() ?? [];
    },
    forget(key) {
      moved.delete(key);
      claims?.forget(key);
    },
    acquire: async (deps, object) => claims?.acquire(deps, object),
    findTerminating: async (deps) => claims?.findTerminating(deps),
    async onAcquired(deps, object) {
      const { state, ownership } = deps;
      if (ownership.shardLabels.length === 0 || moved.get(state.queueKey) === object.metadata.uid) return;
      await moveChildrenHere(deps, object);
      moved.set(state.queueKey, object.metadata.uid);
    },
    async release(deps) {
      moved.delete(deps.state.queueKey);
      await claims?.release(deps);
      if (deps.ownership.shardLabels.length > 0) await moveChildrenAway(deps);
    },
  };
}
