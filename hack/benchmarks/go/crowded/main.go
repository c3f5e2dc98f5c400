// The README's operator on controller-runtime with its defaults: it copies a ConfigMap into a Secret.
// With --pods it gives each Mirror a Pod instead, as programs/pod-owner.ts does.
package main

import (
	"context"
	"flag"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"keelson.dev/benchmarks/report"
)

// Mirror matches programs/mirror.ts, from which the CRD is made.
type Mirror struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Source string `json:"source"`
	} `json:"spec"`
	Status struct {
		Keys int `json:"keys,omitempty"`
	} `json:"status,omitempty"`
}

type MirrorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Mirror `json:"items"`
}

func (m *Mirror) DeepCopyObject() runtime.Object {
	out := *m
	m.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	return &out
}

func (l *MirrorList) DeepCopyObject() runtime.Object {
	out := &MirrorList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*Mirror))
	}
	return out
}

func copySource(ctx context.Context, c client.Client, mirror *Mirror) (int, error) {
	source := &corev1.ConfigMap{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: mirror.Namespace, Name: mirror.Spec.Source}, source); err != nil {
		return 0, client.IgnoreNotFound(err)
	}
	child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: mirror.Namespace, Name: mirror.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, child, func() error {
		child.Data = map[string][]byte{}
		for key, value := range source.Data {
			child.Data[key] = []byte(value)
		}
		return ctrl.SetControllerReference(mirror, child, c.Scheme())
	})
	return len(source.Data), err
}

func makePod(ctx context.Context, c client.Client, mirror *Mirror) (int, error) {
	child := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: mirror.Namespace, Name: mirror.Name}}
	_, err := controllerutil.CreateOrUpdate(ctx, c, child, func() error {
		if child.CreationTimestamp.IsZero() {
			child.Spec.Containers = []corev1.Container{{Name: "main", Image: "example.com/main"}}
		}
		return ctrl.SetControllerReference(mirror, child, c.Scheme())
	})
	return 1, err
}

func readersOf(c client.Client) handler.MapFunc {
	return func(ctx context.Context, source client.Object) (requests []reconcile.Request) {
		mirrors := &MirrorList{}
		report.Must(c.List(ctx, mirrors, client.InNamespace(source.GetNamespace())))
		for _, mirror := range mirrors.Items {
			if mirror.Spec.Source == source.GetName() {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&mirror)})
			}
		}
		return requests
	}
}

func main() {
	pods := flag.Bool("pods", false, "own Pods")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	groupVersion := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.Scheme.AddKnownTypes(groupVersion, &Mirror{}, &MirrorList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	report.Must(err)

	c := manager.GetClient()
	chain, work := ctrl.NewControllerManagedBy(manager).For(&Mirror{}), copySource
	if *pods {
		chain, work = chain.Owns(&corev1.Pod{}), makePod
	} else {
		chain = chain.Owns(&corev1.Secret{}).Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(readersOf(c)))
	}
	report.Must(chain.Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
		mirror := &Mirror{}
		if err := c.Get(ctx, request.NamespacedName, mirror); err != nil {
			return ctrl.Result{}, client.IgnoreNotFound(err)
		}
		keys, err := work(ctx, c, mirror)
		if err != nil || keys == mirror.Status.Keys {
			return ctrl.Result{}, err
		}
		mirror.Status.Keys = keys
		return ctrl.Result{}, c.Status().Update(ctx, mirror)
	})))
	report.Must(manager.Start(ctrl.SetupSignalHandler()))
}
