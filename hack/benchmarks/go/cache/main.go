// Caches every Pod with controller-runtime.
package main

import (
	"context"
	"flag"
	"log"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"keelson.dev/benchmarks/report"
)

func main() {
	strip := flag.Bool("strip-managed-fields", false, "drop managedFields before caching")
	json := flag.Bool("json", false, "ask for JSON, as keelson does, in place of protobuf")
	flag.Parse()

	options := cache.Options{}
	if *strip {
		options.DefaultTransform = cache.TransformStripManagedFields()
	}
	server := config.GetConfigOrDie()
	if *json {
		server.ContentType = "application/json"
	}
	pods, err := cache.New(server, options)
	report.Must(err)

	ctx := context.Background()
	informer, err := pods.GetInformer(ctx, &corev1.Pod{})
	report.Must(err)
	go func() { report.Must(pods.Start(ctx)) }()
	if !pods.WaitForCacheSync(ctx) {
		log.Fatal("the cache did not sync")
	}
	// A List would copy every Pod.
	keys := informer.(toolscache.SharedIndexInformer).GetStore().ListKeys()
	report.Send("synced", map[string]any{"objects": len(keys)})
	report.Serve()
}
