import { expect, test } from "vitest";
import { z } from "zod";
import { defineKind } from "@keelson/api";
import { crdOf } from "../../src/crd/crd.ts";
import { referenceOf } from "../../src/reference/reference.ts";

const page = (options: object) =>
  referenceOf("shop", [
    crdOf(defineKind({ group: "a.example", version: "v1", kind: "Thing", kstatus: false, ...options })),
  ]);

test("each field of each served version has a row", () => {
  const spec = z.object({
    size: z.int().min(1).default(2).describe("How many"),
    ports: z.array(z.object({ protocol: z.enum(["TCP", "UDP"]) })).max(3),
    labels: z.record(z.string(), z.string().max(9)).optional(),
  });
  const text = page({ spec, versions: { v0: { spec, served: false }, v2: { spec, deprecated: "Use v1" } } });
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      "| Thing | `a.example` | Namespaced | `v1`, `v2` |",
      "| `spec.size` | integer |  | `2` | How many<br>At least 1. |",
      "| `spec.ports` | list of object | Yes |  | At most 3 items. |",
      '| `spec.ports[*].protocol` | string | Yes |  | One of `"TCP"`, `"UDP"`. |',
      "| `spec.labels` | map of string |  |  | Each value: At most 9 characters. |",
      "**Deprecated.** Use v1",
    ]),
  );
  expect(text.match(/^### .*/gm)).toEqual(["### Thing v1", "### Thing v2"]);
});

test("users' text stays text", () => {
  const text = page({
    description: "- <script>x</script>\n\n# Title\n```",
    spec: z.object({
      "a|`b": z
        .string()
        .regex(/^(x|y)$/)
        .describe("a | b\r\n[link](https://x.example) *{{ y }}*"),
    }),
  });
  expect(text).toContain("\n\\- \\<script\\>x\\</script\\><br>\\# Title<br>\\`\\`\\`\n");
  const [row] = text.match(/^\| <code>.*/m)!;
  expect(row.split("|").map((cell) => cell.trim())).toEqual([
    "",
    '<code>spec\\["a&#124;\\`b"\\]</code>',
    "string",
    "Yes",
    "",
    "a &#124; b<br>\\[link\\](https\\://x.example) \\*\\{\\{ y \\}\\}\\*<br>Matches <code>^(x&#124;y)\\$</code>.",
    "",
  ]);
});
