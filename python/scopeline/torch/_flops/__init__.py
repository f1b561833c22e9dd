"""The FLOPs and bytes of observed modules, for flops=True."""
