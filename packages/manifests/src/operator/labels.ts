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
