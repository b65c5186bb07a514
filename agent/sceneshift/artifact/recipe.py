"""Which scene features an artifact's bases were fitted to."""

RECIPE = "grey-128x64/1"
FAMILY_LENGTHS = {"hog": 1152, "sift": 1024, "gist": 192, "texture": 236}
REDUCED_LENGTHS = {"hog": 800, "sift": 200, "gist": 144, "texture": 144}  # 1288 in all, as in the paper
