"""Detects retakes: passages that a speaker says again, so that only one take should be kept.

`candidates` proposes spans that may be discarded attempts, `features` describes them, `classifier`
scores them, the rules in `obvious_retakes` and `vetoes` overrule it, and `selection` decides.

Most classes here receive a list of `tokens` from which fillers and stutters have been removed.
Their indices refer to that list. Only `Token.index` and the ranges of a `Retake` are word indices
of the transcript.
"""
