// The `keelson` command: kubebuilder's `init` and `create`, and the Makefile that those write. A running operator never
// loads it.
//
// Each part imports only from those below it.
//
//   main.ts      Chooses a command, and turns an error into a message and an exit code
//   commands/    One file for each command: its flags, its help, and what it does
//   dev/         `keelson dev`: installs, runs and reloads an operator
//   build/       `keelson build`: bundles an operator. Read plan.ts for what goes along, and contents.ts for where
//   explain/     `keelson explain` and `profile`: asks a running operator. web/ serves the live page in page/
//   scaffold/    `keelson init` and `add`: fills in ../templates, and edits the project's src/operator.ts
//   project/     Loads a user's operator in a child process, reads CRDs and waivers, and writes generated files
//   command.ts   What a command is: flags, parsing and help
//
// Paths that are computed from `import.meta.url` must hold both in packages/cli/src and in dist/cli/src. They are in
// main.ts, build/bundle.ts, build/modules.ts, project/project.ts, scaffold/files.ts and scaffold/dependency.ts.
//
// Read main.ts first, then commands/manifests.ts.
export { main } from "./main.ts";
