"""The shuffle: group, sort, partition and spill on the map side; merge and regroup on the reduce side.

Its unit is the block: distinct keys, a count for each, and all their values, in columns. A run is a sequence of
blocks in key order. Keys that share one shape are sorted as columns; any others by an encoding with the same order.
"""
