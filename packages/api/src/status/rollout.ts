interface Rollout {
  /** Only a Deployment fits. */
  readonly kind: "Deployment";
  /** The generation that is wanted. */
  readonly metadata: { readonly generation?: number };
  /** The number of Pods that are wanted. */
  readonly spec?: { readonly replicas?: number };
  /** How far the rollout has come. */
  readonly status?: {
    readonly observedGeneration?: number;
    readonly replicas?: number;
    readonly updatedReplicas?: number;
    readonly availableReplicas?: number;
  };
}

/**
 * Whether a Deployment's current spec is rolled out, as `kubectl rollout status` judges it.
 *
 * @example
 * ```ts
 * if (!rolledOut(deployment)) return waiting("RollingOut", "Some replicas are not updated yet.");
 * ```
 */
export function rolledOut({ metadata, spec, status }: Rollout): boolean {
  const { observedGeneration = -1, replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status ?? {};
  return (
    observedGeneration >= (metadata.generation ?? 0) &&
    updatedReplicas >= (spec?.replicas ?? 1) &&
    replicas <= updatedReplicas &&
    availableReplicas >= updatedReplicas
  );
}
