// A one-node cluster for machines that have none. The control plane runs here, on loopback. The kubelet runs in a QEMU
// guest, whose network is restricted to three forwarded ports: the API server and a registry, and a proxy by which the
// API server reaches into the guest.
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startControlPlane, type ControlPlane } from "keelson/controlplane";
import {
  Daemon,
  freePort,
  kubeconfigText,
  removeAtExit,
  runToEnd,
  toolFolder,
  until,
} from "../../../packages/controlplane/test/support.ts";
import { crane, filesLayer, nodeLayer } from "../images.ts";

/** Where the guest finds the two ports of this machine. init.sh has the registry's address too. */
const apiAddress = "10.0.2.100";
const registryAddress = "10.0.2.101";

const kernelFlags = "console=ttyS0 root=/dev/nvme0n1 rootwait rw init=/init quiet mitigations=off panic=-1";
const env = { ...process.env, PATH: `${process.env.PATH}:/sbin` };

/** A running guest, with what the flags of `hack/test --pod` would say of any other cluster. */
export interface Guest {
  readonly kubeconfig: string;
  readonly flags: { readonly context: string; readonly registry: string; readonly base: string };
  /** The end of the node's log. */
  log(): Promise<string>;
  stop(): Promise<void>;
}

export async function startGuest(): Promise<Guest> {
  await runToEnd(
    "sh",
    ["-c", "for p in qemu-system-x86_64 socat mke2fs depmod; do command -v $p || exit; done"],
    env,
  ).catch(() => {
    throw new Error(
      "The guest needs Debian's qemu-system-x86, socat, e2fsprogs and kmod. Install them, or give --context.",
    );
  });
  const root = (await runToEnd(join(import.meta.dirname, "root.sh"), [], env)).trim();
  const servers = await toolFolder("kubernetes-server");
  const directory = await mkdtemp(join(tmpdir(), "keelson-guest-"));
  removeAtExit(directory);
  const daemons: Daemon[] = [];
  const start = (name: string, program: string, args: string[]): Daemon => {
    daemons.push(new Daemon(program, args, join(directory, `${name}.log`)));
    return daemons.at(-1)!;
  };

  const [proxyPort, registryPort] = [await freePort(), await freePort()];
  const plane = await startPlane(proxyPort);
  const common = [`--kubeconfig=${plane.kubeconfig}`, "--leader-elect=false", "--secure-port=0"];
  start("scheduler", join(servers, "kube-scheduler"), common);
  start("controller-manager", join(servers, "kube-controller-manager"), [
    ...common,
    `--root-ca-file=${join(plane.directory, "ca.crt")}`,
    "--controllers=deployment,disruption,endpoint,endpointslice,garbagecollector,namespace,replicaset,root-ca-cert-publisher,serviceaccount",
  ]);

  const registry = `127.0.0.1:${registryPort}`;
  start("registry", join(await toolFolder("crane"), "crane"), ["registry", "serve", `--address=${registry}`]);
  await until(() => crane("catalog", registry).then(() => true));
  const pause = await filesLayer(directory, { busybox: join(root, "files/bin/busybox") });
  await crane("append", "--new_layer", pause, "--new_tag", `${registry}/pause:1`);
  await crane("mutate", `${registry}/pause:1`, "--set-platform=linux/amd64", "--entrypoint=/busybox,sleep,2147483647");
  await crane("append", "--new_layer", await nodeLayer(directory), "--new_tag", `${registry}/node:1`);
  await crane("mutate", `${registry}/node:1`, "--set-platform=linux/amd64", "--env=PATH=/usr/bin");

  const forward = (address: string, port: string | number): string =>
    `guestfwd=tcp:${address}-cmd:socat STDIO TCP4:127.0.0.1:${port}`;
  const network = [
    "user,restrict=on,model=virtio-net-pci",
    `hostfwd=tcp:127.0.0.1:${proxyPort}-10.0.2.15:8888`,
    forward(`${apiAddress}:443`, new URL(plane.url).port),
    forward(`${registryAddress}:80`, registryPort),
  ];
  const disk = await makeDisk(directory, root, plane);
  const qemu = start(
    "guest",
    "qemu-system-x86_64",
    [
      ["-accel", "tcg", "-cpu", "Nehalem", "-m", "3072", "-no-reboot", "-nodefaults", "-display", "none"],
      ["-kernel", join(root, "vmlinuz"), "-serial", "file:/dev/stdout"],
      ["-append", `${kernelFlags} REGISTRY=${registry}`],
      ["-drive", `file=${disk},format=raw,if=none,id=root,cache=unsafe`, "-device", "nvme,serial=root,drive=root"],
      ["-device", "virtio-rng-pci", "-nic", network.join(",")],
    ].flat(),
  );

  const stop = async (): Promise<void> => {
    await Promise.all([plane.stop(), ...daemons.map((daemon) => daemon.stop())]);
  };
  const log = async (): Promise<string> =>
    (await readFile(join(directory, "guest.log"), "utf8")).split("\n").slice(-60).join("\n");
  try {
    await until(() => !qemu.running || isReady(plane), { timeout: 900_000, what: "the guest's node to be ready" });
    if (!qemu.running) throw new Error("The guest ended while it was starting");
  } catch (error) {
    console.error(await log());
    await stop();
    throw error;
  }
  return {
    kubeconfig: plane.kubeconfig,
    flags: { context: "keelson", registry, base: `${registry}/node:1` },
    log,
    stop,
  };
}

async function startPlane(egressPort: number): Promise<ControlPlane> {
  const plane = await startControlPlane({
    controllerManager: false,
    egressPort,
    apiServerFlags: [
      "--kubelet-preferred-address-types=InternalIP",
      // No node controller runs, so nothing would remove the taint of a new node.
      "--disable-admission-plugins=TaintNodesByCondition",
    ],
  });
  await plane.request("POST", "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", {
    metadata: { name: "kubernetes", labels: { "kubernetes.io/service-name": "kubernetes" } },
    addressType: "IPv4",
    endpoints: [{ addresses: [apiAddress] }],
    ports: [{ name: "https", port: 443 }],
  });
  return plane;
}

async function makeDisk(directory: string, root: string, { ca, token }: ControlPlane): Promise<string> {
  const [disk, kubeconfig] = [join(directory, "disk"), join(directory, "kubeconfig")];
  const config = JSON.parse(kubeconfigText(`https://${apiAddress}`, ca, { token })) as {
    clusters: [{ cluster: object }];
  };
  Object.assign(config.clusters[0].cluster, { "tls-server-name": "localhost" });
  await writeFile(kubeconfig, JSON.stringify(config));
  await runToEnd("mke2fs", ["-q", "-t", "ext4", "-O", "^has_journal", "-d", join(root, "files"), disk, "8G"], env);
  const files = { init: join(import.meta.dirname, "init.sh"), kubeconfig };
  for (const [to, from] of Object.entries(files))
    await runToEnd("debugfs", ["-w", "-R", `write "${from}" ${to}`, disk], env);
  return disk;
}

async function isReady(plane: ControlPlane): Promise<boolean> {
  type Node = { status: { conditions: { type: string; status: string }[] } };
  const { status } = await plane.request<Node>("GET", "/api/v1/nodes/guest");
  return status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
}
