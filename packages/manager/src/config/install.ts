/** On a CRD that several installs share: the name of the one that converts its objects, if that is not the operator's. */
export const convertedByAnnotation = "keelson.dev/converted-by";

/** Where the generated Deployment mounts the certificate that cert-manager issued. */
export const issuedCertificatePath = "/etc/keelson/webhook";

/** The annotation by which cert-manager knows whose authority to put in a `caBundle`. */
export const injectCaAnnotation = "cert-manager.io/inject-ca-from";

/** On an install's Pods: the name of the operator that they run. */
export const operatorAnnotation = "keelson.dev/operator";

/** The first argument with which a chart's pre-delete hook starts the operator's image. */
export const leaveCrdsCommand = "keelson-leave-crds";
