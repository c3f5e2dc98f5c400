/**
 * The log field that leads to an entry of the troubleshooting page, which the package carries. Give the anchor as a
 * literal, so that a test can check it.
 */
export function helpAt(anchor: string): { readonly help: string } {
  return { help: `node_modules/keelson/docs/troubleshooting.md#${anchor}` };
}
