// What the operator's image does as a chart's pre-delete hook. The operator is not set up, so this needs none of its
// settings or Secrets.
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { connect } from "@keelson/client";
import { leaveCrdsCommand } from "../config/install.ts";
import { leaveCrd } from "./conversion.ts";

/** `args` are the install's namespace and name, and its converted CRDs. Gives a line for each of those. */
export async function leaveCrds(operator: string, args: readonly string[]): Promise<string> {
  const [namespace, name, ...crds] = args;
  if (!namespace || !name || crds.length === 0) throw new Error(`Usage: ${leaveCrdsCommand} NAMESPACE INSTALL CRD…`);
  const client = await connect();
  const lines = [];
  for (const each of crds) {
    const crd = await client.get(CustomResourceDefinition, { name: each });
    lines.push(`The CRD ${each} is ${crd ? await leaveCrd(client, { name, namespace, operator }, crd) : "gone"}.`);
  }
  return lines.join("\n");
}
