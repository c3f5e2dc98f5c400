import type { Duration, Selector, WebhookDeclaration } from "@keelson/api";
import type { Operation } from "../admission/types.ts";

/** When the API server calls a webhook, and what it does if the call fails. */
export interface WebhookOptions {
  /** The webhook's name, of three or more DNS labels. The default looks like `validate.site.v1.demo.keelson.dev`. */
  readonly name?: string;
  /** The URL path at which it is served. The default is kubebuilder's, such as `/validate-demo-keelson-dev-v1-site`. */
  readonly path?: string;
  /**
   * Whether a request is refused when the call fails. Default: `Fail`. Under `Ignore` a handler that throws or overruns
   * gives a warning rather than a denial.
   */
  readonly failurePolicy?: "Fail" | "Ignore";
  /** How long the API server waits for an answer, in whole seconds from 1 to 30. Default: 10 s. */
  readonly timeout?: Duration;
  /** Set `NoneOnDryRun` if the handler changes something, except in a dry run. Default: `None`. */
  readonly sideEffects?: "None" | "NoneOnDryRun";
  /** It is called only in namespaces whose labels match. */
  readonly namespaceSelector?: Selector;
  /** It is called only for objects whose labels match. */
  readonly objectSelector?: Selector;
  /** It is called only if all of these CEL expressions hold. */
  readonly matchConditions?: WebhookDeclaration["matchConditions"];
  /** On a built-in kind, cover `kube-system`, `kube-node-lease` and the operator's own namespace too. */
  readonly everyNamespace?: boolean;
  /** Also see what Kubernetes' own components write to keep the cluster running, such as a kubelet's Node. */
  readonly everyUser?: boolean;
}

/** Options of `validate`. */
export interface ValidateOptions<O extends Operation = "CREATE" | "UPDATE" | "DELETE"> extends WebhookOptions {
  /** The operations that it is called for. Default: `CREATE` and `UPDATE`. */
  readonly operations?: readonly O[];
  /** Also see updates that change only finalizers, owner references or `managedFields`. */
  readonly everyUpdate?: boolean;
}

/** Options of `mutate`. */
export interface MutateOptions<O extends Operation = "CREATE" | "UPDATE"> extends ValidateOptions<O> {
  /** `IfNeeded` calls it again when a later webhook has changed the object. Default: `Never`. */
  readonly reinvocationPolicy?: "Never" | "IfNeeded";
}

/** Options of `raw`. */
export interface RawOptions extends WebhookOptions, Pick<MutateOptions, "reinvocationPolicy"> {
  /** Whether it may change objects, or only allow and deny them. */
  readonly type: "mutating" | "validating";
  /** The webhook's name, of three or more DNS labels. */
  readonly name: string;
  /** The URL path at which it is served. */
  readonly path: string;
  /** The requests that it is called for. */
  readonly rules: WebhookDeclaration["rules"];
}
