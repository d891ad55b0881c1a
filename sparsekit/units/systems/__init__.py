"""The unit classifiers, one module or package each."""
