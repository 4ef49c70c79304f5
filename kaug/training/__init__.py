"""Skip-gram and CBOW with negative sampling, trained by Hogwild threads."""
