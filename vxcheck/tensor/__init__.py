"""Element types, quantisation, tensors, their generators and their files."""
