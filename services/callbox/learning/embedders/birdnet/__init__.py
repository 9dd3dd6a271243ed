"""BirdNET 2.4: download, ONNX export, inference and species list."""
