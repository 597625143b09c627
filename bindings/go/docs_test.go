package weft_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestTheManualShowsCodeOfTheExamples(t *testing.T) {
	var compiled string
	for _, path := range []string{"example_test.go", "examples/classify/main.go", "examples/server/main.go"} {
		compiled += words(string(must(os.ReadFile(path))))
	}
	page := string(must(os.ReadFile("../../docs/go.md")))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1)
	expect(t, len(blocks) > 0, true)
	for _, block := range blocks {
		if !strings.Contains(compiled, words(block[1])) {
			t.Errorf("no example has this code:\n%s", block[1])
		}
	}
}
