// Package report speaks to the benchmark runner, in lines of JSON.
package report

import (
	"bufio"
	"encoding/json"
	"log"
	"os"
	"runtime"
)

// Send tells the runner something.
func Send(name string, figures map[string]any) {
	line := map[string]any{"report": name}
	for key, value := range figures {
		line[key] = value
	}
	Must(json.NewEncoder(os.Stdout).Encode(line))
}

// Serve answers the runner's requests for the live heap, and returns when the runner exits.
func Serve() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		runtime.GC()
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		Send(lines.Text(), map[string]any{"heapBytes": memory.HeapAlloc})
	}
}

// Must ends the program on an error.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
