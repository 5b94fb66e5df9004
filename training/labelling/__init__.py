"""Turns unlabelled video into a data set, with SAM 2.1 as the teacher."""
