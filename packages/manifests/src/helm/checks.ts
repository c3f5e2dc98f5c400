// What a release is refused for, by what `lookup` finds in the cluster. `helm template` finds nothing, and refuses nothing.
import { resourceName, versionsOf } from "@keelson/api";
import type { Description } from "@keelson/manager";
import { scopeAnnotations, shardLabel } from "../operator/labels.ts";
import { selecting, selectorChecks, selectorOf } from "./namespaces.ts";

/** Lines of template, in which `$name` is the install's name. */
export function clusterChecksOf(description: Description): string[] {
  return [...selectorChecks, ...overlapCheck(description), ...stageChecks(description)];
}

/** Installs that divide objects by label or by controller cannot be compared in a template, so they pass. */
function overlapCheck({ options }: Description): string[] {
  const said = (key: keyof typeof scopeAnnotations): string => `(get $said "${scopeAnnotations[key]}")`;
  const isWhole = (controllers: string): boolean => /^(\*?|(\*,)?-storage-migration)$/.test(controllers);
  if (!isWhole(options.controllers.join()) || !(options.watchLabelSelector ?? shardLabel).startsWith(shardLabel)) {
    return [];
  }
  const problem =
    "The install %s in %s serves %s, so both would reconcile the same objects. " +
    "Give each its own watchNamespaces, or selectors that no namespace can match together, or uninstall that one first.";
  return [
    // Whoever installs without cluster rights may not look further, and a lookup that is forbidden fails the release.
    '{{- $where := ternary $.Release.Namespace "" (and (not $.Values.crds.install) (not (empty $.Values.watchNamespaces))) }}',
    '{{- range (lookup "apps/v1" "Deployment" $where "").items }}',
    '{{- $said := dig "spec" "template" "metadata" "annotations" dict . }}',
    '{{- $other := dig "metadata" "labels" "app.kubernetes.io/name" "" . }}',
    '{{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . }}',
    "{{- $isOwn := and (eq .metadata.namespace $.Release.Namespace) (or (eq $other $name) (eq $release $.Release.Name)) }}",
    `{{- $isWhole := and (regexMatch "^($|${shardLabel})" ${said("selector")}) (regexMatch "^([*],)?(-storage-migration)?$" ${said("controllers")}) }}`,
    `{{- if and (eq ${said("operator")} "${options.name}") $isWhole (not $isOwn) }}`,
    `{{- $theirs := compact (splitList "," ${said("namespaces")}) }}`,
    "{{- $ours := $.Values.watchNamespaces | default list }}",
    `{{- $both := printf "%s,%s" ${selectorOf("$theirs", said("namespaceSelector"))} ${selectorOf("$ours", selecting)} }}`,
    `{{- if not (include "${options.name}.contradicts" $both) }}`,
    `{{- with ${said("namespaceSelector")} }}{{ $theirs = list (print "the namespaces with " .) }}{{ end }}`,
    `{{- fail (printf "${problem}" $other .metadata.namespace (join ", " $theirs | default "every namespace")) }}`,
    "{{- end }}",
    "{{- end }}",
    "{{- end }}",
  ];
}

/** Helm changes a CRD before it replaces the Pods, which cannot convert a version that their own CRD lacks. */
function stageChecks({ conversions, installs }: Description): string[] {
  const converted = installs.filter((kind) =>
    conversions.some((each) => resourceName(each.kind) === resourceName(kind)),
  );
  return converted.flatMap((kind) => {
    const crd = resourceName(kind);
    const served = versionsOf(kind).flatMap(({ name, served }) => (served === false ? [] : ` "${name}"`));
    const problem =
      `The Pods that are running cannot convert ${crd} to %s, so requests for it would fail during the rollout. ` +
      "First upgrade to a release that has this version with served: false.";
    return [
      "{{- if and $.Release.IsUpgrade $.Values.crds.install }}",
      `{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "${crd}" }}`,
      `{{- $new := list${served.join("")} }}`,
      "{{- range .spec.versions }}{{ $new = without $new .name }}{{ end }}",
      `{{- if $new }}{{ fail (printf "${problem}" (first $new)) }}{{ end }}`,
      "{{- end }}",
      "{{- end }}",
    ];
  });
}
