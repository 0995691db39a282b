"""`solve` beside neal and Ocean's tabu search."""
