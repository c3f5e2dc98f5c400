// Has each owner list its ConfigMaps by three labels with controller-runtime, as programs/fanout.ts does with keelson.
package main

import (
	"context"
	"flag"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"keelson.dev/benchmarks/report"
)

func main() {
	tuned := flag.Bool("tuned", false, "list through a field index on the rare label")
	namespace := flag.String("watch-namespace", "", "")
	probes := flag.String("health-probe-bind-address", "0", "")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics:                 metricsserver.Options{BindAddress: "0"},
		HealthProbeBindAddress:  *probes,
		Cache:                   cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},
		LeaderElection:          true,
		LeaderElectionID:        "fanout",
		LeaderElectionNamespace: "default",
	})
	report.Must(err)
	report.Must(manager.AddHealthzCheck("ping", healthz.Ping))
	report.Must(manager.AddReadyzCheck("ping", healthz.Ping))
	if *tuned {
		idOf := func(object client.Object) []string { return []string{object.GetLabels()["id"]} }
		report.Must(manager.GetFieldIndexer().IndexField(context.Background(), &corev1.ConfigMap{}, "id", idOf))
	}

	var lock sync.Mutex
	var reconciles, sum int
	seen := map[string]int{}
	c := manager.GetClient()
	toOwner := func(_ context.Context, object client.Object) []reconcile.Request {
		owner := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetLabels()["id"]}
		return []reconcile.Request{{NamespacedName: owner}}
	}
	report.Must(ctrl.NewControllerManagedBy(manager).
		For(&corev1.ServiceAccount{}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(toOwner)).
		Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			owner := &corev1.ServiceAccount{}
			if err := c.Get(ctx, request.NamespacedName, owner); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			labels := client.MatchingLabels{"app": "web", "id": owner.Name, "tier": "front"}
			options := []client.ListOption{client.InNamespace(owner.Namespace), labels}
			if *tuned {
				options = append(options, client.MatchingFields{"id": owner.Name})
			}
			maps := &corev1.ConfigMapList{}
			if err := c.List(ctx, maps, options...); err != nil {
				return ctrl.Result{}, err
			}
			total := 0
			for _, each := range maps.Items {
				revision, err := strconv.Atoi(each.Data["revision"])
				report.Must(err)
				total += revision
			}
			lock.Lock()
			defer lock.Unlock()
			reconciles++
			sum += total - seen[owner.Name]
			seen[owner.Name] = total
			return ctrl.Result{}, nil
		})))

	go report.Answer(func() map[string]any {
		lock.Lock()
		defer lock.Unlock()
		// A lost Lease ends the process, so there is never a second term.
		return map[string]any{"reconciles": reconciles, "owners": len(seen), "sum": sum, "terms": 1}
	})
	report.Must(manager.Start(ctrl.SetupSignalHandler()))
}
