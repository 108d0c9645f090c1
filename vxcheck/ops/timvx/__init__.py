"""The TIM-VX ops, each a lowering onto ONNX ops."""
