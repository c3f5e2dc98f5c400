// What examples/site runs while there is no Site, wired as kubebuilder scaffolds it: four informers, two webhooks, the
// Lease, probes, and metrics behind TLS and the API server's authorization. Its certificate comes from a folder, as
// cert-manager would provide it. With no Site to work on, the reconciler and the webhooks are left empty.
package main

import (
	"context"
	"errors"
	"flag"
	"net/http"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"keelson.dev/benchmarks/report"
)

func main() {
	probes := flag.String("health-probe-bind-address", "0", "")
	metricsAddress := flag.String("metrics-bind-address", "0", "")
	port := flag.Int("webhook-port", 9443, "")
	certs := flag.String("webhook-cert-path", "", "the folder of tls.crt and tls.key")
	elect := flag.Bool("leader-elect", false, "")
	apiVersion := flag.String("api-version", "", "that of Site")
	flag.Parse()
	ctrl.SetLogger(zap.New())
	ctx := ctrl.SetupSignalHandler()

	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metrics.Options{
			BindAddress: *metricsAddress, SecureServing: true, FilterProvider: filters.WithAuthenticationAndAuthorization,
		},
		WebhookServer:           webhook.NewServer(webhook.Options{Port: *port, CertDir: *certs}),
		HealthProbeBindAddress:  *probes,
		LeaderElection:          *elect,
		LeaderElectionID:        "site-operator",
		LeaderElectionNamespace: "default",
	})
	report.Must(err)

	site := &unstructured.Unstructured{Object: map[string]any{"apiVersion": *apiVersion, "kind": "Site"}}
	none := func(context.Context, client.Object) []reconcile.Request { return nil }
	report.Must(ctrl.NewControllerManagedBy(manager).
		For(site).
		Owns(&appsv1.Deployment{}).
		Owns(&corev1.Service{}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(none)).
		Complete(reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil })))
	allow := func(context.Context, admission.Request) admission.Response { return admission.Allowed("") }
	for _, path := range []string{"/mutate", "/validate"} {
		manager.GetWebhookServer().Register(path, &admission.Webhook{Handler: admission.HandlerFunc(allow)})
	}

	// As in keelson, it is ready once the webhooks are served and every informer has its first list.
	for _, kind := range []client.Object{site, &appsv1.Deployment{}, &corev1.Service{}, &corev1.ConfigMap{}} {
		_, err := manager.GetCache().GetInformer(ctx, kind)
		report.Must(err)
	}
	var synced atomic.Bool
	go func() { synced.Store(manager.GetCache().WaitForCacheSync(ctx)) }()
	report.Must(manager.AddReadyzCheck("informers", func(*http.Request) error {
		if !synced.Load() {
			return errors.New("not synced")
		}
		return nil
	}))
	report.Must(manager.AddReadyzCheck("webhooks", manager.GetWebhookServer().StartedChecker()))
	report.Must(manager.AddHealthzCheck("ping", healthz.Ping))
	report.Must(manager.Start(ctx))
}
