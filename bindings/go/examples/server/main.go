// Server classifies Fashion-MNIST images over HTTP. All requests share one model, and a request
// whose client leaves, or whose time is up, stops its own run and no other.
//
//	go run . fashion_mnist/model.onnx localhost:8080
//	curl --data-binary @images.raw localhost:8080
//
// A request's body is images of 28 x 28 bytes. The answer is the class of each, as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"runtime"
	"time"

	"weft.invalid/weft"
)

const (
	side      = 28
	maxImages = 1000
	timeLimit = time.Minute
)

type classifier struct {
	device *weft.Context
	model  *weft.Model
	slots  chan struct{} // each run takes a thread and working memory, so few go at once
}

// newClassifier compiles the network together with what comes before and after it.
func newClassifier(device *weft.Context, path string, maxRuns int) (*classifier, error) {
	network, err := weft.LoadModel(device, path, nil)
	if err != nil {
		return nil, err
	}
	defer network.Close()
	s, err := weft.NewScope(device)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	images := s.Input("images", weft.U8, []int64{1, 1, side, side}, "batch", "", "", "")
	scores := s.Apply(network, s.Div(s.Cast(images, weft.F32), s.Scalar(weft.F32, 255)))[0]
	model, err := s.Compile(nil, s.ArgReduce(weft.ReduceMax, scores, 1, false))
	if err != nil {
		return nil, err
	}
	return &classifier{device, model, make(chan struct{}, maxRuns)}, nil
}

func (c *classifier) classify(ctx context.Context, pixels []byte) ([]int64, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	images, err := weft.NewTensor(c.device, pixels, int64(len(pixels)/(side*side)), 1, side, side)
	if err != nil {
		return nil, err
	}
	defer images.Close()
	outputs, err := c.model.Run(ctx, images)
	if err != nil {
		return nil, err
	}
	defer outputs.Close()
	return weft.Values[int64](outputs[0])
}

func (c *classifier) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	pixels, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxImages*side*side))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), timeLimit)
	defer cancel()
	classes, err := c.classify(ctx, pixels)
	switch {
	case err == nil:
		w.Header().Set("Content-Type", "application/json")
		json.NewEncoder(w).Encode(classes)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case errors.Is(err, weft.ErrInvalidArgument):
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: server MODEL ADDRESS")
	}
	device, err := weft.NewContext(nil)
	if err != nil {
		log.Fatal(err)
	}
	handler, err := newClassifier(device, os.Args[1], runtime.NumCPU())
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: os.Args[2], Handler: handler, ReadTimeout: timeLimit}
	log.Fatal(server.ListenAndServe())
}
