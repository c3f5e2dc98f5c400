// Where the API server is and how to sign in, as client-go's `rest.Config`. `load.ts` finds one, and `credentials.ts`
// turns it into what a request carries. No error of this folder quotes a token, a key or a plugin's arguments.

/** Environment variables. */
export type Environment = Readonly<Record<string, string | undefined>>;

/** Text that is given outright, or kept in a file that may change. */
export interface DataOrFile {
  readonly text?: string | undefined;
  readonly file?: string | undefined;
}

/** A program that prints credentials. */
export interface ExecPlugin {
  readonly apiVersion: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Environment;
  readonly installHint: string | undefined;
  /** What the plugin is told of the cluster, its CA aside. Absent if it has not asked. */
  readonly cluster: object | undefined;
}

/** A kubeconfig's `auth-provider`. */
export interface AuthProvider {
  readonly name: string;
  readonly config: Readonly<Record<string, string>>;
  /** The kubeconfig that defines it, and the user's name there. */
  readonly file: string;
  readonly user: string;
}

/** Someone to act as. */
export interface Impersonation {
  readonly user: string;
  readonly groups?: readonly string[] | undefined;
  readonly uid?: string | undefined;
  readonly extra?: Readonly<Record<string, readonly string[]>> | undefined;
}

/** Where the API server is and how to sign in. */
export interface RestConfig {
  readonly server: URL;
  readonly inCluster: boolean;
  readonly namespace: string;
  readonly ca?: DataOrFile | undefined;
  readonly serverName?: string | undefined;
  readonly insecure?: boolean;
  readonly proxy?: string | undefined;
  readonly disableCompression?: boolean;
  readonly token?: DataOrFile | undefined;
  /** `user:password`. */
  readonly basic?: string | undefined;
  readonly cert?: DataOrFile | undefined;
  readonly key?: DataOrFile | undefined;
  readonly exec?: ExecPlugin | undefined;
  readonly authProvider?: AuthProvider | undefined;
  readonly impersonate?: Impersonation | undefined;
}

/** What a request and its connection need, as it is now. */
export interface Credential {
  readonly authorization: string | undefined;
  readonly ca: string | undefined;
  readonly cert: string | undefined;
  readonly key: string | undefined;
}
