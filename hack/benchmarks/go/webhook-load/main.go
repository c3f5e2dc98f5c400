// Sends one review again and again with Go's HTTP client, as the API server does, and checks every answer.
package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"keelson.dev/benchmarks/report"
)

const callers = 16

func main() {
	url := flag.String("url", "", "the webhook")
	folder := flag.String("folder", "", "holds ca.crt, review.json, object.json and expected.json")
	count := flag.Int("requests", 0, "how many to measure, after three seconds of warming up")
	http2 := flag.Bool("http2", false, "offer HTTP/2")
	flag.Parse()
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(*folder, name))
		report.Must(err)
		return data
	}
	review, object, expected := read("review.json"), read("object.json"), read("expected.json")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(read("ca.crt"))
	client := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 25, ForceAttemptHTTP2: *http2,
	}}
	call := func() ([]byte, error) {
		response, err := client.Post(*url, "application/json", bytes.NewReader(review))
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if (response.ProtoMajor == 2) != *http2 {
			log.Fatalf("the server spoke %s", response.Proto)
		}
		return io.ReadAll(response.Body)
	}

	// The same bytes need checking only once, which leaves the CPU to the server.
	var checked sync.Map
	check := func(body []byte) {
		if _, seen := checked.LoadOrStore(string(body), true); seen {
			return
		}
		var answer struct {
			Response struct {
				UID     string
				Allowed bool
				Patch   []byte
			}
		}
		report.Must(json.Unmarshal(body, &answer))
		patch, err := jsonpatch.DecodePatch(answer.Response.Patch)
		report.Must(err)
		patched, err := patch.Apply(object)
		report.Must(err)
		if answer.Response.UID != "bench" || !answer.Response.Allowed || !jsonpatch.Equal(patched, expected) {
			log.Fatalf("a wrong answer, with the patch %s", answer.Response.Patch)
		}
	}
	run := func(count int) []float64 {
		latencies := make([]float64, count)
		var next atomic.Int64
		var group sync.WaitGroup
		for range callers {
			group.Go(func() {
				for index := next.Add(1) - 1; index < int64(count); index = next.Add(1) - 1 {
					start := time.Now()
					body, err := call()
					latencies[index] = time.Since(start).Seconds()
					report.Must(err)
					check(body)
				}
			})
		}
		group.Wait()
		return latencies
	}

	for giveUp := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, err := call()
		if err == nil {
			break
		} else if time.Now().After(giveUp) {
			log.Fatal(err)
		}
	}
	for start := time.Now(); time.Since(start) < 3*time.Second; {
		run(500)
	}
	report.Send("warm", nil)
	start := time.Now()
	latencies := run(*count)
	seconds := time.Since(start).Seconds()
	slices.Sort(latencies)
	report.Send("done", map[string]any{"seconds": seconds, "p99Seconds": latencies[*count*99/100]})
}
