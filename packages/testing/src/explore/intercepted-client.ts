import type { Kind, KubeInput, ObjectKey } from "@keelson/api";
import type { Client, SubresourceOptions } from "@keelson/client";

/** A call that may change something. */
export interface WriteCall {
  readonly verb: string;
  readonly kind: Kind;
  readonly key: Partial<ObjectKey>;
  readonly subresource: string | undefined;
}

/** Stands around a client's calls. */
export interface Interceptor {
  read(send: () => Promise<unknown>): Promise<unknown>;
  write(call: WriteCall, send: () => Promise<unknown>): Promise<unknown>;
}

const methods = ["get", "list", "watch", "create", "update", "apply", "patch", "delete", "deleteAll", "subresource"];

/** A client like this one, whose calls go through a watcher. */
export function interceptedClient(client: Client, interceptor: () => Interceptor): Client {
  return new Proxy(client, {
    get(target, method) {
      const value: unknown = Reflect.get(target, method);
      if (typeof value !== "function") return value;
      return (...args: unknown[]): unknown => {
        const send = (): Promise<unknown> => value.apply(target, args) as Promise<unknown>;
        if (method === "with") return interceptedClient(value.apply(target, args) as Client, interceptor);
        if (typeof method !== "string" || !methods.includes(method)) return send();
        const call = writeOf(method, args);
        return call ? interceptor().write(call, send) : interceptor().read(send);
      };
    },
  });
}

function writeOf(method: string, args: unknown[]): WriteCall | undefined {
  const [kind, subject] = args as [Kind, (KubeInput & Partial<ObjectKey>) | undefined];
  const keyed = method === "patch" || method === "subresource";
  const options = (args[keyed ? 3 : 2] ?? {}) as SubresourceOptions & { subresource?: string };
  if (options.dryRun || ["get", "list", "watch"].includes(method)) return undefined;
  const key = subject?.metadata ?? subject ?? {};
  if (method !== "subresource") return { verb: method, kind, key, subresource: options.subresource };
  const verb = (["create", "update", "patch"] as const).find((each) => options[each]);
  return verb && { verb, kind, key, subresource: args[2] as string };
}
