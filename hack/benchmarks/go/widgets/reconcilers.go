package main

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// idiomatic follows the Kubebuilder book: CreateOrUpdate, then an update of the status.
func idiomatic(ctx context.Context, c client.Client, widget *Widget, child child) error {
	if _, err := controllerutil.CreateOrUpdate(ctx, c, child.object, func() error {
		child.fill()
		return ctrl.SetControllerReference(widget, child.object, c.Scheme())
	}); err != nil {
		return err
	}
	markReady(widget)
	return c.Status().Update(ctx, widget)
}

// tuned writes the child and the status only if they differ, and the status by a patch, which cannot conflict.
func tuned(ctx context.Context, c client.Client, widget *Widget, child child) error {
	if _, err := controllerutil.CreateOrUpdate(ctx, c, child.object, func() error {
		if !child.isFilled() {
			child.fill()
		}
		return ctrl.SetControllerReference(widget, child.object, c.Scheme())
	}); err != nil {
		return err
	}
	before := widget.DeepCopy()
	if !markReady(widget) {
		return nil
	}
	return c.Status().Patch(ctx, widget, client.MergeFrom(before))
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
