import { operatorAnnotation } from "@keelson/manager";

export { shardLabel } from "@keelson/manager";

/** The labels of everything that is generated for an operator. */
export function commonLabels(operator: string): Record<string, string> {
  return { "app.kubernetes.io/name": operator };
}

/** The labels that the Pods of all of an operator's shards have. */
export function podLabels(operator: string): Record<string, string> {
  return { ...commonLabels(operator), "app.kubernetes.io/component": "operator" };
}

/** The annotation by which `keelson explain` knows an operator's Pod, and the port to ask there. */
export const explainAnnotation = "keelson.dev/explain-port";

/** The annotations by which an operator's Pods say which objects they serve, so that two installs can be compared. */
export const scopeAnnotations = {
  operator: operatorAnnotation,
  namespaces: "keelson.dev/watch-namespaces",
  namespaceSelector: "keelson.dev/watch-namespace-selector",
  selector: "keelson.dev/watch-label-selector",
  controllers: "keelson.dev/controllers",
  lease: "keelson.dev/lease",
  finalizers: "keelson.dev/finalizers",
} as const;
