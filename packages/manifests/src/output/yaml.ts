import { stringify } from "yaml";
import type { ScalarTag, Tags } from "yaml";
import { exactDigits } from "@keelson/client";

/** Text that no version of YAML reads as anything else, but for the words below. */
const plain = /^(?:[A-Za-z/]|--[a-z])(?:[\w./=@,()'-]|:(?=[\w/])| (?=[\w(]))*$/;
const keyword = /^(?:y|n|yes|no|on|off|true|false|null)$/i;
/** Lines that a literal block keeps as they are. */
const block = /^[!-~][ -~]*\n[ -~\n]*$/;
/** What JSON leaves raw, but YAML refuses or takes for a line break. */
const unprintable = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/**
 * Objects as one stream of YAML documents. kubectl reads YAML 1.1 with additions of its own, so a string is quoted
 * unless it is plainly a word: `on`, `no` and `1e3` stay strings.
 *
 * @example
 * ```ts
 * process.stdout.write(toYaml(await operatorManifests(operator)));
 * ```
 */
export function toYaml(objects: readonly object[]): string {
  const options = {
    customTags: withSafeStrings,
    aliasDuplicateObjects: false,
    lineWidth: 0,
    blockQuote: "literal",
  } as const;
  return objects.map((object) => stringify(object, withDigits, options)).join("---\n");
}

function withDigits(_key: unknown, value: unknown): unknown {
  const digits = exactDigits(value);
  return digits ? BigInt(digits) : value;
}

function withSafeStrings(tags: Tags): Tags {
  return tags.map((tag) => {
    if (typeof tag === "string" || tag.tag !== "tag:yaml.org,2002:str") return tag;
    const original = tag as Required<ScalarTag>;
    const safe: ScalarTag["stringify"] = (item, context, ...rest) => {
      const text = String(item.value);
      if (plain.test(text) && !keyword.test(text)) return text;
      if (!context.implicitKey && block.test(text) && !/ $/m.test(text) && !text.endsWith("\n\n")) {
        return original.stringify(item, context, ...rest);
      }
      return JSON.stringify(text).replace(unprintable, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
    };
    return { ...original, stringify: safe };
  });
}
