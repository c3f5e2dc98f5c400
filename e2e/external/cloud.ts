// A provider of volumes, and an operator for it in each of the styles that `manage` knows.
import { controller, defineKind, defineOperator, stalled, waiting, z } from "keelson";
import type { ManageOptions } from "keelson/builder";

export const Volume = defineKind({
  group: "external.keelson.dev",
  version: "v1",
  kind: "Volume",
  spec: z.object({
    size: z.int().default(1),
    name: z.string().optional(),
    adopt: z.string().optional(),
    policy: z.enum(["Delete", "Retain", "Observe"]).default("Delete"),
  }),
  status: z.object({ id: z.string().optional(), size: z.int().optional() }),
});

/** The user chooses the id; or the provider does, and offers a key, a search by tag, or nothing. */
export type Style = "name" | "key" | "tag" | "nothing";

export class Cloud {
  readonly volumes = new Map<string, { size: number; tag?: string }>();
  /** Volumes that exist, and that reads do not show yet. */
  readonly hidden = new Set<string>();
  readonly #keys = new Map<string, string>();
  /** How many volumes it has ever made. */
  made = 0;
  /** Stands between the next create and its effect. */
  nextCreate: ((perform: () => string) => string | Promise<string>) | undefined;
  credentials = true;

  create(size: number, { name, key, tag }: { name?: string; key?: string; tag?: string }): string | Promise<string> {
    const perform = (): string => {
      if (key && this.#keys.has(key)) return this.#keys.get(key)!;
      if (name && this.volumes.has(name)) throw new Error(`${name} exists`);
      const id = name ?? `vol-${this.made + 1}`;
      this.made++;
      this.volumes.set(id, { size, tag });
      if (key) this.#keys.set(key, id);
      return id;
    };
    const fault = this.nextCreate;
    this.nextCreate = undefined;
    return fault ? fault(perform) : perform();
  }

  get(id: string) {
    return this.hidden.has(id) ? undefined : this.volumes.get(id);
  }

  search(tag: string): string[] {
    return [...this.volumes.keys()].filter((id) => this.get(id)?.tag === tag);
  }
}

export function volumes(cloud: () => Cloud, style: Style, options: Partial<ManageOptions> = {}) {
  return controller("volumes")
    .for(Volume)
    .reports("Ready")
    .manage(
      {
        name: "volume",
        retain: ({ spec }) => spec.policy === "Retain",
        observeOnly: ({ spec }) => spec.policy === "Observe",
        ...options,
      },
      ({ metadata, spec }, ctx) => {
        if (!cloud().credentials) return waiting("NoCredentials", "There are no credentials");
        const name = style === "name" ? (spec.name ?? metadata.name) : undefined;
        return {
          id: name,
          adopt: spec.adopt,
          idempotent: style === "key",
          find: style === "tag" ? ({ tag }) => cloud().search(tag) : undefined,
          observe: ({ id }) => cloud().get(id),
          isOurs: style === "nothing" ? "trustEditors" : (volume, { tag }) => volume.tag === tag,
          mayAdopt: ({ tag }) => style === "nothing" || tag === undefined,
          create: ({ key, tag }) =>
            spec.size > 100
              ? stalled("TooLarge", "The most is 100")
              : cloud().create(spec.size, { name, tag, key: style === "key" ? key : undefined }),
          upToDate: ({ size }) => size === spec.size,
          update: ({ tag }, volume) => void Object.assign(volume, { size: spec.size, tag }),
          delete: ({ id }) => void cloud().volumes.delete(id),
          ready: ({ size }, id) => void Object.assign(ctx.status, { id, size }),
        };
      },
    );
}

export function volumeOperator(...args: Parameters<typeof volumes>) {
  return defineOperator({
    name: "volumes",
    installs: [Volume],
    setup: (manager) => void manager.add(volumes(...args)),
  });
}
