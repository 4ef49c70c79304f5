"""Work spread over cores and machines. The only package that imports Dask."""
