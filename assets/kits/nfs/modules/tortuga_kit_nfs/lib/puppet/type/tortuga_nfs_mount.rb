Puppet::Type.newtype(:tortuga_nfs_mount) do
  @doc = 'An NFS mount and its line in /etc/fstab. Use tortuga_kit_nfs::mount, which checks the values.'

  ensurable do
    defaultvalues

    def insync?(_current)
      should == :present ? provider.settled? : !provider.exists?
    end

    def change_to_s(_current, wanted)
      wanted == :present ? "mounted #{resource[:source]}" : 'unmounted'
    end
  end

  newparam(:name) { desc 'The mount point.' }
  newparam(:source) { desc 'HOST:/PATH.' }
  newparam(:options) { desc 'The options, with commas between them.' }
  newparam(:patience) { desc 'For how many seconds to try.' }

  autorequire(:tortuga_nfs_mount) { self[:ensure] == :present ? Pathname(self[:name]).ascend.drop(1).map(&:to_s) : [] }
end
