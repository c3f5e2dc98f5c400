package main

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// child is a Widget's child, with the functions that compare it with what it should hold and make it so.
type child struct {
	object   client.Object
	isFilled func() bool
	fill     func()
}

func configMapOf(widget *Widget) child {
	object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
	data := dataOf(widget)
	return child{object, func() bool { return maps.Equal(object.Data, data) }, func() { object.Data = data }}
}

func deploymentOf(widget *Widget) child {
	object := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
	spec := deploymentSpecOf(widget)
	// DeepDerivative passes over what the server has defaulted.
	isFilled := func() bool { return equality.Semantic.DeepDerivative(spec, object.Spec) }
	return child{object, isFilled, func() { object.Spec = spec }}
}

func dataOf(widget *Widget) map[string]string {
	return map[string]string{"message": widget.Spec.Message, "release": release}
}

// deploymentSpecOf matches programs/deployment.ts.
func deploymentSpecOf(widget *Widget) appsv1.DeploymentSpec {
	labels := map[string]string{"app.kubernetes.io/name": "widget", "app.kubernetes.io/instance": widget.Name}
	probe := func(path string) *corev1.Probe {
		get := &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("http")}
		return &corev1.Probe{
			ProbeHandler:   corev1.ProbeHandler{HTTPGet: get},
			TimeoutSeconds: 2, PeriodSeconds: 5, SuccessThreshold: 1, FailureThreshold: 3,
		}
	}
	return appsv1.DeploymentSpec{
		Replicas: new(int32(2)),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: dataOf(widget)},
			Spec: corev1.PodSpec{
				SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true)},
				Containers: []corev1.Container{{
					Name:  "web",
					Image: "registry.example.com/widget:1.4.2",
					Args:  []string{"--listen=:8080", "--name=" + widget.Name},
					Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
					Env:   []corev1.EnvVar{{Name: "WIDGET", Value: widget.Name}, {Name: "LOG_LEVEL", Value: "info"}},
					Resources: corev1.ResourceRequirements{
						Requests: corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("64Mi")},
						Limits:   corev1.ResourceList{"memory": resource.MustParse("128Mi")},
					},
					ReadinessProbe: probe("/readyz"),
					LivenessProbe:  probe("/healthz"),
					VolumeMounts:   []corev1.VolumeMount{{Name: "scratch", MountPath: "/tmp"}},
				}},
				Volumes: []corev1.Volume{
					{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
				},
			},
		},
	}
}
