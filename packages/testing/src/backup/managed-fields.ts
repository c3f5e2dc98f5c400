import { deepEqual, isFields } from "@keelson/api";
import type { Fields, KubeObject } from "@keelson/api";

/** The part of an object that these of its field managers wrote. An item of a list keeps its keys. */
export function managedPart(object: KubeObject, chosen: (manager: string) => boolean): Fields {
  const entries = (object.metadata.managedFields ?? []).filter(({ manager = "" }) => chosen(manager));
  const sets = entries.flatMap(({ fieldsV1 }) => (fieldsV1 && Object.keys(fieldsV1).length > 0 ? [fieldsV1] : []));
  return sets.length === 0 ? {} : (partOf(object, sets as Fields[]) as Fields);
}

function partOf(value: unknown, sets: readonly Fields[]): unknown {
  const members = sets.flatMap((set) => Object.entries(set) as [string, Fields][]).filter(([step]) => step !== ".");
  if (members.length === 0) return value;
  if (Array.isArray(value)) {
    return (value as unknown[]).flatMap((item) => {
      const own = members.filter(([step]) => names(step, item));
      if (own.length === 0) return [];
      const part = partOf(
        item,
        own.map(([, set]) => set),
      );
      return [isFields(part) ? { ...(JSON.parse(own[0]![0].slice(2)) as Fields), ...part } : part];
    });
  }
  if (!isFields(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, field]) => {
      const own = members.filter(([step]) => step === `f:${key}`).map(([, set]) => set);
      return own.length === 0 ? [] : [[key, partOf(field, own)]];
    }),
  );
}

/** Whether a step of a field set names this item of a list, by its keys or its value. */
function names(step: string, item: unknown): boolean {
  if (step.startsWith("v:")) return deepEqual(JSON.parse(step.slice(2)), item);
  if (!step.startsWith("k:") || !isFields(item)) return false;
  return Object.entries(JSON.parse(step.slice(2)) as Fields).every(([key, value]) => deepEqual(item[key], value));
}
