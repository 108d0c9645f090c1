"""The ops of onnxruntime's `com.microsoft` domain, which its optimiser and its quantisers put into models."""
