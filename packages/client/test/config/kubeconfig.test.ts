import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { folder } from "../support.ts";

const config = `current-context: 1.10
contexts:
- {name: 1.1, context: {cluster: c, namespace: wrong}}
- {name: 1.10, context: {cluster: c, user: no, namespace: 007}}
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", insecure-skip-tls-verify: yes}}]
users:
- name: no
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: aws
      args: [012345678901, 1e3, 0x1F, True, 12345678901234567890]
      env: [{name: ON, value: 1.0}]
`;

function read(content: string | Buffer) {
  const kubeconfig = join(folder({}), "config");
  writeFileSync(kubeconfig, content);
  return loadConfig({ kubeconfig });
}

test.each<[string, string | Buffer]>([
  ["UTF-8", config],
  ["UTF-16 with CRLF", Buffer.from(`\uFEFF${config.replaceAll("\n", "\r\n")}`, "utf16le")],
  ["a file with a Latin-1 comment", Buffer.from(`# é\n${config}`, "latin1")],
  ["a file with a repeated key and a second document", `current-context: other\n${config}---\n[`],
])("unquoted text keeps its spelling, in %s", async (_, content) => {
  expect(await read(content)).toMatchObject({
    namespace: "007",
    insecure: true,
    exec: { args: ["012345678901", "1e3", "0x1F", "True", "12345678901234567890"], env: { ON: "1.0" } },
  });
});

test("a mistake is named by its line, and quotes nothing", async () => {
  await expect(read(`${config}    token: "hunter2\n`)).rejects.toThrow(/config, line 14: .*quoted text(?!.*hunter2)/);
  await expect(read(Buffer.from(config, "utf16le"))).rejects.toThrow("Save it as UTF-8");
});
