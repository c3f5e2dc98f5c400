import type { Duration, Selector, WebhookDeclaration } from "@keelson/api";
import type { Operation } from "../admission/types.ts";

/** When the API server calls a webhook, and what it does if the call fails. */
export interface WebhookOptions {
  /** Three or more DNS labels. Default: such as `validate.site.v1.demo.keelson.dev`. */
  readonly name?: string;
  /** Default: kubebuilder's, such as `/validate-demo-keelson-dev-v1-site`. */
  readonly path?: string;
  /** Default: `Fail`. Under `Ignore` a handler that throws or overruns gives a warning rather than a denial. */
  readonly failurePolicy?: "Fail" | "Ignore";
  /** Whole seconds, from 1 to 30. Default: 10 s. */
  readonly timeout?: Duration;
  /** Default: `None`. */
  readonly sideEffects?: "None" | "NoneOnDryRun";
  readonly namespaceSelector?: Selector;
  readonly objectSelector?: Selector;
  /** CEL expressions, all of which must hold. */
  readonly matchConditions?: WebhookDeclaration["matchConditions"];
  /** On a built-in kind, cover `kube-system`, `kube-node-lease` and the operator's own namespace too. */
  readonly everyNamespace?: boolean;
  /** Also see what Kubernetes' own components write to keep the cluster running, such as a kubelet's Node. */
  readonly everyUser?: boolean;
}

/** Options of `validate`. */
export interface ValidateOptions<O extends Operation = "CREATE" | "UPDATE" | "DELETE"> extends WebhookOptions {
  /** Default: `CREATE` and `UPDATE`. */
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
  readonly type: "mutating" | "validating";
  readonly name: string;
  readonly path: string;
  readonly rules: WebhookDeclaration["rules"];
}
