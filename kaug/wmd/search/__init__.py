"""The exact search for nearest documents: lower bounds rule most of them out, and a solver does the rest.

Start reading at `searcher`, which takes a query to a `collection` of documents through these steps:

1. `cost_tables` has the costs from the query's words to the documents' words, computed in `grid`.
2. `inverted_file` guesses at the neighbours. Once those are solved, it rules out all documents with too few near words.
3. `relaxed_bounds` gives each of the others a cheap lower bound, which `pooled_bounds` tightens if it leaves many.
4. `cascade` takes the most promising document, and tightens its bound by Sinkhorn's algorithm in `bounds`.
5. `simplex` computes the exact distance of a document that no bound has ruled out, by pivots on a `spanning_tree`.

In each transport problem, the document's words are the sources and the query's words are the targets.

The kernels have loops in place of `max`, `cumsum`, `repeat` and the assignment of an array to a slice. Numba's code for
those takes over two seconds to compile, and some of it imports SciPy's linear algebra each time that it is loaded.
"""
