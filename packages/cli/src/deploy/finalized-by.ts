// Whether an install that stays will finalize an object, so that an uninstall can leave it that object's finalizer.
import { matchesSelector, parseSelector } from "@keelson/api";
import type { ObjectMeta } from "@keelson/api";
import { Namespace } from "@keelson/api/kinds";
import { unlessForbidden } from "@keelson/client";
import type { Scope } from "./other-installs.ts";
import type { Target } from "./target.ts";

const nameLabel = "kubernetes.io/metadata.name";
/** Begins the annotation by which an install under a namespace selector says that it served an object last. */
const markPrefix = "keelson.dev/install-";

type Labels = ObjectMeta["labels"];

/** Gives a test for objects that one of `installs` finalizes. */
export async function finalizedByAny(
  { client }: Target,
  installs: readonly Scope[],
): Promise<(object: ObjectMeta) => boolean> {
  const namespaces = installs.some(({ namespaceSelector }) => namespaceSelector)
    ? await unlessForbidden(client.list(Namespace, { metadataOnly: true }))
    : undefined;
  const labels = new Map(namespaces?.items.map(({ metadata }) => [metadata.name, metadata.labels]));
  return (object) => installs.some((each) => finalizes(each, object, labels.get(object.namespace!)));
}

/** Where the labels of the object's namespace are not known, a selector may match them. */
export function finalizes(install: Scope, object: ObjectMeta, namespaceLabels: Labels): boolean {
  const { namespaces, namespaceSelector, selector } = install;
  const { namespace, labels, annotations = {} } = object;
  if (!matchesSelector(selector, labels)) return false;
  if (!namespace) return true;
  if (!namespaceSelector) return namespaces.length === 0 || namespaces.includes(namespace);
  const byName = parseSelector(namespaceSelector).filter(({ key }) => key === nameLabel);
  if (!matchesSelector(byName, { [nameLabel]: namespace })) return false;
  if (!namespaceLabels || matchesSelector(namespaceSelector, namespaceLabels)) return true;
  const marks = Object.entries(annotations).flatMap(([key, value]) => (key.startsWith(markPrefix) ? value : []));
  return marks.length === 0 || marks.includes(`${install.namespace}/${install.name}`);
}
