// Plain, old JavaScript: this has to run on the versions that it turns away.
const [major, minor] = process.versions.node.split(".").map(Number);

/** What is wrong with this Node, in one line, if anything is. */
export const tooOld =
  major > 22 || (major === 22 && minor >= 19)
    ? undefined
    : `keelson needs Node 22.19 or later, and this is Node ${process.versions.node}: install a newer one from https://nodejs.org`;
