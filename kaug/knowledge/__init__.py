"""WordNet and users' lexicons, turned into the arrays that training draws synonyms from."""
