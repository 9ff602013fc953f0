package inventory

import (
	"slices"
)

func assign[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// without leaves list as it is, because stored records share theirs.
func without[T comparable](list []T, gone T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return item == gone })
}
