// What the package exports only for those above it is left out.
export {
  crdOf,
  helmChart,
  importCrd,
  install,
  manifestsOf,
  nodeFlags,
  olmBundle,
  operatorManifests,
  toYaml,
} from "@keelson/manifests";
export type {
  BundleOptions,
  Crd,
  CrdOptions,
  DeploymentOptions,
  ImportedModule,
  InstallOptions,
  Manifest,
  ManifestOptions,
  PackageFiles,
  PackageOptions,
  Shard,
} from "@keelson/manifests";
