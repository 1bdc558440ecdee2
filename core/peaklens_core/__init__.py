"""Peak deconvolution, curation and z-scores for raw LINCS L1000 plates."""
