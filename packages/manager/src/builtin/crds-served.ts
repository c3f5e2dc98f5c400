import { aborted, findCondition, resourceName } from "@keelson/api";
import type { Kind, ReadDeclaration } from "@keelson/api";
import { CustomResourceDefinition } from "@keelson/api/kinds";
import { gate } from "../runnable/gate.ts";
import type { Gate, RunContext, Runnable } from "../runnable/runnable.ts";

/**
 * A gate that is open while some CRDs are installed and served. Put it in `when` to wait for them. To work with or
 * without them, give it to `manager.add` instead, and read it with `ctx.isOpen`.
 */
export interface CrdsServed extends Gate, Runnable {
  /** The names of the CRDs that are not served. Until `known` opens, all of them. */
  readonly missing: readonly string[];
  /** Opens once the CRDs have been looked up, whatever was found. */
  readonly known: Gate;
}

/**
 * Makes a gate that is open while these CRDs are installed. Give each by name, such as `certificates.cert-manager.io`,
 * or as a kind, whose version must then be served. A CRD that is being deleted still counts, so that finalizers run. It
 * needs the right to read only these CRDs.
 *
 * @example
 * ```ts
 * manager.add(alerts, { when: [crdsServed(["prometheusrules.monitoring.coreos.com"])] });
 * ```
 */
export function crdsServed(crds: readonly (Kind | string)[]): CrdsServed {
  const wanted = crds.map((crd) => {
    const name = typeof crd === "string" ? crd : resourceName(crd);
    if (!name.includes(".") || (typeof crd !== "string" && crd.builtIn)) {
      throw new Error(`"${name}" is not the name of a CRD, which is PLURAL.GROUP for a kind that is not built in`);
    }
    return { name, version: typeof crd === "string" ? undefined : crd.version };
  });
  const names = [...new Set(wanted.map(({ name }) => name))];
  const read: ReadDeclaration<typeof CustomResourceDefinition> = {
    kind: CustomResourceDefinition,
    names,
    transform: withoutSchemas,
  };
  const unknown = "the CRDs have not been looked up yet";
  let missing: readonly string[] = names;

  async function run({ cache, signal, log }: RunContext): Promise<void> {
    try {
      const informer = names.length > 0 ? cache.watch(read) : undefined;
      await informer?.whenSynced(signal);
      const update = (): void => {
        const absent = wanted.filter(({ name, version }) => !serves(informer?.get({ name }), version));
        const before = state.reason;
        missing = [...new Set(absent.map(({ name }) => name))];
        if (missing.length === 0) state.open();
        else
          state.close(
            `not served: ${absent.map(({ name, version }) => (version ? `${name}/${version}` : name)).join(", ")}`,
          );
        if (state.reason !== before)
          log.info({ missing }, state.isOpen ? "The CRDs are served" : "Some CRDs are not served");
      };
      informer?.subscribe(update);
      update();
      known.open();
      await aborted(signal);
    } finally {
      missing = names;
      known.close(unknown);
      state.close(unknown);
    }
  }

  const name = `crds:${names.join("+")}`;
  const served: CrdsServed = {
    name,
    leader: false,
    run,
    declare: () => ({ reads: names.length > 0 ? [read] : [] }),
    subscribe: (listener) => state.subscribe(listener),
    get keeper() {
      return served;
    },
    get known() {
      return known;
    },
    get isOpen() {
      return state.isOpen;
    },
    get reason() {
      return state.reason;
    },
    get missing() {
      return missing;
    },
  };
  const state = gate(name, { reason: unknown });
  const known = gate(`${name}:known`, { reason: unknown, keeper: served });
  return served;
}

function serves(crd: CustomResourceDefinition | undefined, version: string | undefined): boolean {
  return (
    crd !== undefined &&
    findCondition(crd.status?.conditions, "Established")?.status === "True" &&
    crd.spec.versions.some((each) => each.served && (version === undefined || each.name === version))
  );
}

/** A schema can be megabytes, and is there twice where kubectl applied it. */
function withoutSchemas(crd: CustomResourceDefinition): CustomResourceDefinition {
  const versions = crd.spec.versions.map(({ name, served, storage }) => ({ name, served, storage }));
  return { ...crd, metadata: { ...crd.metadata, annotations: {} }, spec: { ...crd.spec, versions } };
}
