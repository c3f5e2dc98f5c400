// A sidecar injector on controller-runtime, written as kubebuilder scaffolds it.
// With --tuned it decodes only what it needs and writes its patch by hand.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"net/http"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"keelson.dev/benchmarks/report"
)

func sidecar() corev1.Container {
	return corev1.Container{
		Name:         "proxy",
		Image:        "registry.example.com/proxy:1.4.2",
		Args:         []string{"--listen", ":15001"},
		Resources:    corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("10m")}},
		VolumeMounts: []corev1.VolumeMount{{Name: "proxy", MountPath: "/run/proxy"}},
	}
}

func volume() corev1.Volume {
	return corev1.Volume{Name: "proxy", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

type injector struct{}

func (injector) Default(_ context.Context, pod *corev1.Pod) error {
	for _, container := range pod.Spec.Containers {
		if container.Name == "proxy" {
			return nil
		}
	}
	if pod.Labels == nil {
		pod.Labels = map[string]string{}
	}
	pod.Labels["example.com/injected"] = "true"
	pod.Spec.Containers = append(pod.Spec.Containers, sidecar())
	pod.Spec.Volumes = append(pod.Spec.Volumes, volume())
	return nil
}

func tuned(_ context.Context, request admission.Request) admission.Response {
	var pod struct {
		Metadata struct{ Labels map[string]string }
		Spec     struct{ Containers, Volumes []struct{ Name string } }
	}
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	for _, container := range pod.Spec.Containers {
		if container.Name == "proxy" {
			return admission.Allowed("")
		}
	}
	var patch []jsonpatch.Operation
	add := func(path string, value any) { patch = append(patch, jsonpatch.NewOperation("add", path, value)) }
	if pod.Metadata.Labels == nil {
		add("/metadata/labels", map[string]string{})
	}
	if pod.Spec.Volumes == nil {
		add("/spec/volumes", []any{})
	}
	add("/metadata/labels/example.com~1injected", "true")
	add("/spec/containers/-", sidecar())
	add("/spec/volumes/-", volume())
	return admission.Patched("", patch...)
}

func main() {
	port := flag.Int("webhook-port", 9443, "where to listen")
	certs := flag.String("webhook-cert-path", "", "the folder of tls.crt and tls.key")
	byHand := flag.Bool("tuned", false, "write the patch by hand")
	flag.Parse()
	ctrl.SetLogger(logr.Discard())

	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics:       metrics.Options{BindAddress: "0"},
		WebhookServer: webhook.NewServer(webhook.Options{Port: *port, CertDir: *certs}),
	})
	report.Must(err)
	hook := admission.WithDefaulter[*corev1.Pod](manager.GetScheme(), injector{})
	if *byHand {
		hook = &admission.Webhook{Handler: admission.HandlerFunc(tuned)}
	}
	manager.GetWebhookServer().Register("/mutate--v1-pod", hook)
	go func() { report.Must(manager.Start(context.Background())) }()
	report.Serve()
}
