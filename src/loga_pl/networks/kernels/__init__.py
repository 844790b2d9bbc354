"""Tuned CPU versions of the encoder's GRUs and of the attention.

They compute what `networks/encoder.py` and `networks/attention.py` state in plain torch, which
is also what runs on every other device.
"""
