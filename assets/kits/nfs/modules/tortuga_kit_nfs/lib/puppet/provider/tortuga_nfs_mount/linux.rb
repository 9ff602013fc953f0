require 'fileutils'
require 'socket'
require_relative '../../../tortuga_kit_nfs/cloud_users'
require_relative '../../../tortuga_kit_nfs/fstab'

# What is mounted is read from /proc, since a look at the folder itself hangs while its server is away.
Puppet::Type.type(:tortuga_nfs_mount).provide(:linux) do
  def self.instances
    # Inner folders first, which is the order to unmount them in.
    TortugaKitNfs::Fstab.entries.select(&:ours?).map(&:path).sort.reverse.map { |path| new(name: path) }
  end

  def exists?
    !entry.nil?
  end

  def settled?
    own_folder? ? !exists? : entry == wanted && mounts.key?(name) && !served_inside
  end

  def create
    return destroy if own_folder?

    refuse_to_hide_tortuga
    refuse_to_hide_the_sites_own
    replacing = exists? && mounts.key?(name) && !entry.mounts_like?(wanted)
    unmount if replacing
    begin
      mount(wanted, resource[:patience]) unless mounts.key?(name)
    rescue Puppet::Error
      run(30, 'mount', name) if replacing
      raise
    end
    record(wanted)
  end

  def destroy
    unmount if mounts.key?(name)
    record(nil)
  end

  private

  def entry
    TortugaKitNfs::Fstab.entries.find { |line| line.ours? && line.path == name }
  end

  def wanted
    TortugaKitNfs::Fstab.entry(resource[:source], name, resource[:options])
  end

  # The source of each mount point.
  def mounts
    File.binread('/proc/self/mounts').lines.to_h { |line| line.split.first(2).reverse }
  end

  def within?(path, folder)
    "#{path}/".start_with?("#{folder}/")
  end

  def own_folder?
    resource[:source].end_with?(":#{name}") && own_server?
  end

  def own_server?
    host = resource[:source].rpartition(':').first.delete('[]')
    own = Socket.ip_address_list.map(&:ip_address)
    Addrinfo.getaddrinfo(host, nil, nil, :STREAM).any? { |address| address.ipv4_loopback? || own.include?(address.ip_address) }
  rescue SocketError
    false # mount will say that the name is unknown
  end

  # A folder at or under the mount point that this machine exports, or is about to.
  def served_inside
    served = resource.catalog.resource_keys.filter_map { |type, title| title if type == 'Tortuga_kit_nfs::Export' }
    served += File.binread('/var/lib/nfs/etab').lines.map { |line| line.split.first } if File.exist?('/var/lib/nfs/etab')
    served << resource[:source].rpartition(':').last if own_server?
    served.find { |path| within?(path, name) }
  end

  # No later run could undo such a mount, and root would run whatever the server has in their place.
  def refuse_to_hide_tortuga
    needed = { '/usr/local/sbin/tortuga-agent' => "Tortuga's agent", RbConfig.ruby => "Puppet's Ruby", Puppet[:vardir] => "Tortuga's own files" }
    path, what = needed.find { |file, _| within?(file, name) }
    raise Puppet::Error, "a mount on #{name} would hide #{what} (#{path}); mount on another folder, such as #{name}/shared" if path
  end

  def refuse_to_hide_the_sites_own
    if TortugaKitNfs::Fstab.entries.any? { |line| !line.ours? && line.path == name }
      raise Puppet::Error, "/etc/fstab already has a line for #{name}; unmount it and take that line out, or mount on another folder"
    end

    if (folder = served_inside)
      raise Puppet::Error, "a mount on #{name} would hide #{folder}, which this machine serves; mount on another folder"
    end
    return if mounts.key?(name) && (exists? || mounts[name] == resource[:source])

    point, source = mounts.find { |path, _| within?(path, name) }
    raise Puppet::Error, "#{source} is already mounted on #{point}; unmount it, or mount on another folder than #{name}" if point
  end

  # Even a refusal is tried again, since the server's own run may not have come to its exports yet.
  def mount(line, patience)
    Puppet::Util.withumask(0o022) { FileUtils.mkdir_p(name) }
    real = File.realpath(name)
    raise Puppet::Error, "#{name} leads through a link to #{real}; mount on that" if real != name

    TortugaKitNfs::CloudUsers.move_out_of(name) { |user, home| notice("the home of #{user} is now #{home}, so that its keys still work") }
    hidden = Dir.children(name).sort
    deadline = now + patience
    # With nofail, mount may call a failure a success.
    options = (line.options.split(',') - ['nofail'] + ['retry=0']).join(',')
    said = ''
    loop do
      output = run([deadline - now, 5].max.ceil, 'mount', '-t', 'nfs', '-o', options, line.source, name).strip
      return tell_of(hidden) if mounts.key?(name)

      said = output unless output.empty?
      break if now + 2 >= deadline

      sleep 2
    end
    raise Puppet::Error, "cannot mount #{line.source} on #{name} (#{said.empty? ? 'no answer' : said}); " \
                         'see that the server exports it to this address and that its TCP port 2049 is open, then run schedule-update'
  end

  def tell_of(hidden)
    return if hidden.empty?

    shown = hidden.first(5).map(&:inspect).join(', ') + (hidden.size > 5 ? " and #{hidden.size - 5} more" : '')
    warning("the mount hides this machine's own #{shown} in #{name}; they are back after an unmount")
  end

  # Never by force, which would lose what running jobs write.
  def unmount
    output = run(60, 'umount', '--no-canonicalize', name)
    raise Puppet::Error, "cannot unmount #{name} (#{output.strip}); end what uses it, then run schedule-update" if mounts.key?(name)
  end

  def record(line)
    TortugaKitNfs::Fstab.set(name, line)
    run(60, 'systemctl', 'daemon-reload') if File.directory?('/run/systemd/system')
  end

  def run(seconds, *command)
    Puppet::Util::Execution.execute(['timeout', '--kill-after=5', seconds.to_s, *command], failonfail: false, combine: true)
  end

  def now
    Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
