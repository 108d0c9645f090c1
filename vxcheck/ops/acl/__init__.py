"""Image ops as Arm Compute Library's reference defines them."""
