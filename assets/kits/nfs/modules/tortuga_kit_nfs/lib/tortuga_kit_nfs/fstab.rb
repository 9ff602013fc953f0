module TortugaKitNfs
  # /etc/fstab, in which an option marks the kit's lines. All others are kept byte for byte.
  module Fstab
    PATH = '/etc/fstab'.freeze
    MARK = 'x-tortuga'.freeze

    Entry = Struct.new(:source, :path, :options) do
      def ours?
        options.split(',').include?(MARK)
      end

      # Options that start with x- never reach the kernel.
      def mounts_like?(other)
        source == other.source && options.gsub(/,x-[^,]*/, '') == other.options.gsub(/,x-[^,]*/, '')
      end
    end

    def self.entry(source, path, options)
      Entry.new(source, path, "#{options},#{MARK}")
    end

    def self.entries
      lines.filter_map { |line| parse(line) }
    end

    # Replaces the kit's line for a path, or with nil takes it out.
    def self.set(path, entry)
      all = lines
      at = all.index { |line| (old = parse(line)) && old.ours? && old.path == path }
      all[at || all.size, 1] = entry ? ["#{entry.source} #{entry.path} nfs #{entry.options} 0 0"] : []
      Puppet::FileSystem.replace_file(PATH, File.exist?(PATH) ? nil : 0o644) { |file| file.binmode.write(all.map { |line| "#{line}\n" }.join) }
    end

    def self.lines
      File.exist?(PATH) ? File.binread(PATH).lines.map { |line| line.delete_suffix("\n") } : []
    end

    def self.parse(line)
      source, path, _type, options = line.split
      Entry.new(source, path.chomp('/'), options.to_s) if path && !source.start_with?('#')
    end

    private_class_method :lines, :parse
  end
end
