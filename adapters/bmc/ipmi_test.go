package bmc

import "testing"

func TestASessionWithoutAuthenticationOrEncryptionIsPassedOver(t *testing.T) {
	for algorithms, want := range map[[3]byte]bool{{1, 1, 1}: false, {3, 4, 1}: false, {0, 0, 0}: true, {1, 1, 0}: true} {
		packet := []byte{6, 0, 0xff, 7, 6, 0x11, 0, 0, 0, 0, 0, 0, 0, 0, 36, 0, 0, 0, 4, 0, 1, 0, 0, 0, 2, 0, 0, 0}
		for kind, algorithm := range algorithms {
			packet = append(packet, byte(kind), 0, 0, 8, algorithm, 0, 0, 0)
		}
		if got := waivesLogin(packet); got != want {
			t.Errorf("%v: got %t, want %t", algorithms, got, want)
		}
	}
}
