// One object in another version, with nothing lost. At each step to or from the hub:
//
// 1. The author's function converts it (call.ts), even if the object is partial (partial.ts).
// 2. What was saved when it last left the target version is restored, except where it has been edited (losses.ts).
// 3. The result is converted back, and whatever that would lose is saved in the result's annotations (saved.ts).
import { deepEqual, isFields } from "@keelson/api";
import type { Fields, Kind } from "@keelson/api";
import { fits, shapeOf } from "../json/shape.ts";
import { assertWritable } from "../json/stringify.ts";
import { reversed } from "./steps.ts";
import type { Conversions, Step } from "./steps.ts";
import { LossFinder, marksOf, restored } from "./losses.ts";
import { hasMark, joinSaved, readSaved, splitSaved, withoutVersion, writeSaved } from "./saved.ts";
import type { Annotations } from "./saved.ts";
import { defaulted, fieldOf, keysOf, pruned } from "./schema.ts";
import { takeStep } from "./call.ts";

/** An object as its body, and the annotations of saved.ts. */
export interface Parts {
  readonly body: Fields;
  readonly saved: Annotations;
}

/** Converts an object. `exact` has the digits of its large numbers, and gains those of any that are restored. */
export function convert(
  converter: Conversions,
  object: Fields,
  apiVersion: string,
  exact: Map<number, string> = new Map(),
): Fields {
  const result = convertUnchecked(converter, object, apiVersion, exact);
  assertWritable(result, "", exact);
  return result;
}

/** Like `convert`, for a caller that checks what it writes as JSON. */
export function convertUnchecked(
  converter: Conversions,
  object: Fields,
  apiVersion: string,
  exact: Map<number, string> = new Map(),
): Fields {
  const steps = converter.steps(object.kind as string, object.apiVersion as string, apiVersion);
  if (steps.length === 0) return object;
  const { body, saved } = steps.reduce(
    (parts, step) => convertParts(step, parts, exact),
    partsOf(steps[0]!.from, object),
  );
  return { apiVersion, kind: object.kind, ...body, metadata: joinSaved(body.metadata as Fields, saved) };
}

/** An object with the defaults that the server would have given it. */
export function withDefaults(kind: Kind, object: Fields): Fields {
  return defaulted(shapeOf(kind), object) as Fields;
}

/** Takes an object apart. An apply that prunes all of a field's members leaves a `null`, which is dropped. */
export function partsOf(
  kind: Kind,
  { apiVersion: _apiVersion, kind: _kind, metadata: given, ...fields }: Fields,
): Parts {
  const entries = Object.entries(isFields(given) ? given : {}).filter(([, value]) => value !== null);
  const [metadata, saved] = splitSaved(Object.fromEntries(entries));
  return { body: { ...(pruned(shapeOf(kind), fields, () => true) as Fields), metadata }, saved };
}

/** One step, with what was saved for its target restored and what its source would lose saved. */
export function convertParts(step: Step, { body: source, saved }: Parts, exact: Map<number, string>): Parts {
  const { from, to } = step;
  const outcome = takeStep(step, source);
  const body = withRestored(step, source, outcome.body, outcome.partial, saved, exact);
  const others = withoutVersion(withoutVersion(saved, to.version), from.version);
  const base = roundTrip(step, body);
  const finder = new LossFinder();
  const loss = base && finder.find(shapeOf(from), contentOf(source), base, "/");
  // While an apply prunes, the key alone keeps the whole object's losses, whose missing marks then keep defaults out.
  if (!loss && !outcome.pruning) return { body, saved: others };
  return { body, saved: { ...others, ...writeSaved(from.version, loss ?? { fields: {} }, finder.marks, exact) } };
}

function withRestored(
  step: Step,
  source: Fields,
  plain: Fields,
  partial: boolean,
  saved: Annotations,
  exact: Map<number, string>,
): Fields {
  const { to } = step;
  const finished = (body: Fields): Fields => (partial ? body : withDefaults(to, body));
  try {
    const loss = readSaved(saved, to.version, exact);
    if (!loss) return finished(plain);
    const marks = marksOf(loss);
    const isMarked = (mark: string): boolean => hasMark(saved, to.version, mark);
    const restore = (except: ReadonlySet<string>): Fields => {
      const content = restored(loss, contentOf(plain), (mark) => isMarked(mark) && !except.has(mark));
      const { apiVersion: _apiVersion, kind: _kind, ...fields } = content as Fields;
      if (!fits(shapeOf(to), fields)) throw new TypeError("A saved value has the wrong type");
      assertWritable(fields, "", exact);
      return { ...(pruned(shapeOf(to), fields, () => true) as Fields), metadata: plain.metadata };
    };
    const all = restore(new Set());
    if (partial || !marks.every(isMarked)) return all;

    // A saved value may undo an edit from another place, as one that chooses between two fields does.
    const content = contentOf(source);
    const changesOf = (body: Fields): string[] => {
      const returned = roundTrip(step, finished(body));
      // The source's defaults are no edit.
      return differences(content, returned && withDefaults(step.from, returned), "");
    };
    const changes = changesOf(all);
    const anyway = new Set(changes.length > 0 ? changesOf(plain) : []);
    const keepsEdits = (found: readonly string[]): boolean => found.every((path) => anyway.has(path));
    if (keepsEdits(changes)) return finished(all);
    const left = new Set(marks);
    if (!keepsEdits(changesOf(restore(left)))) return finished(plain);
    for (const mark of marks) if (left.delete(mark) && !keepsEdits(changesOf(restore(left)))) left.add(mark);
    return finished(restore(left));
  } catch {
    // An annotation that someone has damaged must not make the object, and every list of its kind, unreadable.
    return finished(plain);
  }
}

/** What a result would be in its source version, unless the author's function refuses it. */
function roundTrip(step: Step, result: Fields): Fields | undefined {
  try {
    return contentOf(takeStep(reversed(step), result).body);
  } catch {
    return undefined;
  }
}

function contentOf({ metadata: _metadata, ...content }: Fields): Fields {
  return content;
}

/** The paths at which two values differ. */
export function differences(a: unknown, b: unknown, path: string): string[] {
  if (deepEqual(a, b)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((item, at) => differences(item, b[at], `${path}[${at}]`));
  }
  if (!isFields(a) || !isFields(b)) return [path];
  return keysOf(a, b).flatMap((key) => differences(fieldOf(a, key), fieldOf(b, key), `${path}.${key}`));
}
