// Caches every Pod, or every Workload, with controller-runtime.
package main

import (
	"context"
	"flag"
	"log"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"keelson.dev/benchmarks/report"
)

func main() {
	strip := flag.Bool("strip-managed-fields", false, "drop managedFields before caching")
	json := flag.Bool("json", false, "ask for JSON in place of protobuf")
	custom := flag.Bool("custom", false, "cache Workloads in place of Pods")
	counts := flag.Bool("count-events", false, "answer with the number of updates, in place of the heap")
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
	var kind client.Object = &corev1.Pod{}
	if *custom {
		kind = registerWorkload()
	}
	informer, err := pods.GetInformer(ctx, kind)
	report.Must(err)
	go func() { report.Must(pods.Start(ctx)) }()
	if !pods.WaitForCacheSync(ctx) {
		log.Fatal("the cache did not sync")
	}
	// A List would copy every Pod.
	keys := informer.(toolscache.SharedIndexInformer).GetStore().ListKeys()
	report.Send("synced", map[string]any{"objects": len(keys)})
	if !*counts {
		report.Serve()
		return
	}
	var events atomic.Int64
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: func(_, _ any) { events.Add(1) }})
	report.Must(err)
	report.Answer(func() map[string]any { return map[string]any{"events": events.Load()} })
}
