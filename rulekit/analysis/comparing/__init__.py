"""Whether two models mean the same: the same endings, and the same predictions until an ending."""
