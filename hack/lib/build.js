// Compiles packages/ into dist/. It is plain JavaScript because npm runs it, for a git install, on whatever Node it has.
//
// usage: node hack/lib/build.js [prepare|prepack|--out DIRECTORY]
// npm runs only `prepare` for a git install, and both scripts for a pack. pnpm runs `prepack` for both, and `prepare`
// on every install in the workspace. So npm builds in `prepare`, and pnpm in `prepack`.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

const [script, out] = process.argv.slice(2);
const dist = script === "--out" ? resolve(out) : "dist";
const underPnpm = basename(process.env.npm_execpath ?? "").startsWith("pn");
if (script === undefined || script === "--out" || script === (underPnpm ? "prepack" : "prepare")) build();

function build() {
  process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
  if (dist === "dist") rmSync("dist", { recursive: true, force: true });
  // Its output goes to stderr, since scripts read what `npm pack` prints.
  execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json", "--outDir", dist], {
    stdio: [0, 2, 2],
  });

  // The installed package is one tree, in which the workspace's names mean nothing.
  for (const file of readdirSync(dist, { recursive: true }).filter((path) => /\.(js|d\.ts)$/.test(path))) {
    const up = "../".repeat(file.split(sep).length - 1);
    const toPath = (_, keyword, name, entry = "index") => `${keyword}"${up}${name}/src/${entry}.js"`;
    const text = readFileSync(`${dist}/${file}`, "utf8");
    writeFileSync(`${dist}/${file}`, text.replaceAll(/(from |import |import\()"@keelson\/(\w+)(?:\/(\w+))?"/g, toPath));
  }

  for (const name of readdirSync("packages")) {
    copy(`${name}/src`, (path) => !path.endsWith(".ts") || path.endsWith(".d.ts"));
    copy(`${name}/templates`, () => true);
  }

  for (const entry of readdirSync(`${dist}/keelson/src`).filter((file) => file.endsWith(".js"))) {
    const path = `${dist}/keelson/src/${entry}`;
    writeFileSync(path, `import "../../../bin/require-node.js";\n${readFileSync(path, "utf8")}`);
    const map = JSON.parse(readFileSync(`${path}.map`, "utf8"));
    writeFileSync(`${path}.map`, JSON.stringify({ ...map, mappings: `;${map.mappings}` })); // One line down.
  }
}

function copy(directory, filter) {
  if (existsSync(`packages/${directory}`))
    cpSync(`packages/${directory}`, `${dist}/${directory}`, { recursive: true, filter });
}
