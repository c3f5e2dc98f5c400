import { heapShare, nodeFlags, overhead } from "../operator/node-flags.ts";
import { selectorHelpersOf } from "./namespaces.ts";

/** The chart's named templates. Those of all charts in a release share one scope, so each begins with the chart's name. */
export function helpersOf(chart: string): string {
  return `
{{- define "${chart}.name" -}}
{{- $usual := ternary .Release.Name (printf "%s-${chart}" .Release.Name) (contains "${chart}" .Release.Name) }}
{{- $name := .Values.nameOverride | default $usual }}
{{- if not (regexMatch "^[a-z]([a-z0-9-]{0,46}[a-z0-9])?$" $name) }}
{{- fail (printf "%q cannot name the objects. Set nameOverride to at most 48 lower-case letters, digits and dashes." $name) }}
{{- end }}
{{- $name }}
{{- end }}

{{- define "${chart}.labels" -}}
{{- $chart := printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." }}
{{- toYaml (merge (dict "helm.sh/chart" $chart "app.kubernetes.io/managed-by" .Release.Service) (.Values.commonLabels | default dict)) }}
{{- end }}

{{- define "${chart}.image" -}}
{{- required "Set image.repository to the operator's image." .Values.image.repository }}
{{- if .Values.image.digest }}@{{ .Values.image.digest }}
{{- else }}:{{ required "Set image.tag or image.digest." .Values.image.tag }}
{{- end }}
{{- end }}

{{- /* Sizes the heap so that V8 collects before the kernel kills. */}}
{{- define "${chart}.nodeOptions" -}}
{{- $limit := toString .Values.resources.limits.memory }}
{{- $number := regexFind "^[0-9.]+([eE][+]?[0-9]+)?" $limit }}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $mebibytes := divf (mulf $number (get $units (trimPrefix $number $limit) | default 0)) 1048576 }}
{{- if lt $mebibytes 96.0 }}
{{- fail (printf "A memory limit of %s is too little for Node. Give 96Mi or more." $limit) }}
{{- end }}
{{- printf "${nodeFlags().join(" ")} --max-old-space-size=%d" (minf (mulf $mebibytes ${heapShare}) (subf $mebibytes ${overhead}) | floor | int) }}
{{- end }}

{{- /* Given the root and a CRD's name: not empty if another release has that CRD, and is still installed. */}}
{{- define "${chart}.crdIsShared" -}}
{{- $own := (first .).Release }}
{{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" (last .) }}
{{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $crd }}
{{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $crd }}
{{- if and $release (or (ne $release $own.Name) (ne $namespace $own.Namespace)) }}
{{- range (lookup "apps/v1" "Deployment" $namespace "").items }}
{{- if eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $release }}shared{{ end }}
{{- end }}
{{- end }}
{{- end }}
${selectorHelpersOf(chart)}`;
}

/** What Helm prints after an install. */
export function notesOf(chart: string): string {
  return `
{{ include "${chart}.name" . }} serves {{ with .Values.watchNamespaceSelector }}the namespaces with {{ . }}{{ else }}{{ join ", " .Values.watchNamespaces | default "every namespace" }}{{ end }}.
{{- if .Values.rightsPerNamespace }}

Give it its rights in each with:
  kubectl create rolebinding {{ include "${chart}.name" . }} --namespace NAMESPACE --clusterrole {{ include "${chart}.name" . }}-namespace --serviceaccount {{ .Release.Namespace }}:{{ include "${chart}.name" . }}
{{- end }}

Follow its rollout with:
  kubectl rollout status --namespace {{ .Release.Namespace }} deployment/{{ include "${chart}.name" . }}
`;
}
