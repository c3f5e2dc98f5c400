// Writes the table from which the client decodes protobuf: the fields of every built-in kind, in each release of
// Kubernetes. Raise `newest` when there is a new release, and run `go run -C hack/protobuf-table .`
//
// It reads the Go types, because only their tags say what the server's JSON leaves out. It parses them rather than
// importing them, because one program cannot import ten versions of a module.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

// The minor versions of Kubernetes 1 that the table covers.
const oldest, newest = 29, 38

const output = "../../packages/client/src/codec/protobuf/table.generated.ts"

// A field as the table spells it, and the run of releases that have it just so.
type span struct {
	field        string
	since, until int
}

func main() {
	log.SetFlags(0)
	table := map[string]map[string][]span{}
	for minor := newest; minor >= oldest; minor-- {
		for id, fields := range messagesOf(download(minor)) {
			if table[id.apiVersion] == nil {
				table[id.apiVersion] = map[string][]span{}
			}
			table[id.apiVersion][id.name] = merge(table[id.apiVersion][id.name], fields, minor)
		}
	}
	if err := os.WriteFile(output, []byte(format(table)), 0o644); err != nil {
		log.Fatal(err)
	}
}

// Adds a release's fields to those of the later releases. One that they lack goes after the field that it followed.
func merge(spans []span, fields []string, minor int) []span {
	next := 0
	for _, field := range fields {
		at := slices.IndexFunc(spans, func(s span) bool { return s.field == field && s.since == minor+1 })
		if at < 0 {
			at = next
			spans = slices.Insert(spans, at, span{field: field, until: minor})
		}
		spans[at].since = minor
		next = at + 1
	}
	return spans
}

func format(table map[string]map[string][]span) string {
	var text strings.Builder
	fmt.Fprintf(&text, `// Written by hack/protobuf-table. Do not edit. schema.ts says how to read it.

/** The minor versions of Kubernetes that the table covers. */
export const releases: { readonly oldest: number; readonly newest: number } = { oldest: %d, newest: %d };

/** The messages of each API version, one on a line. */
export const table: Readonly<Record<string, string>> = {
`, oldest, newest)
	for _, apiVersion := range slices.Sorted(maps.Keys(table)) {
		fmt.Fprintf(&text, "  %q: `\n", apiVersion)
		for _, name := range slices.Sorted(maps.Keys(table[apiVersion])) {
			text.WriteString(name + " ")
			for at, s := range table[apiVersion][name] {
				if at > 0 {
					text.WriteString(" ")
				}
				text.WriteString(s.field)
				if s.since != oldest || s.until != newest {
					fmt.Fprintf(&text, "@%d-%d", s.since, s.until)
				}
			}
			text.WriteString("\n")
		}
		text.WriteString("`,\n")
	}
	return text.String() + "};\n"
}
