import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { execute, keelson } from "../support/cli.ts";
import { repository } from "../support/install.ts";

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "keelson build #%-")));
afterAll(() => rmSync(scratch, { recursive: true }));

function write(directory: string, files: Record<string, string | object>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), typeof content === "string" ? content : JSON.stringify(content));
  }
}

/** A project with these files, and links to these packages of the repository. */
function project(files: Record<string, string | object>, ...packages: string[]) {
  const directory = mkdtempSync(join(scratch, "project-"));
  write(directory, { "package.json": { type: "module" }, "node_modules/.keep": "", ...files });
  for (const name of packages) {
    const from = join(repository, name === "keelson" ? "e2e" : "", "node_modules", name);
    symlinkSync(realpathSync(from), join(directory, "node_modules", name));
  }
  return directory;
}

/** Builds, moves the bundle, deletes the project, and runs the bundle. */
async function runBundle(directory: string, ...flags: string[]) {
  const built = await keelson("build", directory, "--out", join(directory, "dist"), ...flags);
  expect(built.code, built.stderr).toBe(0);
  const out = `${directory}-moved`;
  renameSync(join(directory, "dist"), out);
  rmSync(directory, { recursive: true });
  const { code, stdout, stderr } = await execute(process.execPath, [join(out, "main.js")]);
  expect(code, stderr).toBe(0);
  return { lines: stdout.trim().split("\n"), out, said: built.stderr };
}

const imports = `import { existsSync, readdirSync, readFileSync } from "node:fs"; import { createRequire } from "node:module"; import { dirname, join } from "node:path"; import { fileURLToPath } from "node:url"; import { Worker } from "node:worker_threads";`;

test("files, workers and computed imports work from a bundle, which holds nothing else of the project", async () => {
  const { lines, out } = await runBundle(
    project({
      ".env": "SECRET=1",
      "data/a.txt": "a",
      "templates/b.txt": "b",
      "src/c.txt": "c",
      "src/d.json": '"d"',
      "src/script.js": 'import "left-pad";',
      "src/old/e.txt": "e",
      "src/old/read.cjs": 'module.exports = require("fs").readFileSync(`${__dirname}/e.txt`, "utf8");',
      "src/stores/f.ts": 'export default "f";',
      "src/shared.ts": "export const g: string = 'g'; export const isMain = import.meta.main;",
      "src/worker.ts":
        'import { parentPort } from "node:worker_threads"; import { g } from "./shared.ts"; parentPort!.postMessage(g);',
      "src/main.ts": `${imports}
        import { once } from "node:events";
        import e from "./old/read.cjs";
        import { isMain } from "./shared.ts";
        const __dirname = dirname(fileURLToPath(import.meta.url));
        const require = createRequire(import.meta.url);
        const template = (name: string) => readFileSync(join(__dirname, "..", "templates", name), "utf8");
        const store = process.argv[2] ?? "f";
        console.log(readFileSync(new URL("../data/a.txt", import.meta.url), "utf8"));
        console.log(template("b.txt"));
        console.log(readFileSync(import.meta.dirname + "/c.txt", "utf8"));
        console.log(require("./d.json"));
        console.log(e);
        console.log((await import(\`./stores/\${store}.ts\`)).default);
        console.log((await once(new Worker(new URL("worker.ts", import.meta.url)), "message"))[0]);
        console.log(readFileSync(join(__dirname, "script.js"), "utf8"));
        console.log(existsSync(join(__dirname, "local.yaml")), import.meta.main, isMain);`,
    }),
  );
  expect(lines).toEqual([..."a b c d e f g".split(" "), 'import "left-pad";', "false true false"]);
  expect(readdirSync(out, { recursive: true }).filter((path) => /\.env|node_modules/.test(String(path)))).toEqual([]);
});

test("dependencies that read files, load by name or are native go along whole, and exist once", async () => {
  const { lines, said } = await runBundle(
    project(
      {
        "package.json": { type: "module", dependencies: { plugin: "1" } },
        "node_modules/reader/package.json": { dependencies: { state: "1" } },
        "node_modules/reader/words.txt": "words",
        "node_modules/reader/index.js": `exports.words = require("fs").readFileSync(__dirname + "/words.txt", "utf8");
          exports.state = require("state"); exports.load = (name) => require(name); exports.other = require("undeclared");`,
        ...Object.fromEntries(
          ["state", "undeclared", "plugin", "lazy"].map((name) => [`node_modules/${name}/package.json`, {}]),
        ),
        "node_modules/state/index.js": "module.exports = {};",
        "node_modules/undeclared/index.js": 'module.exports = "undeclared";',
        "node_modules/plugin/index.js": 'module.exports = "plugin";',
        "node_modules/lazy/index.js": 'exports.name = "lazy"; exports.never = () => require("not-installed");',
        "node_modules/assets/logo.txt": "logo",
        "src/main.ts": `${imports}
          import reader from "reader"; import state from "state"; import lazy from "lazy"; import { format } from "oxfmt";
          console.log(reader.words, reader.state === state, reader.load("plug" + "in"), reader.other, lazy.name);
          console.log(readFileSync(new URL(import.meta.resolve("assets/logo.txt")), "utf8"));
          console.log((await format("a.js", "a( 1 )")).code);`,
      },
      "oxfmt",
    ),
  );
  expect(lines).toEqual(["words true plugin undeclared lazy", "logo", "a(1);"]);
  expect(said).toMatch(/package reader[^]*native code is for/);
});

test("import() gives every export of a CommonJS module, also through export *", async () => {
  const { lines } = await runBundle(
    project({
      "node_modules/old/package.json": {},
      "node_modules/old/index.js": 'exports.__esModule = true; exports.name = "name"; exports.default = "inner";',
      "node_modules/old/wrapper.mjs": 'export * from "./index.js";',
      "src/main.ts": `const old = await import("old");
        console.log(old.name, old.default.default, (await import("old/wrapper.mjs")).name, old === (await import("old")));
        console.log(await import("not-installed").catch(() => "optional"));`,
    }),
  );
  expect(lines).toEqual(["name inner name true", "optional"]);
});

test("what the main module begins by importing runs first and once, before whole packages and shared code", async () => {
  const { lines } = await runBundle(
    project({
      "node_modules/whole/package.json": {},
      "node_modules/whole/index.js": 'console.log("whole"); exports.folder = __dirname;',
      "src/setup.ts": 'console.log("setup");',
      "src/shared.ts": 'console.log("shared"); export const shared = 1;',
      "src/late.ts": 'import "./shared.ts";',
      "src/main.ts": `${imports} import "./setup.ts"; import { shared } from "./shared.ts"; import whole from "whole";
        await import("./late.ts");`,
    }),
  );
  expect(lines).toEqual(["setup", "shared", "whole"]);
});

test("as in Node: an import for its effect keeps its place in any file, a worker and a late module", async () => {
  const say = (word: string) => `process.getBuiltinModule("fs").writeSync(1, "${word}\\n");`;
  const { lines } = await runBundle(
    project({
      "node_modules/whole/package.json": {},
      "node_modules/whole/index.js": `${say("whole")} exports.folder = __dirname;`,
      "node_modules/later/package.json": {},
      "node_modules/later/index.js": `${say("later")} exports.folder = __dirname;`,
      "node_modules/env/package.json": { sideEffects: false },
      "node_modules/env/config.js": say("env"),
      "src/first.ts": `import { b } from "./cycle.ts"; ${say("first")} export const a = b;`,
      "src/cycle.ts": `import { a } from "./first.ts"; ${say("cycle")} export const b = () => a;`,
      "src/setup.ts": say("setup"),
      "src/prepare.ts": say("prepare"),
      "src/shared.ts": `${say("shared")} export const shared = 1;`,
      "src/operator.ts": `import "env/config.js"; import whole from "whole"; import "./setup.ts";
        export * from "./shared.ts"; ${say("operator")}`,
      "src/late.ts": `import "./prepare.ts"; import later from "later"; export const name = "late";`,
      "src/worker.ts": `import "./prepare.ts"; import whole from "whole"; import { shared } from "./shared.ts"; ${say("worker")}`,
      "src/main.ts": `${imports} import { a } from "./first.ts"; import { shared } from "./operator.ts";
        process.getBuiltinModule("fs").writeSync(1, (await import("./late.ts")).name + "\\n");
        new Worker(new URL("worker.ts", import.meta.url));`,
    }),
  );
  expect(lines.slice(0, 11).join(" ")).toBe("cycle first env whole setup shared operator prepare later late prepare");
  expect(lines.slice(11).toSorted()).toEqual(["shared", "whole", "worker"]);
});

test("as in Node: import() of a pattern gives every export of a CommonJS module", async () => {
  const { lines } = await runBundle(
    project({
      "src/x/a.cjs": 'exports.name = "a";',
      "src/x/deep/b.cjs": 'exports.name = "b";',
      "src/x/notes.md": "Not code.",
      "src/c.cjs": 'exports.name = "c";',
      "src/main.ts": `const load = (name: string) => import(\`./x/\${name}.cjs\`);
        const either = (name?: string) => import(name ? "./x/" + name + ".cjs" : "./c.cjs");
        console.log((await load("a")).name, (await load("deep/b")).name, (await either()).name);
        console.log((await load("a")) === (await either("a")), await load("absent").catch((error) => error.code));`,
    }),
  );
  expect(lines).toEqual(["a b c", "true ERR_MODULE_NOT_FOUND"]);
});

test("as in Node: a folder that is written into is there, without what it held", async () => {
  const { lines, out } = await runBundle(
    project({
      "data/secret": "secret",
      "logs/old/secret": "secret",
      "src/main.ts": `${imports} import { writeFileSync } from "node:fs";
        writeFileSync(new URL("../data/x", import.meta.url), "x");
        writeFileSync(join(import.meta.dirname, "../logs/old", String(1)), "x");
        console.log("written");`,
    }),
  );
  expect(lines).toEqual(["written"]);
  expect(["data", "logs/old"].map((name) => readdirSync(join(out, "files", name)))).toEqual([["x"], ["1"]]);
});

test("as in Node: this is the global object in a dependency's function that is called alone", async () => {
  const sources = {
    called: "module.exports = (function () { return this; })() === globalThis;",
    named: "function root() { return this; } module.exports = root() === globalThis;",
    nothing: "var root = function () { return this; }; module.exports = root.call(null) === globalThis;",
    umd: "(function (make) { module.exports = make(); })(function () { return this === globalThis; });",
    wrapper: "function wrap(f) { return f.apply(this, [1]); } module.exports = wrap(Boolean);",
    guarded: "function A() { if (!(this instanceof A)) return new A(); this.a = true; } module.exports = A().a;",
    method:
      "(function () { this.a = { b: true, c: function () { return this.b; } }; module.exports = this.a.c(); }).call(this);",
  };
  const { lines, out } = await runBundle(
    project({
      ...Object.fromEntries(Object.entries(sources).map(([name, code]) => [`node_modules/${name}/index.js`, code])),
      ...Object.fromEntries(Object.keys(sources).map((name) => [`node_modules/${name}/package.json`, {}])),
      "src/main.ts": Object.keys(sources)
        .map((name) => `import ${name} from "${name}"; console.log(${name});`)
        .join("\n"),
    }),
  );
  expect(lines).toEqual(Object.keys(sources).map(() => "true"));
  expect(readdirSync(join(out, "files/node_modules"))).toEqual(["called", "named", "nothing", "umd"]);
});

test("as in Node, or refused: the global this, an effect within a cycle, and a write by a relative path", async () => {
  const directory = project({
    "data/a.txt": "a",
    "src/old.cjs": "(function () {\n  this.name = 1;\n})();",
    "src/register.ts": 'import { all } from "./main.ts";',
    "src/main.ts": `import old from "./old.cjs"; import { writeFileSync } from "node:fs";
      import "./register.ts";
      export const all = writeFileSync("data/x", "x");`,
  });
  const { code, stderr } = await keelson("build", directory, "--out", join(directory, "dist"));
  expect(code).toBe(1);
  expect(stderr).toMatch(/src\/old.cjs:2 .*globalThis/);
  expect(stderr).toMatch(/src\/main.ts:2 .*cycle.*a file of its own/);
  expect(stderr).toMatch(/src\/main.ts:3 writes into data .*mkdir/);
});

test("dependencies that need sloppy mode, module.parent or an import in a string go along whole", async () => {
  const sources = {
    undeclared: "module.exports = function () { for (i = 0; i < 2; i++); return i; };",
    callee: "module.exports = function () { return typeof arguments.callee; };",
    parent: 'const part = require("./part.js"); module.exports = part;',
    hidden: 'module.exports = async () => (await new Function("m", "return import(m)")("./part.mjs")).default;',
    declared: "module.exports = function (a, { b } = {}) { var c; a = b = c = 3; return a; };",
  };
  const { lines, out } = await runBundle(
    project({
      ...Object.fromEntries(Object.entries(sources).map(([name, code]) => [`node_modules/${name}/index.js`, code])),
      ...Object.fromEntries(Object.keys(sources).map((name) => [`node_modules/${name}/package.json`, {}])),
      "node_modules/parent/part.js": 'module.exports = () => (module.parent ? "library" : "command");',
      "node_modules/hidden/part.mjs": 'export default "part";',
      "src/main.ts": Object.keys(sources)
        .map((name) => `import ${name} from "${name}"; console.log(await ${name}());`)
        .join("\n"),
    }),
  );
  expect(lines).toEqual(["2", "function", "library", "part", "3"]);
  expect(readdirSync(join(out, "files/node_modules"))).toEqual(["callee", "hidden", "parent", "undeclared"]);
});

test("pino's transports work, by name and by path", async () => {
  const transport = (word: string) =>
    `export default () => new (process.getBuiltinModule("stream").Writable)({ write(_line, _encoding, done) {
      process.getBuiltinModule("fs").writeSync(1, "${word}\\n"); done(); } });`;
  const { lines } = await runBundle(
    project(
      {
        "package.json": { type: "module", devDependencies: { "pino-named": "1" } },
        "node_modules/pino-named/package.json": { type: "module", main: "index.js" },
        "node_modules/pino-named/index.js": transport("named"),
        "src/own.js": transport("own"),
        "src/main.ts": `${imports} import pino from "pino";
          pino({ transport: { targets: [{ target: "pino-named" }, { target: join(import.meta.dirname, "own.js") }] } }).info("x");`,
      },
      "pino",
    ),
  );
  expect(lines.toSorted()).toEqual(["named", "own"]);
});

test("what keelson loads late is in the bundle, a stack names the sources, and compile.js runs nothing", async () => {
  const user = {
    "auth-provider": { name: "gcp", config: { "access-token": "token", expiry: "2999-01-01T00:00:00Z" } },
  };
  const { lines, out } = await runBundle(
    project(
      {
        kubeconfig: {
          "current-context": "a",
          contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
          clusters: [{ name: "a", cluster: { server: "https://127.0.0.1:1" } }],
          users: [{ name: "a", user }],
        },
        "src/fail.ts": 'type Unused = 1;\n\nexport function fail(): never {\n  throw new Error("boom");\n}',
        "src/main.ts": `${imports} import { z } from "keelson"; import { connect, parseManifests } from "keelson/client";
          import { fail } from "./fail.ts";
          console.log(parseManifests("apiVersion: v1\\nkind: Pod", "text")[0]!.kind, typeof z.locales.de);
          const client = await connect({ kubeconfig: join(import.meta.dirname, "../kubeconfig") });
          const options: any = {};
          await (await client.kubeConfig()).applyToHTTPSOptions(options);
          console.log(options.headers.Authorization);
          await client.close();
          try { fail(); } catch (error) { console.log((error as Error).stack); }`,
      },
      "keelson",
    ),
  );
  expect(lines.slice(0, 4)).toEqual(["Pod function", "Bearer token", "Error: boom", "    at fail (src/fail.ts:4:9)"]);

  const cache = join(scratch, "cache");
  const run = (script: string) =>
    execute("env", [
      `NODE_COMPILE_CACHE=${cache}`,
      "NODE_DEBUG_NATIVE=COMPILE_CACHE",
      process.execPath,
      join(out, script),
    ]);
  expect(await run("compile.js")).toMatchObject({ code: 0, stdout: "" });
  expect((await run("main.js")).stderr).toMatch(/lib\/main-\w+\.js was accepted/);
});

test("a bundle speaks to a SOCKS proxy, whose library keelson loads with import()", async () => {
  const main = `import { once } from "node:events"; import { writeFileSync } from "node:fs"; import { createServer } from "node:net";
    import { connect } from "keelson/client"; import { Pod } from "keelson/kinds";
    const proxy = createServer((socket) => socket.once("data", ([version]) => { console.log(version); process.exit(); }));
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    const address = "127.0.0.1:" + (proxy.address() as any).port;
    const kubeconfig = process.argv[1] + ".kubeconfig";
    writeFileSync(kubeconfig, JSON.stringify({
      "current-context": "a",
      contexts: [{ name: "a", context: { cluster: "a" } }],
      clusters: [{ name: "a", cluster: { server: "https://" + address, "proxy-url": "socks5://" + address } }],
    }));
    await (await connect({ kubeconfig })).get(Pod, { namespace: "a", name: "a" });`;
  expect((await runBundle(project({ "src/main.ts": main }, "keelson"))).lines).toEqual(["5"]);
});

test("what would fail in production fails the build, with its line and what to do", async () => {
  const problems: [code: string, advice: string][] = [
    ["await import(process.argv[2]!);", "whose name is computed"],
    ["createRequire(import.meta.url)(process.argv[2]!);", "whose name is computed"],
    ["new Worker(join(import.meta.dirname, process.argv[2]!));", "runs a file whose name is computed"],
    ["new Worker(\"require('left-pad')\", { eval: true });", "whose name is computed"],
    ['readFileSync(join(import.meta.dirname, "absent.txt"));', "src/absent.txt, which does not exist"],
    ['readFileSync("data/a.txt");', 'join(import.meta.dirname, "../data/a.txt")'],
    ['readdirSync(join(process.cwd(), "data"));', 'join(import.meta.dirname, "../data")'],
    ["console.log(import.meta.dirname);", "--include"],
    ['readFileSync(join(import.meta.dirname, "..", process.argv[2]!));', "--include"],
    ["if (process.argv[1] === fileURLToPath(import.meta.url)) console.log();", "import.meta.main"],
    ['console.log(new URL("main.ts", import.meta.url));', "--include"],
    ['import.meta.resolve("not-installed");', "Install it"],
  ];
  const directory = project({
    "data/a.txt": "a",
    "src/main.ts": [imports, ...problems.map(([code]) => code)].join("\n"),
  });
  const { code, stderr } = await keelson("build", directory, "--out", join(directory, "dist"));
  expect([code, existsSync(join(directory, "dist"))]).toEqual([1, false]);
  for (const [at, [source, advice]] of problems.entries()) {
    expect(
      stderr.split("\n").find((line) => line.includes(`src/main.ts:${at + 2} `)),
      source,
    ).toContain(advice);
  }
});

test("--include names what a path that cannot be followed reads", async () => {
  const main = `${imports} const read = (from: string) => readFileSync(join(from, "../data/a.txt"), "utf8");
    console.log(read(import.meta.dirname));`;
  const directory = project({ "data/a.txt": "a", "src/main.ts": main });
  expect((await runBundle(directory, "--include", join(directory, "data"))).lines).toEqual(["a"]);
});

test("a wrong --out loses nobody's files", async () => {
  const directory = project({ "src/main.ts": "console.log(1);", "mine/main.js": "mine" });
  const build = (out: string) => keelson("build", directory, "--out", join(directory, out));
  const before = readdirSync(directory, { recursive: true });
  for (const refused of await Promise.all([".", "..", "mine", "mine/main.js"].map(build))) {
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("Nothing was written") });
  }
  expect(readdirSync(directory, { recursive: true })).toEqual(before);

  // Building again removes what the last build wrote, and only that, even if its list says more.
  await build("dist");
  const listing = JSON.parse(readFileSync(join(directory, "dist/.keelson-build"), "utf8"));
  write(directory, {
    "src/main.ts": "console.log(2);",
    "dist/lib/notes.txt": "notes",
    "dist/.keelson-build": [...listing, "../mine/main.js", "link/main.js"],
  });
  symlinkSync("../mine", join(directory, "dist/link"));
  expect((await build("dist")).code).toBe(0);
  expect(readdirSync(join(directory, "dist/lib")).filter((name) => /^main.*js$|notes/.test(name))).toHaveLength(2);
  expect(readFileSync(join(directory, "mine/main.js"), "utf8")).toBe("mine");
});
