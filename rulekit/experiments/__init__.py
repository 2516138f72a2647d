"""The experiments of the QORA and Neural NID papers."""
