"""Tightening by a chat model, and the validation of every deletion that the model proposes.

A `Token` is a spoken word of the transcript. The units of a model's context are "model tokens".
"""
