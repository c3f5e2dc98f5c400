import { isFields } from "@keelson/api";
import type { Fields, Kind, Logger } from "@keelson/api";
import type { Client } from "@keelson/client";
import { rewriteLines } from "./log.ts";
import { redactText } from "./redact.ts";
import type { EventRecorder } from "../runnable/runnable.ts";
import { SecretValues } from "./secret-values.ts";

/**
 * The redaction of all that one reconcile or request publishes: `redactText`, and the values of the Secrets that it has
 * handled. It only holds on to those until there is a text to redact.
 */
export class Redactor {
  readonly #log: Logger;
  readonly #names: readonly (string | undefined)[];
  #unread: Set<Fields> | undefined;
  #values: SecretValues | undefined;

  /** `log` must be a child made for this work alone. `names` are public, even if a Secret repeats one. */
  constructor(log: Logger, names: readonly (string | undefined)[]) {
    this.#log = log;
    this.#names = names;
  }

  /** Takes note of an object, or an array of them, that is read or written. Gives it back. */
  note<T>(kind: Pick<Kind, "apiVersion" | "kind">, objects: T): T {
    if (!isSecret(kind)) return objects;
    if (!this.#unread) rewriteLines(this.#log, (text) => this.#withoutValues(text));
    this.#unread ??= new Set();
    for (const object of [objects].flat()) if (isFields(object)) this.#unread.add(object);
    return objects;
  }

  redact(text: string): string {
    return text && redactText(this.#withoutValues(text));
  }

  /** A recorder whose messages are redacted. */
  events(events: EventRecorder): EventRecorder {
    return {
      normal: (regarding, reason, message) => events.normal(regarding, reason, this.#withoutValues(String(message))),
      warning: (regarding, reason, message) => events.warning(regarding, reason, this.#withoutValues(String(message))),
    };
  }

  /** A client whose Secrets, sent and received, are noted. */
  client(client: Client): Client {
    return new Proxy(client, {
      get: (target, key) => {
        const method: unknown = Reflect.get(target, key);
        if (typeof method !== "function") return method;
        return (...args: unknown[]): unknown => {
          const [kind, object, patch] = args as [Kind, unknown, unknown];
          if (key === "with") return this.client(method.apply(target, args) as Client);
          if (key === "discover" || !isFields(kind) || !isSecret(kind)) return method.apply(target, args);
          this.note(kind, key === "patch" ? secretsInPatch(patch) : object);
          return this.#noteReply(kind, method.apply(target, args));
        };
      },
    });
  }

  /** A reply is an object, a list, a watch's event, or a promise or stream of those. */
  #noteReply(kind: Kind, reply: unknown): unknown {
    if (reply instanceof Promise) return reply.then((value) => this.#noteReply(kind, value));
    if (!isFields(reply)) return reply;
    if (!(Symbol.asyncIterator in reply)) return (this.note(kind, reply.items ?? reply.object ?? reply), reply);
    return {
      [Symbol.asyncIterator]: (): AsyncIterator<unknown> => {
        const stream = (reply as AsyncIterable<unknown>)[Symbol.asyncIterator]();
        return {
          next: () => stream.next().then((step) => (this.#noteReply(kind, step.value), step)),
          return: async () => (await stream.return?.()) ?? { done: true, value: undefined },
        };
      },
    };
  }

  #withoutValues(text: string): string {
    if (!this.#unread) return text;
    const values = (this.#values ??= new SecretValues(this.#names));
    for (const { data, stringData } of this.#unread) {
      for (const [key, value] of stringsOf(data)) values.add(key, Buffer.from(value, "base64"));
      for (const [key, value] of stringsOf(stringData)) values.add(key, Buffer.from(value));
    }
    this.#unread.clear();
    return values.redact(text);
  }
}

function isSecret({ apiVersion, kind }: Pick<Kind, "apiVersion" | "kind">): boolean {
  return kind === "Secret" && apiVersion === "v1";
}

function stringsOf(map: unknown): [string, string][] {
  return Object.entries(isFields(map) ? map : {}).filter(
    (entry): entry is [string, string] => typeof entry[1] === "string",
  );
}

function secretsInPatch(patch: unknown): unknown[] {
  if (!isFields(patch)) return [];
  if (!Array.isArray(patch.json)) return [patch.merge, patch.strategic];
  return patch.json.filter(isFields).map(({ path, value }) => {
    const [, field = "", key] = String(path).split("/");
    return { [field]: key === undefined ? value : { [key]: value } };
  });
}
