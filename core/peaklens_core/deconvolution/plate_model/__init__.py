"""The `plate` method: the posterior of Qiu et al. with its ingredients learned from the plate."""
