# What every sound kernel needs, tensor cores included.
vxcheck: 1
rules: []
