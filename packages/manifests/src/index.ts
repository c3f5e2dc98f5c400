// Everything that installs an operator, computed from what it declares: the work of controller-gen and of kubebuilder's
// config/ folder. It also goes the other way, from a CRD to a typed kind. A running operator never loads it.
//
//   helm/       From those objects to a chart
//   olm/        From those objects to a bundle
//   operator/   From an operator's description to its RBAC, Deployments, Services and webhook configurations
//   monitoring/ The alerts and the Grafana dashboard, which operator/ wraps in objects
//   import/     From a CRD to a TypeScript module, for `keelson import`
//   compat/     What would break if new CRDs replaced old ones, for `keelson compat`
//   reference/  From CRDs to a Markdown reference, for `keelson docs`
//   crd/        From a kind's zod schema to its CRD, and from one release's CRD to the next
//   output/     Objects to YAML, or into a cluster
//
// operator/, import/, compat/ and reference/ use crd/, and no folder uses any other.
//
// Manifests are plain JSON, and the same input gives the same objects in the same order. Only `install` talks to a
// cluster.
//
// Read operator/manifests.ts first: it lists every generated object, and each has a file beside it. For schemas, read
// crd/crd.ts.
export { crdOf, type Crd, type CrdOptions } from "./crd/crd.ts";
export { prepareCrd, type PrepareOptions } from "./crd/prepare.ts";
export { skippedStages, type SkippedStage } from "./crd/stages.ts";
export type { BreakingChange } from "./compat/change.ts";
export { breakingChanges } from "./compat/compat.ts";
export { readCrd } from "./compat/read.ts";
export { referenceOf } from "./reference/reference.ts";
export { install, type InstallOptions } from "./output/install.ts";
export { capabilitiesOf } from "./output/capabilities.ts";
export { explainAnnotation, scopeAnnotations, shardLabel } from "./operator/labels.ts";
export { manifestsOf, type Shard } from "./operator/manifests.ts";
export { homeFollowsOverlay } from "./operator/takeover-protection.ts";
export { nodeFlags } from "./operator/node-flags.ts";
export type { Manifest, ManifestOptions } from "./operator/options.ts";
export { toYaml } from "./output/yaml.ts";
export { operatorManifests, type DeploymentOptions } from "./operator/operator-manifests.ts";
export { importCrd, importedHeader, type ImportedModule } from "./import/import.ts";
export { helmChart } from "./helm/chart.ts";
export { olmBundle, type BundleOptions } from "./olm/bundle.ts";
export { generatedMark, type PackageFiles, type PackageOptions } from "./output/package.ts";
