import { formatSelector, type Kind } from "@keelson/api";
import type { ApiRequest, CollectionOptions } from "../types.ts";

/** Escapes one segment of a path, refusing a value that would address something else. */
export function segment(value: unknown, what: string, subject: string): string {
  if (typeof value !== "string" || value === "") throw new TypeError(`Cannot ${subject}: its ${what} is missing`);
  if (value === "." || value === ".." || /[/%]/.test(value) || !value.isWellFormed()) {
    const shown = JSON.stringify(value.slice(0, 260));
    const rule = `it must be text that is not "." or ".." and holds no "/" or "%"`;
    throw new TypeError(`Cannot ${subject}: ${shown} is not a valid ${what}; ${rule}`);
  }
  return encodeURIComponent(value);
}

/** The path of an API group's version. */
export function groupPath({ group, version }: Pick<Kind, "group" | "version">, subject: string): string {
  const root = group === "" ? "/api" : `/apis/${segment(group, "group", subject)}`;
  return `${root}/${segment(version, "version", subject)}`;
}

/** The path of a request's collection. Only a list or a watch may span namespaces. */
export function collectionPath({ verb, kind, namespace }: ApiRequest): string {
  const subject = `${verb} ${kind.kind}`;
  const everywhere = kind.scope === "Cluster" || (namespace === undefined && (verb === "list" || verb === "watch"));
  const scope = everywhere ? "" : `/namespaces/${segment(namespace, "namespace", subject)}`;
  return `${groupPath(kind, subject)}${scope}/${segment(kind.plural, "plural", subject)}`;
}

/** The path of a request's object, or of its subresource. */
export function objectPath(request: ApiRequest): string {
  const subject = `${request.verb} ${request.kind.kind}`;
  const path = `${collectionPath(request)}/${segment(request.name, "name", subject)}`;
  return request.subresource === undefined ? path : `${path}/${segment(request.subresource, "subresource", subject)}`;
}

/** The parameters of a URL. Absent and empty ones are left out. */
export type QueryParams = Readonly<Record<string, string | number | boolean | undefined>>;

/** Adds parameters to a path, which may have some already. */
export function withQuery(path: string, query: QueryParams): string {
  let separator = path.includes("?") ? "&" : "?";
  for (const name in query) {
    const value = query[name];
    if (value === undefined || value === "") continue;
    path += `${separator}${encodeURIComponent(name)}=${encodeURIComponent(value)}`;
    separator = "&";
  }
  return path;
}

/** The path of a collection call, with its selectors. */
export function selectionPath(request: ApiRequest, { labelSelector, fieldSelector }: CollectionOptions): string {
  const labels = labelSelector === undefined ? undefined : formatSelector(labelSelector);
  return withQuery(collectionPath(request), { labelSelector: labels, fieldSelector });
}

/** The one name that a field selector demands, if it does. RBAC treats it as the request's name. */
export function selectedName(fieldSelector: string | undefined): string | undefined {
  const escaped = /(?:^|(?<!\\),)metadata\.name==?((?:[^\\,]|\\.)+)/.exec(fieldSelector ?? "")?.[1];
  return escaped?.replace(/\\(.)/g, "$1");
}
