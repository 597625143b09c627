package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"weft.invalid/weft"
)

// trousers returns images of class 1.
func trousers(count int) []byte {
	image := make([]byte, side*side)
	for i := range image {
		if y, x := i/side, i%side; x >= 9 && x < 19 && (y <= 8 || x < 13 || x > 14) {
			image[i] = 204
		}
	}
	return bytes.Repeat(image, count)
}

func open(t *testing.T, options *weft.ContextOptions) *classifier {
	device, err := weft.NewContext(options)
	if err != nil {
		t.Fatal(err)
	}
	c, err := newClassifier(device, "../../../../examples/fashion_mnist/model.onnx", 4)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func post(ctx context.Context, server *httptest.Server, path string, body []byte) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, "POST", server.URL+path, bytes.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := server.Client().Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, strings.TrimSpace(string(text)), err
}

func expectTrousers(t *testing.T, server *httptest.Server, count int) {
	status, text, err := post(context.Background(), server, "/", trousers(count))
	if want := "[1" + strings.Repeat(",1", count-1) + "]"; status != http.StatusOK || text != want {
		t.Errorf("%d images gave %d %q, %v", count, status, text, err)
	}
}

func TestClientsShareTheModel(t *testing.T) {
	server := httptest.NewServer(open(t, nil))
	defer server.Close()
	var clients sync.WaitGroup
	for client := 0; client < 12; client++ {
		clients.Add(1)
		go func(client int) {
			defer clients.Done()
			for round := 0; round < 4; round++ {
				expectTrousers(t, server, 1+(client+round)%3)
			}
		}(client)
	}
	clients.Wait()
}

func TestBadBodiesAreRefused(t *testing.T) {
	handler := open(t, nil)
	for _, body := range [][]byte{trousers(1)[1:], append(trousers(1), 0), trousers(maxImages + 1)} {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest("POST", "/", bytes.NewReader(body)))
		if response.Code != http.StatusBadRequest {
			t.Errorf("%d bytes gave %d %q", len(body), response.Code, response.Body)
		}
	}
}

func TestAClientThatLeavesStopsOnlyItsOwnRun(t *testing.T) {
	// The note of a compilation comes from inside a run, and so can hold one there.
	var hold atomic.Bool
	inside, proceed := make(chan struct{}), make(chan struct{})
	handler := open(t, &weft.ContextOptions{Log: func(string) {
		if hold.Swap(false) {
			close(inside)
			<-proceed
		}
	}})
	noticed, answer := make(chan struct{}), make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/leaving" {
			handler.ServeHTTP(w, r)
			return
		}
		go func() {
			<-r.Context().Done()
			close(noticed)
		}()
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, r)
		answer <- strings.TrimSpace(response.Body.String())
	}))
	defer server.Close()
	expectTrousers(t, server, 1)

	hold.Store(true)
	ctx, leave := context.WithCancel(context.Background())
	go func() {
		<-inside
		leave()
	}()
	if _, _, err := post(ctx, server, "/leaving", trousers(maxImages)); !errors.Is(err, context.Canceled) {
		t.Errorf("the client got %v", err)
	}
	<-noticed
	expectTrousers(t, server, 1)
	time.Sleep(100 * time.Millisecond) // for the cancellation to reach the library
	close(proceed)
	if got := <-answer; got != "weft: model_run: context canceled" {
		t.Errorf("the abandoned request ended with %.60q", got)
	}
	expectTrousers(t, server, 2)
}
