"""Values that a study writes into its table of images, and that the methods section speaks of."""

USER_MASK = "user mask"  # in the model column
FACE_SOURCE = "cube face"  # in the scale_source column
THIN_PX = 2  # the narrowest crack that is measured well
