import { digest } from "@keelson/api";
import type { KubeObject } from "@keelson/api";
import { appliedFields } from "@keelson/cache";
import { alsoPrefix, appliedByAnnotation, digestAnnotation } from "../types/marks.ts";
import type { FieldSet } from "../util/field-set.ts";

/**
 * Which controllers apply a child. Each keeps a record of its own on it, so that several can share the child without
 * undoing each other. Another applier is a peer, whose fields and claim are respected, or an earlier name of this
 * controller or of one beside it.
 */
export class Appliers {
  readonly #manager: string;
  readonly #operator: string;
  readonly #controller: string;
  readonly #alsoAnnotation: string;
  readonly #operatorHas: (controller: string) => boolean;

  constructor(operator: string, controller: string, operatorHas: (controller: string) => boolean) {
    this.#manager = `${operator}/${controller}`;
    this.#operator = operator;
    this.#controller = controller;
    this.#alsoAnnotation = alsoPrefix + digest(this.#manager).slice(0, 10);
    this.#operatorHas = operatorHas;
  }

  /** The fields that this controller manages by apply. */
  fieldsOf(child: KubeObject): FieldSet | undefined {
    return appliedFields(child)?.[this.#manager] as FieldSet | undefined;
  }

  /** The digest of what this controller last applied, if it has a record on the child. */
  digestOf({ metadata: { annotations } }: KubeObject): string | undefined {
    if (annotations?.[appliedByAnnotation] === this.#manager) return annotations[digestAnnotation] ?? "";
    return annotations?.[this.#alsoAnnotation]?.split(" ")[1];
  }

  /** The annotations that record an apply over `live`. */
  record(live: KubeObject | undefined, digest: string): Record<string, string> {
    const first = live?.metadata.annotations?.[appliedByAnnotation];
    // Another operator's controller is displaced once. If it is still at work it then finds its fields, and joins.
    const joins =
      first !== undefined &&
      first !== this.#manager &&
      (this.#isLocal(first) ? this.isSibling(first) : this.fieldsOf(live!) !== undefined);
    if (joins) return { [this.#alsoAnnotation]: `${this.#manager} ${digest}` };
    return { [appliedByAnnotation]: this.#manager, [digestAnnotation]: digest };
  }

  /** The keys of this controller's record on a child. */
  recordKeys({ metadata: { annotations } }: KubeObject): string[] {
    const first = annotations?.[appliedByAnnotation] === this.#manager;
    return first ? [appliedByAnnotation, digestAnnotation] : [this.#alsoAnnotation];
  }

  /** The other controllers that apply a child, and are still at work as far as can be told. */
  peersOf({ metadata: { annotations = {} } }: KubeObject): string[] {
    return Object.entries(annotations)
      .filter(([key]) => key === appliedByAnnotation || key.startsWith(alsoPrefix))
      .map(([, value]) => value.split(" ")[0]!)
      .filter((manager) =>
        this.#isLocal(manager) ? this.isSibling(manager) : !this.#operatorHas(controllerIn(manager)),
      );
  }

  /** The managers under which this controller applied a child before it or its operator was renamed. */
  formerNames(child: KubeObject): string[] {
    if (this.fieldsOf(child)) return [];
    const first = child.metadata.annotations?.[appliedByAnnotation];
    return Object.keys(appliedFields(child) ?? {}).filter(
      (manager) => controllerIn(manager) === this.#controller || (manager === first && this.isRetired(manager)),
    );
  }

  /** Whether a manager is another controller of this operator. */
  isSibling(manager: string): boolean {
    return manager !== this.#manager && this.#isLocal(manager) && this.#operatorHas(controllerIn(manager));
  }

  /** Whether a manager is a controller that this operator no longer has. */
  isRetired(manager: string): boolean {
    return manager !== this.#manager && this.#isLocal(manager) && !this.#operatorHas(controllerIn(manager));
  }

  #isLocal(manager: string): boolean {
    return manager.startsWith(`${this.#operator}/`);
  }
}

function controllerIn(manager: string): string {
  return manager.slice(manager.indexOf("/") + 1);
}
