"""AFNO-X: a control that shows which problems a sparse polynomial solves. It is not in the paper."""
