"""The smart cut, which copies the source's packets and re-encodes only the frames around cuts.

Start at `splice.py`.
"""
