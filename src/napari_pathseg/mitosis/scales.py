"""The sizes that the networks were built for."""

#: The width of a pixel that stage 2 reads. Stage 1 and the blue ratio work at half the resolution.
FINE_UM = 0.25
COARSE_UM = 2 * FINE_UM
#: Coarse pixels to one cell of stage 1's map.
STRIDE = 8
#: Stage 2 sees this many fine pixels, enlarged to the side of a patch. It so finds more of other
#: laboratories' mitoses than with a wider view at their own size.
SEEN, PATCH = 72, 101
#: Points this close mark the same cell.
MATCH_UM = 7.5
#: Detections this close are the halves of one dividing cell. Two cells lie further apart.
MERGE_UM = 10.5
#: The ring that marks a mitosis clears the whole cell.
RING_UM = 22
