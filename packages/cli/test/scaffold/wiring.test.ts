import { expect, test } from "vitest";
import { parseAst } from "vitest/node";
import { constantHolding, usesName, wire } from "../../src/scaffold/wiring.ts";

const wiring = {
  imports: [{ name: "Gadget", from: "./gadget.ts" }],
  installs: "Gadget",
  statements: (manager: string) => [`${manager}.add(task);`],
};
const head = 'import { defineOperator } from "keelson";\n';

test("it adds lines in the file's own layout", () => {
  const before = `${head}
export default defineOperator({
  name: "shop",
  installs: [
    Widget, // The first.
  ],
  setup(manager) {
    manager.add(widgets); // Keep this.
  },
});
`;
  const after = `${head}import { Gadget } from "./gadget.ts";

export default defineOperator({
  name: "shop",
  installs: [
    Widget, // The first.
    Gadget,
  ],
  setup(manager) {
    manager.add(widgets); // Keep this.
    manager.add(task);
  },
});
`;
  expect(wire(before, wiring)).toBe(after);
  expect(wire(before.replaceAll("\n", "\r\n"), wiring)).toBe(after.replaceAll("\n", "\r\n"));
});

test.each([
  "export default defineOperator({ name: 'a', setup(m) {} })",
  "export default defineOperator({ installs: [], async setup(m, { x }): Promise<void> { await x } });",
  "export default defineOperator({ installs: [A,], setup: (m: Manager) => { m.add(a) } });",
  "export default defineOperator({ 'installs': [A] as const, setup: async m => {\n\tm.add(a) // }\n} });",
  "export default defineOperator({ setup: function named(m) { m.add(() => { return 1 }) } });",
  "const installs: Kind[] = [A]\nfunction setup(m) {\n}\nconst it = defineOperator({ setup, installs })\nexport default it",
  "const go = async (m) => {}; export default defineOperator({ config: z.object({ setup: z.int(), installs: [] }), setup: go });",
  "// defineOperator({ setup(x) {} })\nexport default defineOperator({ /* setup(y) { */ setup(m) { log('}', `${{ a: `}` }.a} '`, /[/}']/g, a! / 2, (b) / 3) } });",
  "export default defineOperator({ setup(m) { if (a) /}/.test(b); for (const c of d) { m.add(c) } } });",
])("it finds its way in %j", (source) => {
  const wired = wire(head + source, wiring)!;
  expect(() => parseAst(wired, { lang: "ts" })).not.toThrow();
  expect(wired).toMatch(/\n\s*m\.add\(task\);\n\s*}(?: }\)|;? export|\nconst it)/);
  expect(wired).toMatch(/installs'?(?:: Kind\[\] =|:) \[(?:A, )?Gadget,?\]/);
  // What was there is still there, in order.
  let at = 0;
  for (const character of head + source) expect((at = wired.indexOf(character, at) + 1)).toBeGreaterThan(0);
});

test.each([
  "export { default } from './elsewhere.ts';",
  "export default defineOperator(options);",
  "export default defineOperator({ setup: (m) => m.add(a) });",
  "export default defineOperator({ setup: wrap((m) => {}) });",
  "export default defineOperator({ setup({ add }) {} });",
  "export default defineOperator({ setup(m) { if (off) { return; } m.add(a); } });",
  "export default defineOperator({ installs: kinds(), setup(m) {} });",
  "export default defineOperator({ ...base, setup(m) {} });",
  "const a = defineOperator({ setup(m) {} }), b = defineOperator({ setup(m) {} });",
  "export default defineOperator({ setup(m) { ",
])("it leaves %j alone", (source) => {
  expect(wire(head + source, wiring)).toBeUndefined();
});

test("it joins an import from the same module, once", () => {
  const imports = ["defineOperator", "certificates", "webhookServer"].map((name) => ({ name, from: "keelson" }));
  expect(wire(`${head}defineOperator({})`, { imports })).toContain(
    "import { defineOperator, certificates, webhookServer } from",
  );
});

test("it tells names from text, and finds the webhook server", () => {
  const source =
    "defineOperator({ setup(m) { const hooks = webhookServer({ certs }).mutate(A, f); a.b('c') /* d */ } })";
  expect(["hooks", "a", "b", "c", "d"].filter((name) => usesName(source, name))).toEqual(["hooks", "a"]);
  expect(constantHolding(source, "webhookServer")).toBe("hooks");
});
