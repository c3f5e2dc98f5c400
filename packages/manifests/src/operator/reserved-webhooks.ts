// A webhook's default name holds the version that its handler takes, and an entry with a new name has no `caBundle`
// until one is injected. So that a release can move a handler to another version with no failed write, the entry for
// each other version is there beforehand, with no rules.
import { versionsOf } from "@keelson/api";
import type { Kind, WebhookDeclaration } from "@keelson/api";

/** These webhooks, and after them one that is never called for each other version of their kinds. */
export function withReservedNames(
  hooks: readonly WebhookDeclaration[],
  installs: readonly Kind[],
): WebhookDeclaration[] {
  const all = [...hooks];
  for (const hook of hooks) {
    const [method, lower, version, ...group] = hook.name.split(".");
    const kind = installs.find((each) => each.kind.toLowerCase() === lower && each.group === group.join("."));
    const versions = kind ? versionsOf(kind).map(({ name }) => name) : [];
    if (!versions.includes(version!)) continue;
    for (const other of versions) {
      const name = [method, lower, other, ...group].join(".");
      if (all.some((each) => each.name === name)) continue;
      const suffix = `-${version}-${lower}`;
      const path = hook.path.endsWith(suffix) ? `${hook.path.slice(0, -suffix.length)}-${other}-${lower}` : hook.path;
      all.push({ ...hook, name, path, rules: [] });
    }
  }
  return all;
}
