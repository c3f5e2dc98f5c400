import { isFields, type Kind, type KubeObject } from "@keelson/api";

/** A freshly parsed object under its kind's own name, or `undefined` if it is no object at all. */
export function asObject(value: unknown, kind: Kind, metadataOnly = false): KubeObject | undefined {
  if (!isFields(value) || !isFields(value.metadata)) return undefined;
  const object = metadataOnly ? { apiVersion: kind.apiVersion, kind: kind.kind, metadata: value.metadata } : value;
  object.apiVersion ??= kind.apiVersion;
  object.kind ??= kind.kind;
  return object as unknown as KubeObject;
}

/** Whether the server removes an object in this state, rather than keeping it while it terminates. */
export function isFinished(object: KubeObject, kind: Kind): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds, finalizers } = object.metadata;
  if (!deletionTimestamp || deletionGracePeriodSeconds || finalizers?.length) return false;
  // A Namespace has a second list of finalizers.
  const isNamespace = kind.group === "" && kind.plural === "namespaces";
  return !(isNamespace && (object as { spec?: { finalizers?: string[] } }).spec?.finalizers?.length);
}
