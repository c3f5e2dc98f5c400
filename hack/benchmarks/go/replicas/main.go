// Does for each Widget the work that a ConfigMap asks for with controller-runtime, as programs/replicas.ts does with
// keelson. Its standbys keep warm caches, and its leader releases the Lease when it stops.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"keelson.dev/benchmarks/report"
)

var kind = schema.GroupVersionKind{Group: "bench.keelson.dev", Version: "v1", Kind: "Widget"}

func newWidget() *unstructured.Unstructured {
	widget := &unstructured.Unstructured{}
	widget.SetGroupVersionKind(kind)
	return widget
}

func compute(spins int) uint32 {
	state := uint32(1)
	for range spins {
		state = (state^(state>>15))*0x2c1b3c6d + 1
	}
	return state
}

func main() {
	namespace := flag.String("watch-namespace", "", "")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics:                       metricsserver.Options{BindAddress: "0"},
		Cache:                         cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},
		LeaderElection:                true,
		LeaderElectionID:              "widgets",
		LeaderElectionNamespace:       "default",
		LeaderElectionReleaseOnCancel: true,
	})
	report.Must(err)
	reader := manager.GetCache()

	var (
		mutex    sync.Mutex
		task     int
		done     = map[string]bool{}
		checksum uint32
		leading  atomic.Int64
	)
	everyWidget := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (all []ctrl.Request) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind("WidgetList"))
		report.Must(reader.List(ctx, list, client.UnsafeDisableDeepCopy))
		for i := range list.Items {
			all = append(all, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
		}
		return all
	})
	report.Must(ctrl.NewControllerManagedBy(manager).
		For(newWidget()).
		Watches(&corev1.ConfigMap{}, everyWidget).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16, EnableWarmup: new(true)}).
		Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			widget, config := newWidget(), &corev1.ConfigMap{}
			if err := reader.Get(ctx, request.NamespacedName, widget); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			if err := reader.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: "work"}, config); err != nil {
				return ctrl.Result{}, err
			}
			var work struct{ Task, WaitMs, Spins int }
			report.Must(json.Unmarshal([]byte(config.Data["work"]), &work))
			time.Sleep(time.Duration(work.WaitMs) * time.Millisecond)
			result := compute(work.Spins)

			mutex.Lock()
			defer mutex.Unlock()
			checksum ^= result
			if work.Task > task {
				task, done = work.Task, map[string]bool{}
			}
			if work.Task == task {
				done[request.Name] = true
			}
			message, _, _ := unstructured.NestedString(widget.Object, "spec", "message")
			if change, err := strconv.Atoi(message); err == nil {
				report.Send("saw", map[string]any{"change": change})
			}
			return ctrl.Result{}, nil
		})))

	go func() {
		<-manager.Elected()
		leading.Store(1)
	}()
	go report.Answer(func() map[string]any {
		mutex.Lock()
		defer mutex.Unlock()
		return map[string]any{"task": task, "done": len(done), "leading": leading.Load(), "checksum": checksum}
	})
	report.Must(manager.Start(ctrl.SetupSignalHandler()))
}
