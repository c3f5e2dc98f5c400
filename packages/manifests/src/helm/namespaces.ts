// The chart's namespace selector. It is text, as the flag is, so a template has to turn it into a webhook's terms.
import { placeholders } from "../output/package.ts";
import { Lines } from "./template.ts";

export const selecting = "$.Values.watchNamespaceSelector";
export const perNamespace = "$.Values.rightsPerNamespace";

const key = String.raw`[A-Za-z0-9][\w./-]*`;
const value = String.raw`[\w.-]*`;
const term = String.raw` *(! *${key}|${key}( *(=|==|!=) *${value}| +(in|notin) *\( *${value} *(, *${value} *)*\))?) *`;

/** The selectors that the helpers can read. None has a character that needs quoting. */
export const selectorPattern: string = `^(${term}(,${term})*)?$`;

/** Named templates that take a selector's text. */
export function selectorHelpersOf(chart: string): string {
  return `
{{- /* Its requirements, as JSON under the key "terms". */}}
{{- define "${chart}.terms" -}}
{{- $terms := list }}
{{- range regexFindAll "[^,(]+([(][^)]*[)])?" . -1 }}
{{- $key := regexFind "[A-Za-z0-9][A-Za-z0-9_./-]*" . }}
{{- $rest := trim (trimPrefix $key (trim (trimPrefix "!" (trim .)))) }}
{{- if $rest }}
{{- $values := splitList "," (regexReplaceAll "^(!=|==?|notin|in)|[ ()]" $rest "") | uniq | sortAlpha }}
{{- $terms = append $terms (dict "key" $key "operator" (ternary "NotIn" "In" (regexMatch "^(!=|notin)" $rest)) "values" $values) }}
{{- else }}
{{- $terms = append $terms (dict "key" $key "operator" (ternary "DoesNotExist" "Exists" (hasPrefix "!" (trim .)))) }}
{{- end }}
{{- end }}
{{- toJson (dict "terms" $terms) }}
{{- end }}

{{- /* Not empty if no labels can satisfy it. */}}
{{- define "${chart}.contradicts" -}}
{{- $terms := (include "${chart}.terms" . | fromJson).terms }}
{{- range $one := $terms }}
{{- $candidates := list "(absent)" "(another)" }}
{{- range $terms }}{{ $candidates = concat $candidates (.values | default list) }}{{ end }}
{{- $satisfied := false }}
{{- range $candidate := $candidates }}
{{- $all := true }}
{{- range $terms }}
{{- $found := ternary (has $candidate (.values | default list)) (ne $candidate "(absent)") (hasKey . "values") }}
{{- if and (eq .key $one.key) (ne $found (has .operator (list "In" "Exists"))) }}{{ $all = false }}{{ end }}
{{- end }}
{{- $satisfied = or $satisfied $all }}
{{- end }}
{{- if not $satisfied }}yes{{ end }}
{{- end }}
{{- end }}
`;
}

/** An expression for the selector of the namespaces that are given by a list of names, or else by a selector. */
export function selectorOf(names: string, selector: string): string {
  return `(ternary (${selector} | default "") (printf "kubernetes.io/metadata.name in (%s)" (join "," ${names})) (empty ${names}))`;
}

/** Refuses the values that do not go together. */
export const selectorChecks: readonly string[] = [
  `{{- if and ${selecting} $.Values.watchNamespaces }}`,
  '{{- fail "Set only one of watchNamespaces and watchNamespaceSelector." }}',
  "{{- end }}",
  `{{- if and ${perNamespace} (not ${selecting}) }}`,
  '{{- fail "rightsPerNamespace is for namespaces that come and go. Set watchNamespaceSelector too." }}',
  "{{- end }}",
];

/** Puts the value's terms in place of the placeholder's, in each webhook's selector. */
export function fillSelectors(
  chart: string,
  webhooks: { namespaceSelector?: { matchExpressions?: unknown[] } }[],
): void {
  const terms = new Lines(
    `{{- range (include "${chart}.terms" ${selecting} | fromJson).terms }}`,
    "- {{ toJson . }}",
    "{{- end }}",
  );
  for (const { namespaceSelector } of webhooks) {
    const all = namespaceSelector?.matchExpressions ?? [];
    const at = all.findIndex((each) => (each as { key?: string }).key === placeholders.selector);
    if (at >= 0) all[at] = terms;
  }
}
