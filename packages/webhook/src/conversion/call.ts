// One call of an author's conversion, with nothing saved or restored. It works on bodies: objects without `apiVersion`
// and `kind`, and with no annotation of saved.ts.
import { copy, isFields } from "@keelson/api";
import type { Fields } from "@keelson/api";
import { shapeOf } from "../json/shape.ts";
import type { Step } from "./steps.ts";
import { convertPartial, missingFrom, withoutKeyless } from "./partial.ts";
import { fieldOf, objectFrom, pruned, unknownNames, withUnknown } from "./schema.ts";

/** What a step made of a body. */
export interface Outcome {
  readonly body: Fields;
  /** Whether the source lacked a field that is required or has a default. */
  readonly partial: boolean;
  /** Whether it lacked one with a default, which only an object that an apply is pruning does. */
  readonly pruning: boolean;
}

/** Converts a body, and leaves out what the server would drop from the result. */
export function takeStep(step: Step, source: Fields): Outcome {
  const shape = shapeOf(step.from);
  const missing = missingFrom(shape, source);
  const call = (whole: unknown): Fields => callAuthor(step, whole as Fields);
  const partial = missing.length > 0;
  const result = (
    partial ? withoutKeyless(shapeOf(step.to), convertPartial(shape, source, missing, call) ?? {}) : call(source)
  ) as Fields;
  const metadata = { ...(source.metadata as Fields) };
  for (const key of ["labels", "annotations"]) metadata[key] = fieldOf(result.metadata, key);
  const body = { ...result, metadata: objectFrom(Object.keys(metadata), (key) => metadata[key]) };
  return { body, partial, pruning: missing.some((field) => field.default !== undefined) };
}

function callAuthor({ from, to, forth }: Step, source: Fields): Fields {
  const identity = { name: "", ...(from.scope === "Namespaced" && { namespace: "" }) };
  const given = copy({ ...source, metadata: { ...identity, ...(source.metadata as Fields) } });
  const returned = forth({ apiVersion: from.apiVersion, kind: from.kind, ...given });
  if (!isFields(returned) || returned instanceof Promise) {
    throw new Error("a conversion must return the converted object, and cannot be async");
  }
  const { apiVersion: _apiVersion, kind: _kind, ...fields } = returned;
  const metadata = objectFrom(["labels", "annotations"], (key) =>
    fieldOf(isFields(fields.metadata) && Object.hasOwn(fields.metadata, key) ? fields.metadata : source.metadata, key),
  );
  const { status = source.status } = fields;
  const reported = objectFrom(["conditions", "observedGeneration"], (key) => fieldOf(source.status, key));
  const result = { ...fields, status: isFields(status) ? { ...reported, ...status } : status, metadata };
  const unknown = unknownNames(shapeOf(from), source);
  return pruned(shapeOf(to), withUnknown(shapeOf(from), source, result), (key) => unknown.has(key)) as Fields;
}
