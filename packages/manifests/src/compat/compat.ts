// What would break if new CRDs replaced old ones. schemas.ts compares the schemas, and change.ts lists the rules.
import { deepEqual } from "@keelson/api";
import type { CustomResourceDefinitionVersion as Version, JSONSchemaProps } from "@keelson/api/kinds";
import type { Crd } from "../crd/crd.ts";
import { skippedStages } from "../crd/stages.ts";
import { remedies, shown } from "./change.ts";
import type { BreakingChange, Finding } from "./change.ts";
import { anything, schemaChanges } from "./schemas.ts";

type Located = Finding & { readonly version?: string };

/** The changes from `old` to `next` that would break or lose stored objects, break clients, or skip a stage. */
export function breakingChanges(old: readonly Crd[], next: readonly Crd[]): BreakingChange[] {
  return old.flatMap((before): BreakingChange[] => {
    const crd = before.metadata.name;
    const after = next.find(({ metadata }) => metadata.name === crd);
    const findings: Located[] = after
      ? [...nameChanges(before, after), ...versionChanges(before, after), ...newDifferences(before, after)]
      : [
          {
            rule: "crd-removed",
            problem: "It is no longer installed. A tool that prunes would delete all its objects.",
          },
        ];
    return [
      ...(after ? skippedStages(before, after) : []).map((stage) => ({ crd, ...stage })),
      ...findings.map((finding) => ({ crd, ...finding, remedy: remedies[finding.rule] })),
    ];
  });
}

function nameChanges({ spec: old }: Crd, { spec: next }: Crd): Finding[] {
  const namesOf = ({ kind, singular, listKind, shortNames = [], categories = [] }: typeof old.names): string[] => [
    `kind ${shown(kind)}`,
    `list kind ${shown(listKind || `${kind}List`)}`,
    `singular ${shown(singular || kind.toLowerCase())}`,
    ...shortNames.map((name) => `short name ${shown(name)}`),
    ...categories.map((name) => `category ${shown(name)}`),
  ];
  const findings: Finding[] = [];
  const lost = namesOf(old.names).filter((name) => !namesOf(next.names).includes(name));
  if (lost.length > 0)
    findings.push({ rule: "name-changed", problem: `Clients can no longer use its ${lost.join(", ")}.` });
  if (old.scope !== next.scope) {
    findings.push({
      rule: "scope-changed",
      problem: `It went from ${old.scope} to ${next.scope}, which the server refuses.`,
    });
  }
  if (old.preserveUnknownFields && !next.preserveUnknownFields) {
    const problem =
      "It no longer has preserveUnknownFields, so fields that it does not name are lost at the next write.";
    findings.push({ rule: "unknown-fields-pruned", path: ".", problem });
  }
  return findings;
}

function versionChanges(old: Crd, next: Crd): Located[] {
  return old.spec.versions.flatMap((before) => {
    const after = next.spec.versions.find(({ name }) => name === before.name);
    if (!after) return [];
    const findings = [...servingChanges(before, after), ...schemaChanges(schemaOf(before), schemaOf(after))];
    return findings.map((finding) => ({ version: before.name, ...finding }));
  });
}

function servingChanges(old: Version, next: Version): Finding[] {
  if (!old.served) return [];
  if (!next.served) {
    const problem = "It is no longer served, and its clients have had no warning.";
    return old.deprecated ? [] : [{ rule: "version-unserved", problem }];
  }
  const findings: Finding[] = [];
  const { status, scale } = next.subresources ?? {};
  if (old.subresources?.status && !status) {
    findings.push({ rule: "subresource-changed", path: ".status", problem: "Clients can no longer write to /status." });
  }
  const { properties, "x-kubernetes-preserve-unknown-fields": isOpen } = schemaOf(old);
  if (!old.subresources?.status && status && (properties?.status || isOpen)) {
    const problem = "It is now a subresource, so the status that clients write with the object is dropped.";
    findings.push({ rule: "subresource-changed", path: ".status", problem });
  }
  const paths = Object.entries(old.subresources?.scale ?? {});
  if (paths.some(([key, path]) => !deepEqual(path, scale?.[key as keyof typeof scale]))) {
    const problem = `Its scale went from ${shown(old.subresources?.scale)} to ${shown(scale)}, which autoscalers rely on.`;
    findings.push({ rule: "subresource-changed", problem });
  }
  for (const { jsonPath } of old.selectableFields ?? []) {
    if (next.selectableFields?.some((field) => field.jsonPath === jsonPath)) continue;
    findings.push({
      rule: "selectable-field-removed",
      path: jsonPath,
      problem: "Lists that select by it are refused.",
    });
  }
  return findings;
}

function newDifferences(old: Crd, next: Crd): Located[] {
  const known = new Set(differences(old).map(shown));
  return differences(next).filter((finding) => !known.has(shown(finding)));
}

/** Without a conversion, the server only relabels an object: each version must hold all that the stored one does. */
function differences({ spec: { versions, conversion } }: Crd): Located[] {
  if (conversion?.strategy === "Webhook") return [];
  const stored = versions.find(({ storage }) => storage)!;
  return versions
    .filter((version) => version.served && version !== stored)
    .flatMap((version) =>
      [[version, stored] as const, [stored, version] as const].flatMap(([from, to]) =>
        schemaChanges(schemaOf(from), schemaOf(to)).map(({ path, problem }) => ({
          rule: "versions-differ" as const,
          version: version.name,
          path,
          problem: `Nothing converts ${from.name} to ${to.name}, where it differs. ${problem}`,
        })),
      ),
    );
}

function schemaOf({ schema }: Version): JSONSchemaProps {
  return schema?.openAPIV3Schema ?? anything;
}
