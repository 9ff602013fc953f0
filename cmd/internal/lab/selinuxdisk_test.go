//go:build lab && full

package lab

import (
	"testing"
	"time"

	"cluster/tortuga/cmd/internal/harness"
	"cluster/tortuga/store/model"
)

func TestAnImageForSELinuxIsLabelledOnDisk(t *testing.T) {
	defer func(usual time.Duration) { harness.Patience = usual }(harness.Patience)
	harness.Patience = 10 * time.Minute // it labels twice
	in := installsToDisk(t, selinuxImage(t), "var --device 1.2 --mount-point /var --file-system ext4 --size 1GB")
	in.Run("update-software-profile disk --kernel-parameters", "console=ttyS0 security=selinux")
	_, disk := blankDisk(t, "system", "8G", "virtio-blk-pci,bootindex=2")
	powerOn(t, bios, diskMAC, append(disk, "-m", "1536")...)
	awaitBoot(in, model.Step{})

	run := login(t, in, "n1")
	harness.Contains(t, run("findmnt -rno TARGET,FSTYPE -t ext4"), "/ ext4", "/var ext4")
	checkLabels(t, run, "/ /var")
}
