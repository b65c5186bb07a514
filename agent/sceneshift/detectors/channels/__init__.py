"""ACF (Dollár et al. 2014) and LDCF (Nam et al. 2014): boosted trees over channel features."""
