package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// idiomatic follows the Kubebuilder book: CreateOrUpdate, then an update of the status.
func idiomatic(ctx context.Context, c client.Client, widget *Widget) error {
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
	if _, err := controllerutil.CreateOrUpdate(ctx, c, child, func() error {
		child.Data = dataOf(widget)
		return ctrl.SetControllerReference(widget, child, c.Scheme())
	}); err != nil {
		return err
	}
	markReady(widget)
	return c.Status().Update(ctx, widget)
}

// tuned cannot conflict: it applies the child, and patches the status only if that differs.
func tuned(ctx context.Context, c client.Client, widget *Widget) error {
	owner := metav1ac.OwnerReference().
		WithAPIVersion(groupVersion.String()).WithKind("Widget").WithName(widget.Name).WithUID(widget.UID).
		WithController(true).WithBlockOwnerDeletion(true)
	child := corev1ac.ConfigMap(widget.Name, widget.Namespace).WithOwnerReferences(owner).WithData(dataOf(widget))
	if err := c.Apply(ctx, child, client.FieldOwner("widgets"), client.ForceOwnership); err != nil {
		return err
	}
	before := widget.DeepCopy()
	if !markReady(widget) {
		return nil
	}
	return c.Status().Patch(ctx, widget, client.MergeFrom(before))
}

func dataOf(widget *Widget) map[string]string {
	return map[string]string{"message": widget.Spec.Message, "release": release}
}

func markReady(widget *Widget) (changed bool) {
	status := &widget.Status
	changed = status.ConfigMap != widget.Name || status.ObservedGeneration != widget.Generation
	status.ConfigMap, status.ObservedGeneration = widget.Name, widget.Generation
	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, Reason: "Reconciled", ObservedGeneration: widget.Generation,
	}
	return meta.SetStatusCondition(&status.Conditions, ready) || changed
}
