// Gives each Widget a child and a status with controller-runtime, as programs/widgets.ts does with keelson.
package main

import (
	"context"
	"flag"
	"os"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"keelson.dev/benchmarks/report"
)

// release goes into every child, so a new one has all of them to rewrite.
var release = os.Getenv("RELEASE")

func main() {
	isTuned := flag.Bool("tuned", false, "no needless write or reconcile, no managedFields, warm standby")
	namespace := flag.String("watch-namespace", "", "")
	elect := flag.Bool("leader-elect", false, "")
	probes := flag.String("health-probe-bind-address", "0", "")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	scheme.Scheme.AddKnownTypes(groupVersion, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)

	namespaces := map[string]cache.Config{}
	for name := range strings.SplitSeq(*namespace, ",") {
		namespaces[name] = cache.Config{}
	}
	options := ctrl.Options{
		Metrics:                       metricsserver.Options{BindAddress: "0"},
		HealthProbeBindAddress:        *probes,
		Cache:                         cache.Options{DefaultNamespaces: namespaces},
		LeaderElection:                *elect,
		LeaderElectionID:              "widgets",
		LeaderElectionNamespace:       "default",
		LeaderElectionReleaseOnCancel: true,
	}
	if os.Getenv("SHORT_LEASE") != "" {
		options.LeaseDuration = new(5 * time.Second)
		options.RenewDeadline = new(3 * time.Second)
		options.RetryPeriod = new(500 * time.Millisecond)
	}
	work, newChild := idiomatic, configMapOf
	if os.Getenv("CHILD") == "Deployment" {
		newChild = deploymentOf
	}
	var filters, childFilters []predicate.Predicate
	if *isTuned {
		work = tuned
		filters = append(filters, predicate.GenerationChangedPredicate{})
		// A child appears because its owner's reconcile has just made it, or at start-up, when every owner is queued.
		childFilters = append(childFilters, predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }})
		options.Cache.DefaultTransform = cache.TransformStripManagedFields()
	}
	// The configuration has no rate limit, and the priority queue is on, by default.
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	report.Must(err)
	report.Must(manager.AddHealthzCheck("ping", healthz.Ping))
	report.Must(manager.AddReadyzCheck("ping", healthz.Ping))

	var begun, ended, leading atomic.Int64
	c := manager.GetClient()
	report.Must(ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(filters...)).
		Owns(newChild(&Widget{}).object, builder.WithPredicates(childFilters...)).
		WithOptions(controller.Options{MaxConcurrentReconciles: 16, EnableWarmup: isTuned}).
		Complete(reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			begun.Add(1)
			defer ended.Add(1)
			widget := &Widget{}
			if err := c.Get(ctx, request.NamespacedName, widget); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			return ctrl.Result{}, work(ctx, c, widget, newChild(widget))
		})))

	go func() {
		<-manager.Elected()
		leading.Store(1)
	}()
	go report.Answer(func() map[string]any {
		return map[string]any{"reconciles": ended.Load(), "running": begun.Load() - ended.Load(), "leading": leading.Load()}
	})
	report.Must(manager.Start(ctrl.SetupSignalHandler()))
}
