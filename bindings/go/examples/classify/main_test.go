package main

import "os"

func Example() {
	os.Args = []string{"classify", "../../../../examples/fashion_mnist/model.onnx"}
	main()
	// Output: trousers
}
