"""Models that give a document any number of labels, by setting each label against the rest."""
