import { dynamicKind, isFields, type Clock, type DynamicKind } from "@keelson/api";
import { isApiError, unreadable } from "../errors/errors.ts";
import type { Reply } from "../transport/transport.ts";
import type { Client } from "../types.ts";
import { groupPath } from "./paths.ts";

/** How long an answer is trusted, in milliseconds. */
const timeToLive = 30_000;

/** Finds kinds one API version at a time, so that a broken aggregated API troubles only those who ask for it. */
export class Discovery {
  readonly #clock: Clock;
  readonly #versions = new Map<string, { readonly kinds: DynamicKind[]; readonly at: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  async find(
    query: Parameters<Client["discover"]>[0],
    fetch: (path: string) => Promise<Reply>,
  ): Promise<DynamicKind | undefined> {
    const { apiVersion } = query;
    const matches = (kind: DynamicKind): boolean =>
      "kind" in query ? kind.kind === query.kind : kind.plural === query.plural;
    const known = this.#versions.get(apiVersion);
    const hit = known && this.#clock.monotonic() - known.at < timeToLive && known.kinds.find(matches);
    if (hit) return hit;

    const slash = apiVersion.indexOf("/");
    const group = apiVersion.slice(0, Math.max(0, slash));
    const path = groupPath({ group, version: apiVersion.slice(slash + 1) }, `discover ${JSON.stringify(apiVersion)}`);
    try {
      const kinds = kindsOf(apiVersion, await fetch(path));
      this.#versions.set(apiVersion, { kinds, at: this.#clock.monotonic() });
      return kinds.find(matches);
    } catch (error) {
      this.forget(apiVersion);
      if (isApiError(error) && error.code === 404) return undefined;
      if (isApiError(error)) error.message = error.message.replace("the API", () => apiVersion);
      throw error;
    }
  }

  /** Something of this version has turned out not to be served. */
  forget(apiVersion: string): void {
    this.#versions.delete(apiVersion);
  }
}

function kindsOf(apiVersion: string, reply: Reply): DynamicKind[] {
  const list = reply.decode();
  if (!isFields(list) || !(Array.isArray(list.resources) || list.kind === "APIResourceList")) {
    throw unreadable(undefined, `the reply for ${apiVersion} is not a list of resources`);
  }
  const resources = (list.resources ?? []) as { name: string; kind: string; namespaced: boolean }[];
  const names = new Set(resources.map(({ name }) => name));
  return resources
    .filter(({ name, kind }) => kind && !name.includes("/"))
    .map(({ name, kind, namespaced }) => ({
      ...dynamicKind({ apiVersion, kind, plural: name, scope: namespaced ? "Namespaced" : "Cluster" }),
      ...(names.has(`${name}/status`) && { status: { subresource: true } }),
    }));
}
