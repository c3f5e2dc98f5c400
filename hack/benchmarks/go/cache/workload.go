package main

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Workload matches programs/workload.ts: a custom kind that holds what a Pod does.
type Workload struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              corev1.PodSpec   `json:"spec"`
	Status            corev1.PodStatus `json:"status,omitempty"`
}

type WorkloadList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Workload `json:"items"`
}

func registerWorkload() *Workload {
	groupVersion := schema.GroupVersion{Group: "bench.keelson.dev", Version: "v1"}
	scheme.Scheme.AddKnownTypes(groupVersion, &Workload{}, &WorkloadList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	return &Workload{}
}

func (w *Workload) DeepCopy() *Workload {
	return &Workload{w.TypeMeta, *w.ObjectMeta.DeepCopy(), *w.Spec.DeepCopy(), *w.Status.DeepCopy()}
}

func (w *Workload) DeepCopyObject() runtime.Object { return w.DeepCopy() }

func (l *WorkloadList) DeepCopyObject() runtime.Object {
	out := &WorkloadList{l.TypeMeta, *l.ListMeta.DeepCopy(), make([]Workload, len(l.Items))}
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopy()
	}
	return out
}
