"""Expert checks of a stratified sample, which measure labels without trusting their model."""
