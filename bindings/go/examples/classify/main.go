// Classify draws a pair of trousers, and asks a network what it sees.
//
//	go run . fashion_mnist/model.onnx
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"weft.invalid/weft"
)

var names = []string{"T-shirt", "trousers", "pullover", "dress", "coat",
	"sandal", "shirt", "sneaker", "bag", "ankle boot"}

func drawTrousers() []float32 {
	pixels := make([]float32, 28*28)
	for y := 0; y < 28; y++ {
		for x := 9; x < 19; x++ {
			if y <= 8 || x < 13 || x > 14 {
				pixels[y*28+x] = 0.8
			}
		}
	}
	return pixels
}

func score(ctx context.Context, path string, pixels []float32) ([]float32, error) {
	cpu, err := weft.NewContext(nil)
	if err != nil {
		return nil, err
	}
	defer cpu.Close()
	model, err := weft.LoadModel(cpu, path, nil)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	image, err := weft.NewTensor(cpu, pixels, 1, 1, 28, 28)
	if err != nil {
		return nil, err
	}
	defer image.Close()
	outputs, err := model.Run(ctx, image)
	if err != nil {
		return nil, err
	}
	defer outputs.Close()
	return weft.Values[float32](outputs[0])
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: classify MODEL")
	}
	scores, err := score(context.Background(), os.Args[1], drawTrousers())
	if err != nil {
		log.Fatal(err)
	}
	best := 0
	for i := range names {
		if scores[i] > scores[best] {
			best = i
		}
	}
	fmt.Println(names[best])
}
