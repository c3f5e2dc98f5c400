/** On a CRD that several installs share: the name of the one that converts its objects, if that is not the operator's. */
export const convertedByAnnotation = "keelson.dev/converted-by";

/** Where the generated Deployment mounts the certificate that cert-manager issued. */
export const issuedCertificatePath = "/etc/keelson/webhook";
