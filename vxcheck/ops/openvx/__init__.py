"""Image ops as OpenVX 1.3 defines them."""
