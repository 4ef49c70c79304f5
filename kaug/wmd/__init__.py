"""The Word Mover's Distance (Kusner et al. 2015): documents as bags of words, their distances, and k-NN on them.

- A text becomes tokens in `splitting`, counts of a model's words in `bags`, and masses in `weighting`.
- `transport` gives the distance of two bags.
- `index` owns a collection of prepared documents, and `search` finds the nearest of them. With an empty cache,
  `precompile` has a second process compile its largest kernels.
- `indexing` makes of that an index which users keep, add to and search.
- `labels` turns neighbours into classes, for the scikit-learn `estimator` and for an `experiment`, and learns
  supervised weights. `leave_one_out` keeps a document's own label out of those.
- An experiment's results stand beside the `baselines`.
"""
