"""The `moetrack` and `trt-build` commands: parse, call, print."""
