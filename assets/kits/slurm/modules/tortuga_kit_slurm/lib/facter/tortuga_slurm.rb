Facter.add(:tortuga_slurm_systemd) do
  setcode { File.directory?('/run/systemd/system') }
end

# Under cgroup v2, slurmd asks systemd for its scope over D-Bus.
Facter.add(:tortuga_slurm_cgroups) do
  setcode do
    Facter.value(:tortuga_slurm_systemd) &&
      (File.exist?('/sys/fs/cgroup/cgroup.controllers') ? File.socket?('/run/dbus/system_bus_socket') : File.directory?('/sys/fs/cgroup/freezer'))
  end
end

# Whether a controller runs here that the kit did not set up.
Facter.add(:tortuga_slurm_sites_controller) do
  setcode do
    File.readable?('/etc/slurm/slurm.conf') && !File.binread('/etc/slurm/slurm.conf').start_with?('# Managed by Tortuga') &&
      Dir['/proc/[0-9]*/comm'].any? { |path| (File.binread(path) rescue '').start_with?('slurmctld') }
  end
end

# The device files of the GPUs that have a driver.
Facter.add(:tortuga_slurm_gpus) do
  setcode do
    # NVIDIA's appear at their first use.
    Facter::Core::Execution.execute('nvidia-smi -L', on_fail: nil) if File.directory?('/proc/driver/nvidia/gpus')
    others = Dir['/sys/class/drm/renderD*'].select { |card| File.identical?("#{card}/device/driver", '/sys/bus/pci/drivers/amdgpu') }
    (Dir['/dev/nvidia[0-9]*'] + others.map { |card| "/dev/dri/#{File.basename(card)}" }).sort_by { |path| [path.size, path] }
  end
end

# The kit's partitions on this controller that have jobs, or may have.
Facter.add(:tortuga_slurm_busy_queues) do
  setcode do
    queues = File.readable?('/etc/slurm/slurm.conf') ? File.binread('/etc/slurm/slurm.conf').scan(/^NodeName=tortuga-room-([\w.-]+)-\[/).flatten : []
    begin
      used = queues.empty? ? '' : IO.popen(%w[squeue --all --noheader --format=%P], err: File::NULL, &:read)
      queues &= used.split(/[,\s]+/) if queues.any? && $?.success?
    rescue SystemCallError
      queues = []
    end
    queues.map { |queue| queue.encode('UTF-8') }
  end
end
