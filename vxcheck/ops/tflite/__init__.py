"""TFLite's builtin operators, with TFLite Micro's integer kernels."""
