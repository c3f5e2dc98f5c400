// A webhook's default path names the version that its handler takes. When a release moves a handler to another version,
// the Pods of two releases get calls for both paths. So each handler also answers on those of the kind's other versions.
import { copy, deepEqual, versionsOf } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";
import type { AdmissionHandler, Webhook } from "../admission/webhook.ts";
import { convertUnchecked } from "./convert.ts";
import type { Converter } from "./converter.ts";

/** Webhooks to serve beside these, which no configuration of this release names. */
export function forOtherVersions(webhooks: readonly Webhook[], converter: Converter): Webhook[] {
  const found = new Map(webhooks.map((webhook) => [webhook.config.path, webhook]));
  for (const webhook of webhooks) {
    const { kind, config } = webhook;
    const suffixOf = ({ version }: Kind): string => `-${version}-${kind!.kind.toLowerCase()}`;
    if (!kind || !config.path.endsWith(suffixOf(kind))) continue;
    const converted = converter.versionsOf(kind);
    const alike = versionsOf(kind).map(({ name }) => ({ ...kind, version: name, apiVersion: `${kind.group}/${name}` }));
    const into = (to: Kind, object: Fields): Fields =>
      converted.length > 0
        ? convertUnchecked(converter, object, to.apiVersion)
        : { ...copy(object), apiVersion: to.apiVersion };
    for (const other of converted.length > 0 ? converted : alike) {
      const path = config.path.slice(0, -suffixOf(kind).length) + suffixOf(other);
      if (found.has(path)) continue;
      const handler = converting(
        webhook,
        (object) => into(kind, object),
        (object) => into(other, object),
      );
      found.set(path, { ...webhook, config: { ...config, path }, kind: other, handler });
    }
  }
  return [...found.values()].slice(webhooks.length);
}

function converting(
  { handler, config }: Webhook,
  forth: (object: Fields) => Fields,
  back: (object: Fields) => Fields,
): AdmissionHandler {
  return async (given, context) => {
    const { old } = context as { old?: Fields };
    const converted = old && forth(old);
    const object = forth(given as Fields);
    const subject = copy(object);
    const get = (target: object, key: PropertyKey): unknown => (key === "old" ? converted : Reflect.get(target, key));
    const verdict = await handler(subject, new Proxy(context as object, { get }));
    if (config.type === "mutating" && !deepEqual(subject, object)) {
      const [draft, edited] = [given as Fields, back(subject)];
      for (const key of Object.keys(draft)) if (!Object.hasOwn(edited, key)) delete draft[key];
      Object.assign(draft, edited);
    }
    return verdict;
  };
}
