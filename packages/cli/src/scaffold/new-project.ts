import { nodeFlags, toYaml } from "@keelson/manifests";
import type { Dependency, PackageJson } from "./dependency.ts";
import { render } from "./files.ts";
import type { NewFiles } from "./files.ts";
import { camel, kebab, variableFor } from "./names.ts";
import type { KindNames } from "./names.ts";

/** What a new project is made from. */
export interface ProjectSpec extends KindNames {
  readonly name: string;
  /** Whether the objects of its first kind have no namespace. */
  readonly clusterScoped?: boolean;
  readonly manager: "npm" | "pnpm";
  /** The major version of pnpm, or `latest`. */
  readonly pnpmVersion: string;
  readonly dependency: Dependency;
  /** keelson's own package.json, whose tools are known to work with it. */
  readonly keelson: PackageJson;
}

/** The files of a new project, but for a vendored tarball. */
export function projectFiles(project: ProjectSpec): NewFiles {
  const { name, Kind, group, version, clusterScoped, manager, dependency } = project;
  const file = kebab(Kind);
  const values = {
    name,
    Kind,
    group,
    version,
    file,
    manager,
    scope: clusterScoped ? "Cluster" : "Namespaced",
    // An owner without a namespace keeps its ConfigMap in the operator's.
    imports: clusterScoped ? "controller, ownNamespace" : "controller",
    owned: clusterScoped ? "ConfigMap, { namespace: ownNamespace }" : "ConfigMap",
    childNamespace: clusterScoped ? "namespace: ctx.operator.namespace, " : "",
    lower: Kind.toLowerCase(),
    object: variableFor(Kind),
    identifier: `${camel(file)}Controller`,
    exec: manager === "npm" ? "npx" : "pnpm",
  };
  // pnpm builds a git dependency only at a commit that it is told to trust.
  const specifier = (manager === "pnpm" && dependency.pinned) || dependency.specifier;
  // esbuild finds its program without its install script.
  const allowBuilds = manager === "pnpm" && {
    esbuild: false,
    ...(dependency.isGit && { [`keelson@${specifier}`]: true }),
  };
  return {
    "package.json": packageJson(project, specifier),
    ...(allowBuilds && { "pnpm-workspace.yaml": toYaml([{ allowBuilds }]) }),
    "tsconfig.json": render("tsconfig.json"),
    ".gitignore": render("gitignore"),
    ".dockerignore": render("dockerignore"),
    Dockerfile: dockerfile(project),
    ".github/workflows/ci.yaml": render("workflow.yaml", commandsOf(project)),
    "README.md": render("README.md", values),
    "src/main.ts": render("main.ts"),
    "src/operator.ts": render("operator.ts", values),
    [`src/api/${file}.ts`]: render("api.ts", values),
    [`src/controllers/${file}.ts`]: render("first-controller.ts", values),
    [`samples/${file}.yaml`]: render("sample.yaml", values),
    [`test/${file}.controller.test.ts`]: render("first-controller.test.ts", values),
  };
}

function packageJson({ name, keelson }: ProjectSpec, specifier: string): string {
  const tools = ["@types/node", "oxlint", "typescript"].map((tool) => [
    tool,
    keelson.devDependencies?.[tool] ?? "latest",
  ]);
  const content = {
    name,
    private: true,
    type: "module",
    scripts: {
      dev: "keelson dev",
      // In one process, so that the test files share a control plane.
      test: 'node --test --experimental-test-isolation=none "test/**/*.test.ts"',
      build: "keelson build --out dist",
      check: "tsc && oxlint --deny-warnings src test",
    },
    dependencies: { keelson: specifier },
    devDependencies: Object.fromEntries(tools) as object,
    engines: keelson.engines,
  };
  return `${JSON.stringify(content, null, 2)}\n`;
}

/** How to use the package manager on a machine that has only Node. */
function commandsOf({ manager, pnpmVersion }: ProjectSpec): Record<"manager" | "install" | "lockfile", string> {
  if (manager === "npm") return { manager, install: "npm ci", lockfile: "package-lock.json" };
  const pnpm = `npx --yes pnpm@${pnpmVersion}`;
  return { manager: pnpm, install: `${pnpm} install --frozen-lockfile`, lockfile: "pnpm-lock.yaml" };
}

function dockerfile(project: ProjectSpec): string {
  const { manager, dependency } = project;
  const commands = commandsOf(project);
  const steps = [
    manager === "npm" ? "COPY package.json package-lock.json ./" : "COPY package.json pnpm-*.yaml ./",
    ...(dependency.vendored ? ["COPY vendor vendor"] : []),
    `RUN ${commands.install}`,
  ];
  const flags = nodeFlags().join(" ");
  return render("Dockerfile", {
    // The slim image has no git.
    builder: dependency.isGit ? "node:24" : "node:24-slim",
    installSteps: steps.join("\n"),
    manager: commands.manager,
    nodeOptions: flags && ` NODE_OPTIONS="${flags}"`,
  });
}
