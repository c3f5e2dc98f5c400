package report

import (
	"bufio"
	"os"
)

// Answer gives the same figures for every request of the runner's, and exits when the runner does.
func Answer(figures func() map[string]any) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		Send(lines.Text(), figures())
	}
	os.Exit(0)
}
