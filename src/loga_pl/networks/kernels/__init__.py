"""Tuned CPU versions of the network's layers, which give the same bits on any number of threads.

They compute what `networks/recurrence.py`, `networks/attention.py` and torch's own layers state
in plain torch, which is also what runs on every other device.
"""
