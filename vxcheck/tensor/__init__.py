"""Element types, quantisation, tensors and their generators."""
