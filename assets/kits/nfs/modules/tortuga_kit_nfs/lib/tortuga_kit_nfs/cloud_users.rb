module TortugaKitNfs
  # The accounts that a cloud made for logging in. A shared /home would hide their keys, and
  # give their sudo to whoever has a folder of that name on the server.
  module CloudUsers
    # In each of these a line starts with a name.
    LISTS = ['/etc/sudoers.d/90-cloud-init-users', '/etc/sudoers.d/waagent', '/var/lib/google/google_users'].freeze

    # Gives each a copy of its home outside the folder, and yields its name and that home.
    def self.move_out_of(folder)
      names = LISTS.select { |list| File.file?(list) }.flat_map { |list| File.binread(list).scan(/^\w[\w.-]*/) }
      File.binread('/etc/passwd').each_line do |line|
        user, home = line.split(':').values_at(0, 5)
        next unless names.include?(user) && home.start_with?("#{folder}/") && File.directory?(home)

        yield user, move(user, home)
      end
    end

    def self.move(user, home)
      copy = "/var/lib/home-#{user}"
      Puppet::Util::Execution.execute(['cp', '--archive', '--no-target-directory', home, copy])
      Puppet::Util::Execution.execute(['usermod', '--home', copy, user])
      copy
    rescue Puppet::ExecutionFailure => e
      raise Puppet::Error, "the mount would hide the keys of #{user}, whose home cannot be moved (#{e.message.strip}); log #{user} out, then run schedule-update"
    end

    private_class_method :move
  end
end
