package model

// ChunkSize is the span of an image that one hash covers.
const ChunkSize = 256 << 10

// Manifest lets a node verify a root image piece by piece as it arrives. The
// image is a tar archive compressed with zstd.
type Manifest struct {
	Size int64 `json:"size"`
	// Unpacked is about the memory that the files need on a node.
	Unpacked int64 `json:"unpacked"`
	// Hashes holds the SHA-256 of each chunk.
	Hashes [][]byte `json:"hashes"`
}

// AttributeRecord starts the name of each tar record that holds an extended attribute.
const AttributeRecord = "SCHILY.xattr."

// Driver is a kernel module in a diskless kit's initramfs.
type Driver struct {
	// Aliases are patterns for the devices that it drives.
	Aliases []string `json:"aliases,omitempty"`
	// Needs are the modules to load first.
	Needs []string `json:"needs,omitempty"`
}

// DriverDir is where the initramfs keeps NAME.ko files, and DriverIndex the
// JSON map from NAME to Driver.
const (
	DriverDir   = "drivers"
	DriverIndex = "drivers/index.json"
)
