package agent

import (
	"context"
	"log/slog"
	"time"

	"cluster/tortuga/engine/api"
)

// Guard runs inside an OS installer, and returns nil only when the engine lets
// it partition. It waits as long as the engine waits for an admin.
func Guard(ctx context.Context, join string, disks Disks) error {
	given, err := api.ParseJoin(join)
	if err != nil {
		return err
	}
	s := connect(credentials{Engine: given.Engine, CAHash: given.CAHash, Proxy: given.Proxy})
	defer s.close()
	for told := ""; ; {
		// Every disk counts, not only the built-in ones, since a template may name any.
		report := api.DiskReport{Token: given.Token, Disks: disks.writable()}
		for i, disk := range report.Disks {
			report.Disks[i].HasData = disks.holdsData(disk.Name)
		}
		answer, err := call(ctx, s, api.AskToWipe, report)
		if err != nil || answer.Granted {
			return err
		}
		if answer.Reason != told {
			told = answer.Reason
			slog.Warn("this node " + told)
		}
		if err := sleep(ctx, 2*time.Second); err != nil {
			return err
		}
	}
}
