"""Splitting text into sentences and tokens. Training, WMD and queries all split it here.

`tokens.encode` is the way in, and `scanner` has its kernels. A `Splitter` says which rules apply: those of a language
are in `characters`, `elision`, `sentences` and `segmenter`, and `detection` finds the language. `wrapping` tells
whether line ends end sentences.

`atoms` and `screening` split more finely, for matching a text to the keys of a model that another tool trained.
`characters` says for both what a word is made of.
"""
