import { expect, test } from "vitest";
import { dynamicKind } from "@keelson/api";
import { Pod } from "@keelson/api/kinds";
import { rounds, seeded } from "@keelson/controlplane/test/support";
import { normalize } from "../../src/children/normalize.ts";

type Variable = { name: string; value?: string; valueFrom?: { secretKeyRef: { key: string } } };

/** What a kubelet gives the container. A value from elsewhere is not expanded. */
function environment(variables: Variable[]) {
  const found = new Map<string, string>();
  for (const { name, value = "", valueFrom } of variables) {
    const expanded = value.replace(/\$\$|\$\(([^)]*)\)/g, (text, other) =>
      other === undefined ? "$" : (found.get(other) ?? text),
    );
    found.set(name, valueFrom ? `$(A)${valueFrom.secretKeyRef.key}` : expanded);
  }
  return Object.fromEntries(found);
}

const specOf = (spec: object) => (normalize(Pod, { spec }) as any).spec;

test("repeated variables are merged so that the container sees the same values", () => {
  const random = seeded();
  const pieces = ["$(A)", "$(B)", "$(C)", "$$", "$$(A)", "x", "y", ":", "$", "(B)", "$("];
  for (let round = 0; round < rounds(3000, 100_000); round++) {
    const env = Array.from({ length: random.int(1, 6) }, (_, at): Variable => {
      const name = random.pick(["A", "B", "C"]);
      if (random.next() < 0.15) return { name, valueFrom: { secretKeyRef: { key: `${at}` } } };
      return { name, value: Array.from({ length: random.int(0, 3) }, () => random.pick(pieces)).join("") };
    });
    const merged: Variable[] = specOf({ containers: [{ env }] }).containers[0].env;
    expect(new Set(merged.map(({ name }) => name)).size).toBe(merged.length);
    expect(environment(merged), JSON.stringify(env)).toMatchObject(environment(env));
  }
});

test("an overridden variable leaves no trace where its value is plain text", () => {
  const env = [
    { name: "PATH", value: "/bin" },
    { name: "LOG", value: "info" },
    { name: "PATH", value: "$(PATH):/opt" },
    { name: "LOG", value: "debug" },
  ];
  expect(specOf({ containers: [{ env }] }).containers[0].env).toEqual([{ name: "PATH", value: "/bin:/opt" }, env[3]]);
});

test("repeated pull secrets, host aliases and ports are merged, and a custom kind's lists are not", () => {
  const spec = {
    imagePullSecrets: [{ name: "a" }, { name: "b" }, { name: "a" }],
    hostAliases: [
      { ip: "127.0.0.2", hostnames: ["a"] },
      { ip: "127.0.0.2", hostnames: ["b"] },
    ],
    containers: [
      { ports: [{ containerPort: 53 }, { containerPort: 53, protocol: "UDP" }, { containerPort: 53, name: "dns" }] },
    ],
  };
  expect(specOf(spec)).toEqual({
    imagePullSecrets: [{ name: "a" }, { name: "b" }],
    hostAliases: [{ ip: "127.0.0.2", hostnames: ["a", "b"] }],
    containers: [
      {
        ports: [
          { containerPort: 53, name: "dns" },
          { containerPort: 53, protocol: "UDP" },
        ],
      },
    ],
  });
  expect(normalize(dynamicKind({ apiVersion: "example.com/v1", kind: "Thing" }), { spec })).toEqual({ spec });
});
