package vsphere

import (
	"context"
	"time"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/task"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type ref = types.ManagedObjectReference

func (v *vcenter) read(ctx context.Context, of ref, into any, properties ...string) error {
	return property.DefaultCollector(v.client).RetrieveOne(ctx, of, properties, into)
}

// result waits for a task. It polls because the SDK's wait does not tell a
// task that failed from one that was lost sight of, which goes on in vCenter.
func (v *vcenter) result(ctx context.Context, begun *object.Task) (types.AnyType, error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		var now mo.Task
		switch err := v.read(ctx, begun.Reference(), &now, "info"); {
		case err != nil:
			return nil, unclear("waiting for "+begun.Reference().Value, err)
		case now.Info.State == types.TaskInfoStateSuccess:
			return now.Info.Result, nil
		case now.Info.State == types.TaskInfoStateError && now.Info.Error != nil:
			return nil, task.Error{LocalizedMethodFault: now.Info.Error}
		}
		time.Sleep(pause)
	}
}

// finish takes what a call that begins a task returns, and waits for the task.
func (v *vcenter) finish(ctx context.Context) func(*object.Task, error) error {
	return func(begun *object.Task, err error) error {
		if err == nil {
			_, err = v.result(ctx, begun)
		}
		return err
	}
}
